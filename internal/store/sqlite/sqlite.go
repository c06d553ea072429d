// Package sqlite is the store of a single node: one SQLite file in WAL mode,
// with one writing connection and two small pools of reading ones.
package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"

	"github.com/sluice-engine/sluice/internal/store"
)

// FileName is the database's name within the data folder.
const FileName = "sluice.db"

// A Store is a [store.Store] in a data folder.
type Store struct {
	lock      *flock.Flock
	writer    writer
	engine    *pool // for a store.Reader
	operators *pool // for a store.Inspector
}

var _ store.Store = (*Store)(nil)

// Open opens the store in an existing folder, creating or migrating it as
// needed. Only one process at a time can have it open.
func Open(dir string) (_ *Store, err error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	s := &Store{lock: flock.New(filepath.Join(dir, "lock")), engine: newPool(path, 4), operators: newPool(path, 4)}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another Sluice is already running on the data folder %s; stop it, or give this one its own folder with --data", dir)
	}
	defer func() {
		if err != nil {
			_ = s.Close()
			if errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) {
				err = fmt.Errorf("it is damaged, or is not a Sluice store (%w); move it away, and restore a backup", err)
			}
			err = fmt.Errorf("open %s: %w", path, err)
		}
	}()

	// SQLite would create the file readable by all.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	if s.writer.conn, err = openConn(path, ""); err != nil {
		return nil, err
	}
	if err := s.writer.setUp(); err != nil {
		return nil, err
	}
	// The driver creates the WAL's index readable by all, whatever it is told. The
	// file lasts as long as the writing connection.
	if err := os.Chmod(path+"-shm", 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, nil
}

// Close closes the store, once the reads in progress have ended. No commit may
// be in progress.
func (s *Store) Close() error {
	err := errors.Join(s.engine.close(), s.operators.close())
	if s.writer.conn != nil {
		err = errors.Join(err, s.writer.close())
		s.writer.conn = nil
	}
	return errors.Join(err, s.lock.Unlock())
}
