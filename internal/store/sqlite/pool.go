package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-engine/sluice/internal/store"
)

// maxStatements bounds what a reading connection keeps prepared, since each
// shape of filter is a statement of its own.
const maxStatements = 100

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
func (p *pool) read(ctx context.Context, f func(*conn)) error {
	var c *conn
	select {
	case lent, open := <-p.conns:
		if !open {
			return store.ErrClosed
		}
		c = lent
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { p.conns <- c }()

	err := ctx.Err()
	if err == nil && c == nil {
		c, err = openReader(p.path)
	}
	if err == nil {
		if len(c.statements) > maxStatements {
			c.closeStatements()
		}
		c.db.SetInterrupt(ctx)
		err = c.transact("BEGIN", func() { f(c) })
		c.db.SetInterrupt(context.Background())
	}
	switch {
	case err == nil || errors.Is(err, store.ErrNotFound):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return fmt.Errorf("the store cannot read: %w", err)
	}
}

func (p *pool) close() error {
	var err error
	for range cap(p.conns) {
		c, open := <-p.conns
		if !open {
			return nil
		}
		if c != nil {
			err = errors.Join(err, c.close())
		}
	}
	close(p.conns)
	return err
}
