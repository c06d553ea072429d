package core

import (
	"cmp"
	"slices"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/route"
	"github.com/sluice-engine/sluice/internal/store"
)

// withPrepareBacklogs returns the plan with a @prepare for each channel that has lost its scripts
// while deliveries still wait for them. Those then pass unchanged, and keep their order.
// So do those of a stream script that has ceased to keep state, through its queries.
func (c *Core) withPrepareBacklogs(plan Plan) Plan {
	plan.Channels = slices.Clone(plan.Channels)
	for i, spec := range plan.Channels {
		to := message.Address{Channel: spec.Name, Destination: message.Prepare}
		if t := c.tallies.sum(to); t.Waiting+t.Failed == 0 || spec.destination(message.Prepare) != nil {
			continue
		}
		dest := Destination{Target: "the channel's destinations", Rules: spec.Rules}
		dest.Destination = route.Destination{Name: message.Prepare, Queue: cmp.Or(c.Queues.homes[to.String()], to.String())}
		if spec.StreamScript != nil {
			dest.BatchSize = route.StreamBatch
		}
		plan.Channels[i].Destinations = slices.Insert(slices.Clone(spec.Destinations), 0, dest)
	}
	return plan
}

// holdsUp reports whether a lane has deliveries that later ones must wait for.
func holdsUp(t store.Tally) bool { return t.Waiting+t.Blocking > 0 }

// backlogged reports whether a channel's new messages must follow others through @prepare.
func (c *Core) backlogged(channel string) bool {
	return slices.ContainsFunc(c.tallies.of(message.Address{Channel: channel, Destination: message.Prepare}), holdsUp)
}

// turnsRoutes reports whether a tally that is about to be counted may change where new messages go.
func (c *Core) turnsRoutes(t *store.Tally) bool {
	if t.Lane.Address.Destination != message.Prepare {
		return false
	}
	dest := c.Channels.destination(t.Lane.Address)
	return dest != nil && dest.plan != nil && !dest.plan.Defers() && holdsUp(*t) != c.backlogged(t.Lane.Address.Channel)
}

// Preparing reports whether the channel's @prepare has a delivery waiting.
func (e Inlet) Preparing() bool { return e.core.backlogged(e.channel.Name) }

// isDormant reports whether a destination is a @prepare that has had no use, because the channel's
// scripts have always run before the acknowledgement. Operators need not know of it then.
func (c *Core) isDormant(channel string, dest *Destination) bool {
	return dest.Name == message.Prepare && !dest.Defers() && len(c.tallies.of(message.Address{Channel: channel, Destination: dest.Name})) == 0
}
