package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/route"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// graceInFlight is how long an amendment waits for an attempt to end. Most end
// sooner, and a person should not be refused for bad luck.
const graceInFlight = 2 * time.Second

// An Amendment returns the step that changes a delivery, or nil to leave it. The
// parcel's state may be sending or suspended, and a sending one must be left.
type Amendment func(p message.Parcel, routes *route.Table) store.Step

// Amend changes deliveries for a person, in one synced transaction. None of them
// can start, and no other person can act, between their being read and written.
func (d *Dispatcher) Amend(ctx context.Context, ids []message.ID, amend Amendment) error {
	d.control.Lock()
	defer d.control.Unlock()
	sending := d.hold(ctx, ids)
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.scheduler.Release()
		d.pump(time.Now())
	}()

	var steps []store.Step
	changed := map[message.ID]message.Address{}
	for _, id := range ids {
		p, err := d.store.Parcel(ctx, id)
		if err != nil {
			return err
		}
		if slices.Contains(sending, id) {
			p.State = message.Sending
		} else if p.State == message.Queued && d.Queue(p.Queue).Status != message.Running {
			p.State = message.Suspended
		}
		if step := amend(p, d.routes.Load()); step != nil {
			steps, changed[id] = append(steps, step), p.Address
		}
	}
	if len(steps) == 0 {
		return nil
	}
	if err := d.writer.Do(steps...); err != nil {
		return err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for id, to := range changed {
		if dest := d.destination(to); dest != nil {
			dest.Forget(id)
		}
	}
	return nil
}

// MoveFences takes old fences down and puts the next ones up, with no gap between.
func (d *Dispatcher) MoveFences(old, next []schedule.Fence) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range old {
		d.scheduler.RemoveFence(f)
	}
	for _, f := range next {
		d.scheduler.AddFence(f)
	}
	d.pump(time.Now())
}

// hold keeps deliveries from starting, and returns those that are still in
// flight after a short wait.
func (d *Dispatcher) hold(ctx context.Context, ids []message.ID) (sending []message.ID) {
	d.mu.Lock()
	d.scheduler.Hold(ids)
	for _, id := range ids {
		d.recent.take(id)
	}
	d.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, graceInFlight)
	defer cancel()
	for {
		settled, inFlight := d.Settled(), d.InFlight()
		sending = slices.DeleteFunc(slices.Clone(ids), func(id message.ID) bool {
			_, flying := inFlight[id]
			return !flying
		})
		if len(sending) == 0 || ctx.Err() != nil {
			return sending
		}
		select {
		case <-settled:
		case <-ctx.Done():
		}
	}
}
