package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/policy"
	"github.com/sluice-engine/sluice/internal/store"
)

// ForgetDetails takes the private part out of the last errors of sources and destinations, since it may
// quote a message that has been removed. stale picks the errors, by channel and time. The changed
// records go in the outbox. A destination that another node runs, or that nobody does, is included.
func (c *Core) ForgetDetails(stale func(channel string, at time.Time) bool, now time.Time) {
	forget := func(channel string, s *policy.Streak) bool {
		public := message.Problem{Cause: s.Last.Cause}
		if s.Last == public || !stale(channel, s.LastAt) {
			return false
		}
		s.Last = public
		return true
	}
	put := func(channel string, r store.Record) {
		c.Outbox.add(store.Condition{}, c.Records.putFor(channel, r), nil)
	}

	planned := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(c.Channels.byName)) {
		for _, src := range c.Channels.byName[name].sources {
			key := keySource + name + "/" + src.Name
			if planned[key] = true; forget(name, &src.State) {
				src.saved = src.State
				put(name, Encode(key, src.State))
			}
		}
		for _, dest := range c.Channels.byName[name].destinations {
			if planned[dest.key()] = true; forget(name, &dest.State.Streak) {
				dest.saved = dest.State
				put(name, Encode(dest.key(), dest.State))
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Records.values)) {
		if address, ok := strings.CutPrefix(key, keyDestination); ok && !planned[key] {
			channel, _, _ := strings.Cut(address, "/")
			if state := Decode(&c.Records, key, policy.DestinationState{}, now); forget(channel, &state.Streak) {
				c.Records.values[key] = Encode(key, state).Value
				put(channel, Encode(key, state))
			}
		}
	}
}
