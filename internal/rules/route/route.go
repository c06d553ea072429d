// Package route turns a message into its deliveries: it runs the filter and transform of the
// channel and of each destination, or the channel's stream script, and reads the values that
// index and order the message. Scripts that reach other systems it leaves for an attempt. It
// does no I/O, and what it holds never changes, so it is safe for concurrent use.
package route

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/lang/js"
	"github.com/sluice-engine/sluice/internal/message"
)

// A Table holds the routes of one configuration.
type Table struct {
	Channels map[string]*Channel
	// Orders says how each queue forms lines, by the queue's name.
	Orders map[string]Order
	// Config is the digest of the configuration.
	Config string

	watch func(*message.Draft) // It is nil unless [Table.Watched] has set it.
}

// Watched returns a copy of t that calls watch with each delivery that a transform has
// given a payload, before the next script runs. watch may take the payload's bytes away.
func (t *Table) Watched(watch func(*message.Draft)) *Table {
	watched := *t
	watched.watch = watch
	return &watched
}

// At returns a copy of t in which the clock of every filter and transform stands still at a time.
func (t *Table) At(clock time.Time) *Table {
	stopped := *t
	stopped.Channels = map[string]*Channel{}
	for name, c := range t.Channels {
		stopped.Channels[name] = c.staged(func(string, message.Meta) js.Setting { return js.Setting{Clock: clock} })
	}
	return &stopped
}

// A Staging gives the setting in which a destination's filter and transform see a message with some metadata.
type Staging func(destination string, meta message.Meta) js.Setting

// Only returns the routes of one of t's channels, whose filters and transforms run as staging says.
// Whatever they emit to another channel goes no further.
func (t *Table) Only(channel string, staging Staging) *Table {
	only := *t
	only.Channels = map[string]*Channel{channel: t.Channels[channel].staged(staging)}
	return &only
}

func (c *Channel) staged(staging Staging) *Channel {
	destinations := slices.Clone(c.all)
	for i := range destinations {
		destinations[i].staging = staging
	}
	staged := NewChannel(c.Inbound, destinations)
	staged.Backlogged = c.Backlogged
	return staged
}

// Destination returns the destination at an address.
func (t *Table) Destination(to message.Address) (Destination, bool) {
	if c := t.Channels[to.Channel]; c != nil {
		if i := slices.IndexFunc(c.all, func(d Destination) bool { return d.Name == to.Destination }); i >= 0 {
			return c.all[i], true
		}
	}
	return Destination{}, false
}

// Breadth returns how many destinations a channel has.
func (t *Table) Breadth(channel string) int {
	if c := t.Channels[channel]; c != nil {
		return len(c.Destinations)
	}
	return 0
}

// Route returns m with its deliveries, or an error if it cannot be read.
//
// A message must be well formed if it is HL7 or CSV, if its channel states a format,
// or if it is indexed or ordered by a path. Otherwise Sluice only carries it.
// For a script, all of its events must fit their stream.
func (t *Table) Route(m message.Message) (*message.Routed, error) {
	r, _, err := t.Batch(All, m).Next()
	return r, err
}

// RouteOrFail is [Table.Route] for a message whose sender is not there to be refused.
// If it cannot be read, it is bound for the error queue. So is each event that
// does not fit its stream, while the others go on.
func (t *Table) RouteOrFail(m message.Message) *message.Routed {
	r, _ := t.Batch(All, m).NextOrFail()
	return r
}

func (t *Table) channelOf(m message.Message) (*Channel, error) {
	if c := t.Channels[m.Channel]; c != nil {
		return c, nil
	}
	return nil, message.Problemf("channel %s is no longer in the configuration", m.Channel)
}

// Check returns the error that [Table.Route] would, but makes no delivery, and so runs
// no filter, transform or sink's mapper.
func (t *Table) Check(m message.Message) error {
	c, err := t.channelOf(m)
	if err != nil {
		return err
	}
	if c.StreamScript != nil {
		if m, err = c.withStream(m); err == nil {
			_, err = readInput(c.StreamScript, m, true)
		}
		return err
	}
	original, _, err := c.index(m)
	first := c.Destinations
	if c.goesFirstToPrepare() {
		first = []Destination{*c.prepare}
	}
	for _, dest := range first {
		if err == nil {
			err = t.Orders[dest.Queue].lineUp(&message.Draft{}, original)
		}
	}
	return err
}

// Unreadable returns m bound for the error queue, because of err.
func Unreadable(m message.Message, err error) *message.Routed {
	return &message.Routed{Message: m, Deliveries: []message.Draft{nowhere(m, message.Failed, message.ProblemOf(err))}}
}

// Filtered returns m as a message that is kept, for the given reason, and goes nowhere.
func Filtered(m message.Message, reason error) *message.Routed {
	return &message.Routed{Message: m, Deliveries: []message.Draft{nowhere(m, message.Filtered, message.ProblemOf(reason))}}
}

// nowhere returns a delivery that has no destination.
func nowhere(m message.Message, state message.State, problem message.Problem) message.Draft {
	return message.Draft{Delivery: message.Delivery{Address: message.Address{Channel: m.Channel}, State: state, Problem: problem}}
}

// Meta returns what scripts and paths see of a message besides its payload. It is the caller's to change.
func Meta(m message.Message, destination string) message.Meta {
	meta := message.Meta{"channel": m.Channel, "received": m.Received.UTC().Format(time.RFC3339Nano)}
	if destination != "" {
		meta["destination"] = destination
	}
	maps.Copy(meta, m.Meta)
	return meta
}
