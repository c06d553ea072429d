package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// A Snapshot is the engine's state at one moment.
type Snapshot struct {
	Channels []ChannelSnapshot // those of the plan in its order, and that of alerts
	Queues   []QueueSnapshot   // by name
	Tallies  []store.Tally     // by destination and queue
	InFlight map[message.ID]schedule.Lane
}

// A ChannelSnapshot is one channel in a [Snapshot].
type ChannelSnapshot struct {
	Name string
	policy.ChannelState
	Gate         connector.Gate
	Restart      time.Time // when keep_running restarts it
	Sources      []SourceSnapshot
	Destinations []DestinationSnapshot
}

// A SourceSnapshot is one source in a [Snapshot].
type SourceSnapshot struct {
	Name    string
	Address string // empty until it has worked
	policy.Streak
}

// A DestinationSnapshot is one destination in a [Snapshot]. Its Rules include overrides.
type DestinationSnapshot struct {
	Destination
	State      policy.DestinationState
	Probing    bool
	PushesBack bool
}

// A QueueSnapshot is one queue in a [Snapshot].
type QueueSnapshot struct {
	store.Queue
	Planned bool
	Change  QueueChange
}

// Snapshot returns the engine's state.
func (d *Dispatcher) Snapshot() Snapshot {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := Snapshot{InFlight: d.scheduler.InFlight()}
	for _, spec := range d.plan.channels() {
		if c := d.channels[spec.Name]; c != nil {
			s.Channels = append(s.Channels, c.snapshot(spec))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.queues)) {
		s.Queues = append(s.Queues, d.queueSnapshot(name))
	}
	for _, tallies := range d.tallies {
		s.Tallies = slices.AppendSeq(s.Tallies, maps.Values(tallies))
	}
	slices.SortFunc(s.Tallies, func(a, b store.Tally) int {
		return cmp.Or(cmp.Compare(a.Lane.Address.String(), b.Lane.Address.String()), cmp.Compare(a.Lane.Queue, b.Lane.Queue))
	})
	return s
}

func (c *channel) snapshot(spec Channel) ChannelSnapshot {
	s := ChannelSnapshot{Name: c.Name, ChannelState: c.State, Gate: c.gate, Restart: c.Restart()}
	for _, name := range spec.Sources {
		s.Sources = append(s.Sources, SourceSnapshot{name, c.sources[name].address, c.sources[name].State})
	}
	for _, plan := range spec.Destinations {
		dest := c.destinations[plan.Name]
		plan.Rules = dest.Rules
		s.Destinations = append(s.Destinations, DestinationSnapshot{plan, dest.State, dest.Probing(), dest.PushesBack()})
	}
	return s
}

func (d *Dispatcher) queueSnapshot(name string) QueueSnapshot {
	_, planned := d.plan.Queues[name]
	return QueueSnapshot{d.queues[name], planned, d.stored.queueChanges[name]}
}

// Channel returns a channel of the snapshot.
func (s *Snapshot) Channel(name string) (ChannelSnapshot, bool) {
	i := slices.IndexFunc(s.Channels, func(c ChannelSnapshot) bool { return c.Name == name })
	if i < 0 {
		return ChannelSnapshot{}, false
	}
	return s.Channels[i], true
}

// Destination returns a destination of the snapshot.
func (s *Snapshot) Destination(to message.Address) (DestinationSnapshot, bool) {
	c, _ := s.Channel(to.Channel)
	i := slices.IndexFunc(c.Destinations, func(d DestinationSnapshot) bool { return d.Name == to.Destination })
	if i < 0 {
		return DestinationSnapshot{}, false
	}
	return c.Destinations[i], true
}

// Queue returns a queue's state. Its Name is empty if there is no such queue.
func (d *Dispatcher) Queue(name string) QueueSnapshot {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queueSnapshot(name)
}

// InFlight returns the deliveries that have an attempt in flight, with their lanes.
func (d *Dispatcher) InFlight() map[message.ID]schedule.Lane {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.scheduler.InFlight()
}

// Outlook returns when a waiting delivery's own wait ends, what else is in its
// lane's way, and when that ends, if time ends it.
func (d *Dispatcher) Outlook(delivery message.Delivery) (due time.Time, obstacle schedule.Obstacle, until time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	t := schedule.Ticket{ID: delivery.ID, Lane: schedule.Lane{Address: delivery.Address, Queue: delivery.Queue}, Tries: delivery.Tries, Tried: delivery.Tried}
	obstacle, until = d.scheduler.Obstacle(t.Lane, now)
	return d.timed(t, now).Due, obstacle, until
}
