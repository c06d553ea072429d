package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// syncDelay is how long a commit that nobody was promised may stay unsynced.
	// It is half of the 100 ms that a power cut may repeat, to leave time for the sync.
	syncDelay = 50 * time.Millisecond
	// batchBytes ends a batch, to bound its memory and its neighbours' wait.
	batchBytes = 8 << 20
)

// ErrClosed means that the writer has stopped.
var ErrClosed = errors.New("the engine is shutting down")

// A Writer is the one way to change a store. It commits all that is waiting in
// one transaction, so that many callers share a sync, and never delays a lone
// caller to fill a batch.
type Writer struct {
	store   Committer
	observe func(Effects)
	wake    chan struct{}

	mu      sync.Mutex
	waiting []*request
	closed  bool
}

type request struct {
	steps []Step
	done  chan error
}

// NewWriter returns a writer that calls observe after each commit, in commit
// order, before the callers of [Writer.Do] return. observe must not call Do.
func NewWriter(store Committer, observe func(Effects)) *Writer {
	return &Writer{store: store, observe: observe, wake: make(chan struct{}, 1)}
}

// Do commits steps, all or none, and returns once they are committed, and
// synced if any of them needs that. It cannot be cancelled, so that its caller
// always knows what happened.
func (w *Writer) Do(steps ...Step) error {
	r := &request{steps, make(chan error, 1)}
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		return ErrClosed
	}
	w.waiting = append(w.waiting, r)
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return <-r.done
}

// Run commits until ctx ends. It then commits what still waits, and syncs.
func (w *Writer) Run(ctx context.Context) error {
	timer := time.NewTimer(syncDelay)
	timer.Stop()
	var syncBy time.Time // zero while all is synced
	commit := func(batch []*request) error {
		synced, wrote, err := w.commit(batch, !syncBy.IsZero() && !time.Now().Before(syncBy))
		switch {
		case synced:
			syncBy = time.Time{}
			timer.Stop()
		case wrote && syncBy.IsZero():
			syncBy = time.Now().Add(syncDelay)
			timer.Reset(syncDelay)
		}
		return err
	}

	for {
		select {
		case <-w.wake:
		case <-timer.C:
			if commit(nil) != nil {
				timer.Reset(time.Second)
			}
		case <-ctx.Done():
			w.mu.Lock()
			w.closed = true
			w.mu.Unlock()
		}
		batch, closed := w.take()
		for ; len(batch) > 0; batch, closed = w.take() {
			_ = commit(batch) // each request has been given its error
		}
		if closed {
			_, _, err := w.commit(nil, true)
			return err
		}
	}
}

func (w *Writer) take() (batch []*request, closed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := 0
	for bytes := 0; n < len(w.waiting) && bytes < batchBytes; n++ {
		for _, step := range w.waiting[n].steps {
			bytes += weight(step)
		}
	}
	batch, w.waiting = w.waiting[:n:n], slices.Clone(w.waiting[n:])
	return batch, w.closed
}

// commit commits a batch and answers its requests. If the batch fails, each
// request is tried alone, so that a bad one does not fail its neighbours.
func (w *Writer) commit(batch []*request, durable bool) (synced, wrote bool, err error) {
	var steps []Step
	for _, r := range batch {
		steps = append(steps, r.steps...)
	}
	durable = durable || slices.ContainsFunc(steps, Step.durable)
	effects, err := w.store.Commit(steps, durable)
	if err != nil && len(batch) > 1 {
		for i := range batch {
			if s, ok, _ := w.commit(batch[i:i+1], false); ok {
				synced, wrote = s, true
			}
		}
		return synced, wrote, err
	}
	if err != nil {
		err = fmt.Errorf("the store cannot write: %w", err)
	} else if len(steps) > 0 {
		w.observe(effects)
	}
	for _, r := range batch {
		r.done <- err
	}
	return err == nil && durable, err == nil, err
}
