package folder

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// appenders lines up the whole process's appends to each folder. The ledger would keep them
// apart too, but it serves whoever is quickest, and has them repeat each other's work.
var appenders = waitingRoom{doors: map[string]*door{}}

// A waitingRoom lets callers into each place one at a time, in the order in which they came.
type waitingRoom struct {
	mu    sync.Mutex
	doors map[string]*door // of the places that have callers
}

type door struct {
	inside  *semaphore.Weighted
	callers int
}

// do calls work once no other caller is in the place, unless ctx ends first.
func (r *waitingRoom) do(ctx context.Context, place string, work func() error) error {
	d := r.count(place, +1)
	defer r.count(place, -1)
	if err := d.inside.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.inside.Release(1)
	return work()
}

func (r *waitingRoom) count(place string, callers int) *door {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.doors[place]
	if d == nil {
		d = &door{inside: semaphore.NewWeighted(1)}
		r.doors[place] = d
	}
	if d.callers += callers; d.callers == 0 {
		delete(r.doors, place)
	}
	return d
}
