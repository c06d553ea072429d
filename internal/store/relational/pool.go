package relational

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/sluice-engine/sluice/internal/store"
)

// A Pool lends a driver's connections. Each kind of work has its own, so that
// operators cannot hold up the engine, nor readers the writer.
type Pool[C io.Closer] struct {
	writer, engine, operators chan C
	closing                   sync.Mutex
}

// NewPool returns a pool of one writer and the given numbers of readers, which
// should not connect until they are used.
func NewPool[C io.Closer](writer C, engine, operators int, reader func() C) *Pool[C] {
	fill := func(n int, next func() C) chan C {
		idle := make(chan C, n)
		for range n {
			idle <- next()
		}
		return idle
	}
	return &Pool[C]{writer: fill(1, func() C { return writer }), engine: fill(engine, reader), operators: fill(operators, reader)}
}

// Lend waits for a connection that suits access, and calls f with it.
func (p *Pool[C]) Lend(ctx context.Context, access Access, f func(C) error) error {
	idle := p.writer
	switch access {
	case Read:
		idle = p.engine
	case Inspect:
		idle = p.operators
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c, open := <-idle:
		if !open {
			return store.ErrClosed
		}
		defer func() { idle <- c }()
		return f(c)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close closes each connection when it comes back, the writer last.
func (p *Pool[C]) Close() (err error) {
	p.closing.Lock()
	defer p.closing.Unlock()
	for _, idle := range []chan C{p.operators, p.engine, p.writer} {
		for range cap(idle) {
			c, open := <-idle
			if !open {
				return nil
			}
			err = errors.Join(err, c.Close())
		}
		close(idle)
	}
	return err
}
