package dispatch

import (
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// observe takes in the effects of a commit. It runs on the writer's goroutine.
func (d *Dispatcher) observe(e store.Effects) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()

	var touched []*channel
	touch := func(to message.Address) {
		if dest := d.destination(to); dest != nil {
			if d.weigh(dest); !slices.Contains(touched, dest.channel) {
				touched = append(touched, dest.channel)
			}
		}
	}
	for _, q := range e.Queues {
		d.queues[q.Name] = q
		d.scheduler.SetQueue(q.Name, q.Settings, q.Status == message.Running)
	}
	for _, t := range e.Tallies {
		to := t.Lane.Address
		if d.tallies[to] == nil {
			d.tallies[to] = map[string]store.Tally{}
		}
		d.tallies[to][t.Lane.Queue] = t
		touch(to)
	}
	if len(e.Queues) > 0 {
		for to := range d.tallies {
			touch(to)
		}
	}
	for _, m := range e.Accepted {
		d.accepted(m, now)
	}
	for _, id := range e.Settled {
		d.scheduler.Finish(id)
	}
	for _, t := range e.Tickets {
		d.scheduler.Offer(d.timed(t, now))
	}
	for _, lane := range e.Stale {
		d.scheduler.Forget(lane)
	}
	for _, page := range e.Pages {
		for i, t := range page.Tickets {
			page.Tickets[i] = d.timed(t, now)
		}
		d.scheduler.Load(page)
	}

	for _, c := range touched {
		d.refresh(c, now)
	}
	d.pump(now)
	if d.settled != nil && len(e.Settled) > 0 {
		close(d.settled)
		d.settled = nil
	}
}

func (d *Dispatcher) accepted(m *message.Routed, now time.Time) {
	if c := d.channels[m.Channel]; c != nil {
		c.Received(now)
	}
	for i := range m.Deliveries {
		switch delivery := &m.Deliveries[i].Delivery; delivery.State {
		case message.Queued:
			d.recent.add(m, i)
		case message.Cancelled:
			d.log.Error("event cancelled by on_error: log", "channel", m.Channel, "id", delivery.ID, "error", delivery.Problem.Cause)
		case message.Failed:
			d.logFailure(delivery)
			if dest := d.destination(delivery.Address); dest != nil {
				dest.Failed(delivery.ID, delivery.Problem, now)
			}
		}
	}
}

// timed returns t with the due time that today's rules give it.
func (d *Dispatcher) timed(t schedule.Ticket, now time.Time) schedule.Ticket {
	if dest := d.destination(t.Lane.Address); dest != nil {
		t.Due = dest.Due(t, now)
	}
	return t
}

// pump starts every attempt that may start, and asks for the pages that are needed.
func (d *Dispatcher) pump(now time.Time) {
	if d.stopping {
		return
	}
	for {
		t, ok := d.scheduler.Next(now)
		if !ok {
			break
		}
		d.start(t, now)
	}
	if pages := d.scheduler.Wanted(); len(pages) > 0 {
		steps := make([]store.Step, len(pages))
		for i, page := range pages {
			steps[i] = &store.Fetch{Page: page}
		}
		d.helpers.Go(func() { d.persist("read the backlog", func() error { return d.writer.Do(steps...) }) })
	}
	if wake := d.scheduler.Wake(); !wake.Equal(d.wake) {
		d.wake = wake
		setTimer(&d.timer, wake, d.ring)
	}
	if !d.outbox.empty() {
		select {
		case d.flush <- struct{}{}:
		default:
		}
	}
}

func (d *Dispatcher) ring() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wake = time.Time{}
	d.pump(time.Now())
}

// Settled returns a channel that is closed when an attempt's outcome is next stored.
func (d *Dispatcher) Settled() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.settled == nil {
		d.settled = make(chan struct{})
	}
	return d.settled
}
