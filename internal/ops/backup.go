package ops

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Backup copies one moment of the store while the engine runs, and gives the
// copy to send. It needs room for that in the data folder meanwhile.
func (e *Engine) Backup(ctx context.Context, send func(backup io.Reader, size int64) error) (err error) {
	if err := e.need(Admin); err != nil {
		return err
	}
	if err := e.audit("backup", ""); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(e.node.DataFolder(), "backup-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "backup.db")
	if err := e.store.Backup(ctx, path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return send(file, info.Size())
}
