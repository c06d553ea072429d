package policy

import (
	"time"

	"github.com/sluice-engine/sluice/internal/alert"
	"github.com/sluice-engine/sluice/internal/message"
)

// A Streak is a run of consecutive errors of a source or a destination.
type Streak struct {
	Errors     int             `json:"errors,omitempty"`      // counts for alerts
	StopErrors int             `json:"stop_errors,omitempty"` // counts for a halt; a start resets it
	Last       message.Problem `json:"last,omitzero"`
	LastAt     time.Time       `json:"last_at,omitzero"`
	Outage     Watch           `json:"outage,omitzero"`
	// Announced is when the trouble began that an alert has told of, and whose
	// end therefore deserves one too.
	Announced time.Time `json:"announced,omitzero"`
}

// count adds the error of a try that began at the given time, and reports whether
// alert_every or alert_on_first asks for an alert.
func (s *Streak) count(r *Rules, began time.Time) bool {
	s.Errors++
	s.StopErrors++
	if s.Errors == 1 {
		s.Outage = Watch{Since: began}
	}
	n := s.Errors
	if r.AlertOnFirst {
		n--
	}
	return n == 0 || r.AlertEvery != 0 && n%r.AlertEvery == 0
}

// announce returns the streak as an alert.
func (s *Streak) announce() alert.Alert {
	if s.Announced.IsZero() {
		s.Announced = s.Outage.Since
	}
	return alert.Alert{Count: s.Errors, Error: s.Last.Cause, Since: s.Outage.Since}
}

// reset ends the run without calling it a recovery.
func (s *Streak) reset() { s.Errors, s.StopErrors, s.Outage = 0, 0, Watch{} }

// recover ends the run, and returns an alert if its start had one.
func (s *Streak) recover() (alert.Alert, bool) {
	a := alert.Alert{Count: s.Errors, Error: s.Last.Cause, Since: s.Announced}
	s.reset()
	s.Announced = time.Time{}
	return a, !a.Since.IsZero()
}

// outage reports whether an outage alert is due. It takes an error since the
// channel last started, because the cause may have been mended meanwhile.
func (c *Channel) outage(s *Streak, r *Rules, now time.Time) bool {
	return s.StopErrors > 0 && r.AlertAfter != 0 && c.Running() && c.watch(&s.Outage, true, r.AlertAfter, r.AlertRepeat, now)
}

// A Source is the policy of one of a channel's sources.
type Source struct {
	Name    string
	State   Streak
	channel *Channel
}

// AddSource adds a source to the channel.
func (c *Channel) AddSource(name string) *Source {
	s := &Source{Name: name, channel: c}
	c.sources = append(c.sources, s)
	return s
}

// Failed counts a receive error, and returns how long to wait before trying again.
func (s *Source) Failed(problem message.Problem, now time.Time) time.Duration {
	c, r := s.channel, &s.channel.Rules
	if !c.Running() {
		return r.MaxRetryDelay
	}
	s.State.Last, s.State.LastAt = problem, now
	if s.State.count(r, now) {
		c.raise(alert.ReceiveError, s.State.announce(), now)
	}
	if reached(s.State.StopErrors, r.StopAfterReceiveErrors) {
		c.halt(Halt{Reason: haltReason("stop_after_receive_errors", r.StopAfterReceiveErrors, problem), Count: s.State.Errors}, now)
	}
	return r.Delay(s.State.Errors, uint64(now.UnixNano()))
}

// Worked reports that the source has listened, polled or stored.
func (s *Source) Worked(now time.Time) {
	if a, announced := s.State.recover(); announced {
		s.channel.raise(alert.Recovered, a, now)
	}
}

func (s *Source) tick(now time.Time) {
	if c := s.channel; c.outage(&s.State, &c.Rules, now) {
		c.raise(alert.Outage, s.State.announce(), now)
	}
}
