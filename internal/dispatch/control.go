package dispatch

import (
	"bytes"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/store"
)

// SetChannelStatus stops or starts a channel of the plan. Attempts in flight
// finish. The change holds even if it could not be stored, which the error tells.
func (d *Dispatcher) SetChannelStatus(name string, status message.Status) error {
	for {
		d.mu.Lock()
		c, now := d.channels[name], time.Now()
		if status == message.Running {
			c.Start(now)
		} else {
			c.Stop(now)
		}
		d.refresh(c, now)
		key := keyChannel + name
		if _, changed := d.outbox.records[key]; !changed { // an earlier request's may yet fail to be stored
			d.outbox.add(d.stored.unchanged(key), d.stored.put(record(key, c.State), true), nil)
		}
		pending := d.takeOutbox()
		d.pump(now)
		d.mu.Unlock()
		err := d.writeWith(pending)
		if err != nil || pending.records[key].guard.Passed {
			return err
		}
	}
}

// CatchUp returns once this node knows all that the others have done.
func (d *Dispatcher) CatchUp() error { return d.writer.CatchUp() }

// changeRecord stores a person's change to the record under key, and then sets
// *value. next is called with the lock held, and again if another node was
// first. It returns the new value, and any steps that go with it.
func changeRecord[T any](d *Dispatcher, key string, value *T, next func() (T, []store.Step, error)) error {
	d.control.Lock()
	defer d.control.Unlock()
	for {
		d.mu.Lock()
		changed, steps, err := next()
		before := d.stored.records[key]
		guard := &store.Guard{Condition: d.stored.unchanged(key, keyHomeQueues), Steps: append(steps, d.stored.propose(record(key, changed)))}
		d.mu.Unlock()
		if err == nil {
			err = d.writer.Do(guard)
		}
		if err != nil {
			return err
		}
		if guard.Passed {
			d.mu.Lock()
			defer d.mu.Unlock()
			if bytes.Equal(before, d.stored.records[key]) { // or another node has changed it again since
				*value = changed
			}
			d.applyOverrides(time.Now())
			return nil
		}
	}
}

// Overrides returns the stored overrides, and for each key that an override can
// have, the destinations that it reaches.
func (d *Dispatcher) Overrides() ([]policy.Override, map[string][]message.Address) {
	d.mu.Lock()
	defer d.mu.Unlock()
	reach := map[string][]message.Address{}
	for _, c := range d.plan.Channels {
		for _, dest := range c.Destinations {
			to := message.Address{Channel: c.Name, Destination: dest.Name}
			for _, key := range policy.OverrideKeys(to, dest.Queue, dest.Interface) {
				reach[key] = append(reach[key], to)
			}
		}
	}
	return slices.Clone(d.stored.overrides), reach
}

// ChangeOverrides replaces the overrides with what change makes of them. They
// hold at once, also for deliveries that are already waiting.
func (d *Dispatcher) ChangeOverrides(change func([]policy.Override) ([]policy.Override, error)) error {
	return changeRecord(d, keyOverrides, &d.stored.overrides, func() ([]policy.Override, []store.Step, error) {
		next, err := change(slices.Clone(d.stored.overrides))
		return next, nil, err
	})
}

// applyOverrides works every destination's rules out again, and acts on them.
func (d *Dispatcher) applyOverrides(now time.Time) {
	for _, c := range d.channels {
		for _, dest := range c.destinations {
			if p := dest.plan; p != nil {
				dest.Rules = p.Rules.Overridden(d.stored.overrides, policy.OverrideKeys(dest.address, p.Queue, p.Interface))
				d.forget(dest.address)
			}
		}
	}
	d.refreshAll(now)
}
