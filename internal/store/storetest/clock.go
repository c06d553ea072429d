package storetest

import (
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

func testTimedMessages(f *fixture) {
	f.define("q", parallel)
	timed := func(after time.Duration) *message.Routed {
		m := f.routed(draft(archive, "q", ""))
		m.Received, m.Timed = epoch.Add(after), true
		return m
	}
	stored := func(m *message.Routed) time.Duration { return f.parcel(m.ID).Message.Received.Sub(epoch) }

	first, behind, ahead := timed(time.Hour), timed(time.Minute), timed(2*time.Hour)
	f.do(&store.Accept{Messages: []*message.Routed{first, behind, ahead}})
	equal(f, "the times in one commit", []time.Duration{stored(first), stored(behind), stored(ahead)}, []time.Duration{time.Hour, time.Hour, 2 * time.Hour})

	f.reopen()
	late := timed(0)
	f.do(&store.Accept{Messages: []*message.Routed{late}})
	equal(f, "the time after a clock was set back", stored(late), 2*time.Hour)

	before, after, tick := timed(0), timed(0), &store.Produce{}
	tick.Changes.Timers = []store.Timer{{StateKey: store.ClockOf(after.Channel), Due: epoch.Add(3 * time.Hour)}}
	f.do(&store.Accept{Messages: []*message.Routed{before}}, tick, &store.Accept{Messages: []*message.Routed{after}})
	equal(f, "the time after a timer", stored(after), 3*time.Hour)
}

func testConditionsOnStateAndLanes(f *fixture) {
	passes := func(c store.Condition) bool {
		guard := &store.Guard{Condition: c, Steps: []store.Step{&store.Note{Channel: archive.Channel}}}
		f.do(guard)
		return guard.Passed
	}
	f.define("q", parallel)
	drained, unwritten := store.Condition{Drained: schedule.Lane{Address: archive, Queue: "q"}}, store.Condition{State: []store.StateEntry{f.state("a")}}
	equal(f, "a lane that has had no delivery is drained", passes(drained), true)
	equal(f, "an entry is still missing", passes(unwritten), true)

	id := f.accept(draft(archive, "q", "")).Accepted[0].ID
	equal(f, "a lane with a backlog is drained", passes(drained), false)
	f.do(f.changing(id, store.Changes{Written: []store.StateEntry{entry("a", "1")}}))
	equal(f, "a lane is drained after its settle", passes(drained), true)
	equal(f, "an entry that was written is still missing", passes(unwritten), false)
	equal(f, "an entry is as it was read", passes(store.Condition{State: []store.StateEntry{f.state("a")}}), true)
}
