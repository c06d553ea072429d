package dispatch

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/route"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// A QueueChange is what a person has set on a running queue. It outranks the plan.
type QueueChange struct {
	Mode        schedule.Mode `json:"mode,omitempty" doc:"in_parallel, in_sequence, fifo or in_order."`
	Priority    *int          `json:"priority,omitempty" minimum:"0" maximum:"9"`
	ThreadCount int           `json:"thread_count,omitempty" minimum:"1"`
}

// Over returns s with the change made.
func (c QueueChange) Over(s schedule.Settings) schedule.Settings {
	s.Mode, s.ThreadCount = cmp.Or(c.Mode, s.Mode), cmp.Or(c.ThreadCount, s.ThreadCount)
	if s.Mode != schedule.InSequence {
		s.ThreadCount = 0
	}
	if c.Priority != nil {
		s.Priority = *c.Priority
	}
	return s
}

// queueSettings returns every queue's settings under plan. A queue that has left
// the configuration keeps those it had, for the deliveries that are still in it.
func (d *Dispatcher) queueSettings(plan Plan, stored map[string]store.Queue) map[string]schedule.Settings {
	all := map[string]schedule.Settings{}
	for name, q := range stored {
		all[name] = q.Settings
	}
	for _, route := range alertRoutes {
		// Expedited, so that a flood of messages cannot hold up the news of it.
		all[alertQueue(route)] = schedule.Settings{Mode: schedule.FIFO, Priority: 9}
	}
	for name, s := range plan.Queues {
		all[name] = d.stored.queueChanges[name].Over(s)
	}
	return all
}

func defineQueues(queues map[string]schedule.Settings, stored map[string]store.Queue, now time.Time) (created, changed []store.Step) {
	for name, s := range queues {
		step := &store.DefineQueue{Name: name, Settings: s, Time: now}
		if q, ok := stored[name]; !ok {
			created = append(created, step)
		} else if q.Settings != s {
			changed = append(changed, step)
		}
	}
	return created, changed
}

// relocations returns the steps that keep a backlog in order with the messages
// to come: it follows its destination to a new queue, and takes its lines from
// a new order_by.
func (d *Dispatcher) relocations(ctx context.Context, routes *route.Table, stored map[string]store.Queue, homes map[string]string) ([]store.Step, error) {
	d.mu.Lock()
	targets := map[schedule.Lane]string{}
	for to, tallies := range d.tallies {
		for queue, t := range tallies {
			target := queue
			if d.stored.homeQueues[to.String()] == queue {
				target = homes[to.String()]
			}
			if t.Waiting+t.Failed > 0 && (target != queue || routes.Queues[queue].String() != stored[queue].OrderBy) {
				targets[t.Lane] = target
			}
		}
	}
	d.mu.Unlock()

	var steps []store.Step
	for lane, target := range targets {
		d.log.Info("lining a backlog up anew", "destination", lane.Address, "from", lane.Queue, "to", target)
		filter := store.Filter{
			Channel: lane.Address.Channel, Destination: lane.Address.Destination, Queue: lane.Queue,
			States: []message.State{message.Queued, message.Suspended, message.Failed},
		}
		for delivery, err := range store.All(ctx, d.store, filter) {
			if err != nil {
				return nil, err
			}
			step := &store.Relocate{ID: delivery.ID, Queue: target}
			if !routes.Queues[target].IsZero() {
				p, err := d.store.Parcel(ctx, delivery.ID)
				if err != nil {
					return nil, err
				}
				step.Line = routes.Line(target, route.Original(&p))
			}
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// SetQueueStatus stops or starts a queue that exists. It returns the failed
// delivery because of which the queue was not started, or 0.
func (d *Dispatcher) SetQueueStatus(name string, status message.Status) (blocker message.ID, err error) {
	step := &store.SetQueueStatus{Name: name, Status: status, Time: time.Now()}
	if err = d.writer.Do(step); err == nil && step.Blocker == 0 {
		d.log.Info("queue is "+string(status), "queue", name)
	}
	return step.Blocker, err
}

// ChangeQueue replaces what a person has set on a queue that exists. change is
// given what was set before, and the settings in force.
func (d *Dispatcher) ChangeQueue(name string, change func(QueueChange, schedule.Settings) (QueueChange, error)) error {
	d.control.Lock()
	defer d.control.Unlock()
	d.mu.Lock()
	current := d.queues[name].Settings
	base, planned := d.plan.Queues[name]
	d.mu.Unlock()
	if !planned {
		base = current
	}

	next, err := change(d.stored.queueChanges[name], current)
	if err != nil {
		return err
	}
	changes := map[string]QueueChange{}
	maps.Copy(changes, d.stored.queueChanges)
	if changes[name] = next; next == (QueueChange{}) {
		delete(changes, name)
	}
	define := &store.DefineQueue{Name: name, Settings: next.Over(base), Time: time.Now()}
	return d.commitRecord(keyQueueChanges, changes, func(time.Time) { d.stored.queueChanges = changes }, define)
}
