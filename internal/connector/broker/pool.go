package broker

import (
	"context"
	"slices"
	"sync"
	"time"
)

// idleTime is how long a link that no attempt uses stays open.
const idleTime = 5 * time.Minute

// A pooled is a link with what its destination has learnt about it.
type pooled struct {
	Link
	last    *Publication // It has the route and the headers of the last message, if the broker took that.
	largest int          // the size of the largest body that the broker has taken
	expiry  *time.Timer
}

// A pool keeps a destination's links between attempts.
type pool struct {
	connect func(context.Context) (Link, error)
	turn    chan struct{} // It is nil unless there may be only one link. It holds an element while that is in use.

	mu   sync.Mutex
	idle []*pooled // The one that was used last is at the end.
}

func newPool(connect func(context.Context) (Link, error), oneLink bool) *pool {
	p := &pool{connect: connect}
	if oneLink {
		p.turn = make(chan struct{}, 1)
	}
	return p
}

// take returns a link for one attempt, which must put it back.
func (p *pool) take(ctx context.Context) (*pooled, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if p.turn != nil {
		select {
		case p.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	for l := p.pop(); l != nil; l = p.pop() {
		if !l.IsSpent() {
			return l, nil
		}
		l.Close()
	}
	link, err := p.connect(ctx)
	if err != nil {
		p.endTurn()
		return nil, err
	}
	l := &pooled{Link: link}
	l.expiry = time.AfterFunc(idleTime, func() { p.expire(l) })
	return l, nil
}

func (p *pool) put(l *pooled) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, l)
	l.expiry.Reset(idleTime)
	p.endTurn()
}

func (p *pool) endTurn() {
	if p.turn != nil {
		<-p.turn
	}
}

// pop returns the link that was used last, or nil if none is idle.
func (p *pool) pop() *pooled {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	l := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	l.expiry.Stop()
	return l
}

// expire closes a link, unless an attempt has it.
func (p *pool) expire(l *pooled) {
	p.mu.Lock()
	i := slices.Index(p.idle, l)
	if i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
	}
	p.mu.Unlock()
	if i >= 0 {
		l.Close()
	}
}

func (p *pool) close() {
	var closing sync.WaitGroup
	for l := p.pop(); l != nil; l = p.pop() {
		closing.Go(l.Close)
	}
	closing.Wait()
}
