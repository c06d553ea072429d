package dispatch

import (
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/store"
)

// SetChannelStatus stops or starts a channel of the plan. Attempts in flight
// finish. The change holds even if it could not be stored, which the error tells.
func (d *Dispatcher) SetChannelStatus(name string, status message.Status) error {
	d.mu.Lock()
	c, now := d.channels[name], time.Now()
	if status == message.Running {
		c.Start(now)
	} else {
		c.Stop(now)
	}
	d.refresh(c, now)
	pending := d.takeOutbox()
	d.pump(now)
	d.mu.Unlock()
	return d.writeWith(pending)
}

// commitRecord stores a record that a person has changed, with other steps, and
// then calls adopt with the lock held.
func (d *Dispatcher) commitRecord(key string, value any, adopt func(now time.Time), steps ...store.Step) error {
	d.mu.Lock()
	put := d.stored.put(key, value, true)
	d.mu.Unlock()
	if err := d.writer.Do(append(steps, put)...); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	adopt(time.Now())
	return nil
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
	d.control.Lock()
	defer d.control.Unlock()
	next, err := change(slices.Clone(d.stored.overrides))
	if err != nil {
		return err
	}
	return d.commitRecord(keyOverrides, next, func(now time.Time) {
		d.stored.overrides = next
		d.applyOverrides(now)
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
	for _, c := range d.channels {
		d.refresh(c, now)
	}
	d.pump(now)
}
