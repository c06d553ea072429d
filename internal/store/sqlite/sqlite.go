// Package sqlite is the store of a single node: one SQLite file in WAL mode,
// with one writing connection and two small pools of reading ones.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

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
	// auto_vacuum can only be chosen before the first table exists. Only
	// fullfsync makes a sync reach the disk on macOS.
	s.writer.conn, err = openConn(path, `
		PRAGMA auto_vacuum = INCREMENTAL;
		PRAGMA journal_mode = WAL;
		PRAGMA fullfsync = ON;
		PRAGMA cache_size = -16384;
		PRAGMA wal_autocheckpoint = 4096;
		PRAGMA journal_size_limit = 67108864;`)
	if err != nil {
		return nil, err
	}
	return s, s.writer.migrate()
}

// Close closes the store. Nothing may be using it.
func (s *Store) Close() error {
	err := errors.Join(s.engine.close(), s.operators.close())
	if s.writer.conn != nil {
		err = errors.Join(err, s.writer.close())
	}
	return errors.Join(err, s.lock.Unlock())
}

// A pool lends reading connections, which it opens when they are first needed.
type pool struct {
	path  string
	conns chan *conn // nil for one not yet opened
}

func newPool(path string, size int) *pool {
	p := &pool{path, make(chan *conn, size)}
	for range size {
		p.conns <- nil
	}
	return p
}

// read runs f on one snapshot of the store.
func (p *pool) read(ctx context.Context, f func(*conn)) (err error) {
	var c *conn
	select {
	case c = <-p.conns:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { p.conns <- c }()
	if c == nil {
		if c, err = openReader(p.path); err != nil {
			return fmt.Errorf("the store cannot read: %w", err)
		}
	}
	c.db.SetInterrupt(ctx)
	defer c.db.SetInterrupt(context.Background())
	err = c.transact("BEGIN", func() { f(c) })
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("the store cannot read: %w", err)
	}
	return err
}

func (p *pool) close() error {
	var err error
	for range cap(p.conns) {
		if c := <-p.conns; c != nil {
			err = errors.Join(err, c.close())
		}
	}
	return err
}
