package policy

import "time"

// A time that comes from the store is a reading of a wall clock, which may have been set back
// since, and may be set back again. So each kind of state has an Anchor method, to be called once
// the state has been read. Anchor replaces times in the future with now, and ties every time to
// now's monotonic clock, which later jumps do not move.

// anchor ties t to now, and moves it back if it lies more than ahead in the future.
func anchor(t *time.Time, now time.Time, ahead time.Duration) {
	if !t.IsZero() {
		*t = now.Add(min(t.Sub(now), ahead))
	}
}

func anchorPast(now time.Time, times ...*time.Time) {
	for _, t := range times {
		anchor(t, now, 0)
	}
}

// Anchor makes the state's times safe from the wall clock.
func (s *ChannelState) Anchor(now time.Time) {
	anchorPast(now, &s.Since, &s.Halt.Watch.Since, &s.Halt.Watch.Alerted)
}

// Anchor makes the streak's times safe from the wall clock.
func (s *Streak) Anchor(now time.Time) {
	anchorPast(now, &s.LastAt, &s.Announced, &s.Outage.Since, &s.Outage.Alerted)
}

// Anchor makes the state's times safe from the wall clock. A Retry-After lasts no longer than the
// part of it that was left at the last error.
func (s *DestinationState) Anchor(now time.Time) {
	anchor(&s.RetryAfter, now, min(s.RetryAfter.Sub(s.LastAt), maxRetryAfter))
	s.Streak.Anchor(now)
	anchorPast(now, &s.Failures.Alerted, &s.Full.LastAlerted, &s.Drops.Since, &s.Drops.Last)
	for _, w := range []*Watch{&s.Stuck.Watch, &s.Backlog, &s.Suspended, &s.Blocked, &s.Full.Watch} {
		anchorPast(now, &w.Since, &w.Alerted)
	}
}
