package schedule

import (
	"slices"

	"github.com/sluice-engine/sluice/internal/message"
)

// A Fence keeps a queue's deliveries with IDs from First to Last from starting.
// Unlike [Scheduler.Hold], it costs the same however many they are, and lasts
// until it is removed.
type Fence struct {
	Queue       string
	First, Last message.ID
}

// AddFence puts a fence up. It has no effect on what is in flight.
func (s *Scheduler) AddFence(f Fence) {
	q := s.queue(f.Queue)
	q.fences = append(q.fences, f)
}

// RemoveFence undoes one call of [Scheduler.AddFence].
func (s *Scheduler) RemoveFence(f Fence) {
	q := s.queue(f.Queue)
	if i := slices.Index(q.fences, f); i >= 0 {
		q.fences = slices.Delete(q.fences, i, i+1)
	}
}

// clears reports whether neither an attempt in its line nor a fence holds t back.
func (q *queue) clears(t Ticket) bool {
	return !q.busy[t.Line] && !slices.ContainsFunc(q.fences, func(f Fence) bool { return f.First <= t.ID && t.ID <= f.Last })
}
