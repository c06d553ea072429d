package dispatch

import (
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/alert"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/schedule"
)

// A channel is the live state of a channel. It outlasts a change of plan, as do
// its sources and destinations, so that attempts in flight can still report.
type channel struct {
	*policy.Channel
	saved        policy.ChannelState
	planned      bool
	sources      map[string]*source
	destinations map[string]*destination // under "", the one for unreadable messages
	upstream     []*channel              // those that hand messages to it
	notices      int                     // since the process started

	gate        connector.Gate
	gateChanged chan struct{}
	timer       *time.Timer
	wake        time.Time
}

type source struct {
	*policy.Source
	saved   policy.Streak
	address string
}

type destination struct {
	*policy.Destination
	saved   policy.DestinationState
	address message.Address
	channel *channel
	plan    *Destination // nil unless it is in the plan
	sender  *sender      // nil also if it hands messages to a channel
	logged  string       // the cause that was last logged
}

// A sender is a connector with a count of its users, so that one that a new plan
// replaces is closed only after its last attempt.
type sender struct {
	connector.Destination
	users sync.WaitGroup
}

func (d *Dispatcher) closeSender(to message.Address, s *sender) {
	s.users.Wait()
	if err := s.Close(); err != nil {
		d.log.Warn("cannot close a destination", "destination", to, "error", err)
	}
}

func (d *Dispatcher) destination(to message.Address) *destination {
	if c := d.channels[to.Channel]; c != nil {
		return c.destinations[to.Destination]
	}
	return nil
}

// refresh acts on a channel's policy after anything that may have changed its mind.
func (d *Dispatcher) refresh(c *channel, now time.Time) {
	var alerts []alert.Alert
	if c.planned {
		var wake time.Time
		alerts, wake = c.Tick(now)
		if !wake.Equal(c.wake) && !d.stopping {
			c.wake = wake
			setTimer(&c.timer, wake, func() { d.update(c, func(time.Time) { c.wake = time.Time{} }) })
		}
	}
	if c.State.Since != c.saved.Since { // it has stopped or started, which ends every wait
		for _, dest := range c.destinations {
			d.forget(dest.address)
		}
	}
	d.save(c)
	d.raise(alerts) // the log tells of a halt or a restart before its alert

	gate := connector.Open
	if !c.planned || !c.Running() {
		gate = connector.Closed
	} else if c.PushesBack() {
		gate = connector.Held
	}
	for _, dest := range c.destinations {
		g := dest.Gate()
		g.Open = g.Open && dest.plan != nil
		if g.Open && dest.plan.HandTo != "" {
			next := d.channels[dest.plan.HandTo].gate
			if g.Open = next == connector.Open; next == connector.Held {
				gate = connector.Held
			}
		}
		d.scheduler.SetGate(dest.address, g)
	}
	if gate != c.gate {
		c.gate = gate
		close(c.gateChanged)
		c.gateChanged = make(chan struct{})
		for _, up := range c.upstream {
			d.refresh(up, now)
		}
	}
}

// update calls change with the lock held, and acts on the result.
func (d *Dispatcher) update(c *channel, change func(now time.Time)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	change(now)
	d.refresh(c, now)
	d.pump(now)
}

// forget has a destination's tickets paged in again, with their waits worked out anew.
func (d *Dispatcher) forget(to message.Address) {
	for queue, t := range d.tallies[to] {
		if t.Waiting > 0 {
			d.scheduler.Forget(schedule.Lane{Address: to, Queue: queue})
		}
	}
}

// weigh tells a destination's policy what the store holds for it.
func (d *Dispatcher) weigh(dest *destination) {
	var load policy.Load
	for name, t := range d.tallies[dest.address] {
		if dest.plan == nil {
			break
		}
		load.Waiting += t.Waiting
		load.Retrying += t.Retrying
		switch q := d.queues[name]; {
		case q.Status == message.Blocked && q.BlockerTo == dest.address:
			load.BlockedQueue, load.Blocker = name, q.Blocker
		case t.Blocking > 0 && load.BlockedQueue == "":
			load.BlockedQueue = name
		case q.Status == message.Stopped && t.Waiting > 0:
			load.StoppedQueue = name
		}
	}
	dest.Load = load
}
