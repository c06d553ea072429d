package e2e

import (
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
)

func TestShowGivesTheCommandThatFreesADelivery(t *testing.T) {
	t.Parallel()
	type scene struct {
		*engine
		gate *tollgate
		name string // of the channel
		lab  string // the destination, and its own queue
	}
	// answered has the receiver answer 1 with status, and returns 1's ID once it
	// has. 2 is behind it, and the receiver then accepts everything.
	answered := func(s scene, status int) message.ID {
		s.gate.turnAway(status, 1)
		id := s.admitRange(s.name, 1, 2)
		s.awaitAttempts(id, 1)
		eventually(t, "nothing is in flight", func() bool { return s.destination(s.lab).Sending == 0 })
		s.gate.accept()
		return id
	}
	rows := []struct {
		name, keys, reason string
		stage              func(scene) message.ID
	}{
		{"failed", "", "in the error queue", func(s scene) message.ID { return answered(s, 400) }},
		{"next-attempt", "errors: {pause: 1h}", "next attempt is in", func(s scene) message.ID { return answered(s, 503) }},
		{"behind", "errors: {pause: 1h}", "the head of its line: its next attempt", func(s scene) message.ID { return answered(s, 503) + 1 }},
		{"blocker", "queue: {mode: in_order}", "it blocks queue", func(s scene) message.ID { return answered(s, 400) }},
		{"blocked", "queue: {mode: in_order}", "is blocked by delivery", func(s scene) message.ID { return answered(s, 400) + 1 }},
		{"blocked-line", "queue: {mode: in_order, order_by: PID-3.1}", "its line is blocked", func(s scene) message.ID { return answered(s, 400) + 1 }},
		{"not-started", "queue: {mode: in_order}", "waits to be started", func(s scene) message.ID {
			id := answered(s, 400)
			s.run("cancel", idText(id))
			return id + 1
		}},
		{"blocked-and-stopped", "queue: {mode: in_order}", "is blocked by delivery", func(s scene) message.ID {
			id := answered(s, 400)
			s.run("queue", "stop", s.lab)
			return id + 1
		}},
		{"stopped", `queue: "it's ~/odd"`, "is stopped", func(s scene) message.ID {
			s.run("queue", "stop", "it's ~/odd")
			return s.admitRange(s.name, 1, 1)
		}},
		{"both-stopped", "", "is stopped", func(s scene) message.ID {
			s.run("queue", "stop", s.lab)
			id := s.admitRange(s.name, 1, 1)
			s.run("channel", "stop", s.name)
			return id
		}},
		{"halted", "errors: {stop_after_send_errors: 1}", "is halted", func(s scene) message.ID { return answered(s, 503) }},
		{"failed-and-halted", "errors: {stop_after_failed_messages: 1}", "in the error queue", func(s scene) message.ID { return answered(s, 400) }},
		{"blocked-and-halted", "queue: {mode: in_order}, errors: {stop_after_failed_messages: 1}", "is blocked by delivery", func(s scene) message.ID { return answered(s, 400) + 1 }},
		{"failed-behind-the-blocker", `queue: {mode: in_order}, transform: 'if (msg.get("MSH-10") == 2) throw "unmapped"'`, "its script failed", func(s scene) message.ID {
			id := answered(s, 400)
			s.write("sluice.yaml", strings.Replace(s.read("sluice.yaml"), `throw "unmapped"`, "return", 1))
			s.run("reload")
			return id + 1
		}},
		{"resting", "errors: {on_error: store, pause: 1h}", "1 send error in a row", func(s scene) message.ID { return answered(s, 503) + 1 }},
		{"rate", "rate_limit: 1/h", "rate limit of 1/h", func(s scene) message.ID {
			id := answered(s, 200)
			s.write("sluice.yaml", strings.Replace(s.read("sluice.yaml"), "1/h", "100/s", 1))
			return id + 1
		}},
	}
	config, gates := `queues: {"it's ~/odd": {mode: fifo}}`+"\nchannels:", map[string]*tollgate{}
	for _, row := range rows {
		channel, g := tollgateChannel(t, row.name, row.keys)
		config, gates[row.name] = config+channel, g
	}
	e := newProject(t, "%s", config).start()
	for _, row := range rows {
		t.Log(row.name)
		id := row.stage(scene{e, gates[row.name], row.name, row.name + "/lab"})
		e.obey(id, row.reason)
		equal(t, "advice once it is delivered", e.await(id, message.Delivered).Wait, nil)
	}
}

func TestShowExplainsAWaitForRoom(t *testing.T) {
	t.Parallel()
	first, threads := tollgateChannel(t, "threads", "queue: {mode: in_sequence}")
	second, narrow := tollgateChannel(t, "narrow", "queue: DEFAULT, max_concurrency: 1")
	third, late := tollgateChannel(t, "late", "")
	p := newProject(t, "workers: 5\nchannels:%s", first+second+third)
	e := p.start()
	threads.hold()
	narrow.hold()

	id := e.admitRange("threads", 1, 2)
	threads.awaitHeld(1)
	contains(t, e.show(id).Wait.Reason, "in flight")
	e.obey(id+1, "which is its thread_count")
	threads.awaitHeld(2)

	id = e.admitRange("narrow", 1, 2)
	narrow.awaitHeld(1)
	p.configure("workers: 5\nchannels:%s", first+strings.Replace(second, "max_concurrency: 1", "max_concurrency: 2", 1)+third)
	e.obey(id+1, "raise max_concurrency")
	narrow.awaitHeld(2)

	p.configure("workers: 4\nchannels:%s", first+second+third)
	p.run("reload")
	id = e.admitRange("late", 1, 1)
	p.configure("workers: 5\nchannels:%s", first+second+third)
	e.obey(id, "raise workers")
	late.await(1)
}

func TestShowExplainsAWaitForSomeoneElse(t *testing.T) {
	t.Parallel()
	lab := newPeer(t, "http", "429:1h,ok")
	second, g := tollgateChannel(t, "second", "")
	p := newProject(t, `
channels:
	polite: {destinations: {lab: {http: {url: %q}}}}
	first: {destinations: {onward: {channel: second}}}%s`, lab.URL(), second)
	e := p.start()

	id := e.admitRange("polite", 1, 1)
	e.awaitAttempts(id, 1)
	e.await(id, message.Queued)
	e.obey(id, "Retry-After")
	e.await(id, message.Delivered)

	p.run("channel", "stop", "second")
	e.obey(e.admitRange("first", 1, 1), "channel second is stopped")
	g.await(1)
}
