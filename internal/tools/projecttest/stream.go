package projecttest

import (
	"time"

	"github.com/sluice-engine/sluice/internal/lang/streamql"
)

// machine returns the machine of the turn's channel, or nil unless that runs a stream script with state.
// The script starts at the time of the channel's first input.
func (t *turn) machine() *streamql.Machine {
	name := t.target.Channel.Name
	if app := t.routes.Channels[name].StreamScript; app != nil && app.Stateful() && t.world.machines[name] == nil {
		t.world.machines[name] = app.Start(t.now)
	}
	return t.world.machines[name]
}

// fireTimers moves the clock of the channel's script to the turn's time, and delivers what its timers make on the way.
func (t *turn) fireTimers() (fired []*passage) {
	const mostTimers = 100_000
	machine, name := t.machine(), t.target.Channel.Name
	if machine == nil {
		if t.Input == nil {
			t.errors = append(t.errors, "only a stream script with state has timers; add an input")
		}
		return nil
	}
	for range mostTimers {
		made, arrived := t.routes.Channels[name].Fire(machine, name, t.now.Truncate(time.Millisecond))
		if made != nil {
			p := &passage{turn: t, routed: made.Routed(t.routes)}
			p.routed.ID = t.world.nextID()
			p.add(p.routed, nil)
			p.attemptAll()
			fired = append(fired, p)
		}
		if arrived {
			return fired
		}
	}
	t.errors = append(t.errors, "too many timers fire before this input; give the case's first input a now that is nearer")
	return fired
}
