// Package budget bounds the bytes that messages hold in memory at once.
//
// A message's first [Small] bytes are not counted. So a small message takes no
// lock, and large ones cannot keep it out; the limits on connections and workers
// bound how many there are.
package budget

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/sluice-engine/sluice/internal/setting"
)

// Small is the size up to which a message needs no room in a budget.
const Small = 64 << 10

// A Budget is room for bytes. It is safe for concurrent use.
type Budget struct {
	// overdraft lets one waiting share at a time past the limit. Without it,
	// half-read messages could fill the budget and wait for each other for ever.
	overdraft chan struct{}

	mu    sync.Mutex
	limit setting.Size
	used  int
	freed chan struct{} // if not nil, closed when there is more room
}

// New returns an empty budget.
func New(limit setting.Size) *Budget {
	return &Budget{limit: limit, overdraft: make(chan struct{}, 1)}
}

// SetLimit changes the limit. Shares keep what they hold.
func (b *Budget) SetLimit(limit setting.Size) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
	b.wake()
}

func (b *Budget) wake() {
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// A FullError refuses a message for which there is no room at present.
type FullError struct{ Limit setting.Size }

func (e *FullError) Error() string {
	return fmt.Sprintf("other large messages have used up max_bytes_in_flight (%s); send this one again shortly", e.Limit)
}

// A Share is one message's part of a budget. It belongs to one goroutine, which
// must call [Share.Release], and may then use it for another message.
type Share struct {
	budget    *Budget
	held      int
	overdrawn bool
}

// Share returns a share that holds nothing.
func (b *Budget) Share() Share { return Share{budget: b} }

func (s *Share) covers(size int) bool { return size <= Small+s.held || s.overdrawn }

// TryGrow makes room for a message that has reached this size, if there is some.
func (s *Share) TryGrow(size int) bool { return s.covers(size) || s.takeOrWatch(size) == nil }

// Grow is [Share.TryGrow] for a message that cannot wait. If there is no room, it
// returns a [*FullError] and gives up the whole share in the same step, so that
// of several messages that do not fit together, one does.
func (s *Share) Grow(size int) error {
	if s.covers(size) {
		return nil
	}
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	if s.take(size) {
		return nil
	}
	s.giveBack()
	return &FullError{s.budget.limit}
}

// Await is like [Share.Grow], but waits for room until ctx ends. It finds room
// even for a message that is larger than the limit.
func (s *Share) Await(ctx context.Context, size int) error {
	for !s.covers(size) {
		freed := s.takeOrWatch(size)
		if freed == nil {
			return nil
		}
		select {
		case <-freed:
		case s.budget.overdraft <- struct{}{}:
			s.overdraw()
		case <-ctx.Done():
			return s.Grow(size)
		}
	}
	return nil
}

// TryAwait is [Share.Await] if that would not wait, and otherwise returns false.
func (s *Share) TryAwait(size int) bool {
	if s.TryGrow(size) {
		return true
	}
	select {
	case s.budget.overdraft <- struct{}{}:
		s.overdraw()
		return true
	default:
		return false
	}
}

// overdraw follows the taking of the overdraft, which covers all of the share.
func (s *Share) overdraw() {
	s.Release()
	s.overdrawn = true
}

// takeOrWatch returns nil if it has made room, or else when to try again.
func (s *Share) takeOrWatch(size int) <-chan struct{} {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.take(size) {
		return nil
	}
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	return b.freed
}

// Release gives back all that the share holds.
func (s *Share) Release() {
	if s.overdrawn {
		s.overdrawn = false
		<-s.budget.overdraft
	}
	if s.held > 0 {
		s.budget.mu.Lock()
		defer s.budget.mu.Unlock()
		s.giveBack()
	}
}

func (s *Share) take(size int) bool {
	more := size - Small - s.held
	if setting.Size(s.budget.used+more) > s.budget.limit {
		return false
	}
	s.budget.used += more
	s.held += more
	return true
}

func (s *Share) giveBack() {
	if s.held > 0 {
		s.budget.used -= s.held
		s.held = 0
		s.budget.wake()
	}
}

// Meter returns a reader of r that grows the share as bytes arrive, and fails as
// [Share.Grow] does.
func (s *Share) Meter(r io.Reader) io.Reader { return &meter{share: s, from: r} }

type meter struct {
	share *Share
	from  io.Reader
	size  int
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.size += n
	if full := m.share.Grow(m.size); full != nil {
		return 0, full
	}
	return n, err
}
