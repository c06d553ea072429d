package enginetest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/engine/core"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/rules/alert"
	"github.com/sluice-engine/sluice/internal/rules/policy"
	"github.com/sluice-engine/sluice/internal/store"
)

// An operator acts on one process, and keeps in the ledger what must then hold.
type operator struct {
	*world
	process *process
}

// do makes one request as the API would. doubt is noted before it, and belief
// once it has been acknowledged.
func (o operator) do(what string, doubt func(), request func(ops.Services) error, belief func()) {
	o.tell("%s is asked to %s", o.process.name, what)
	defer o.change()()
	o.note(doubt)
	err := o.process.dispatcher.CatchUp()
	if err == nil {
		err = request(o.process.services)
	}
	if !o.process.alive() {
		err = errors.New("no answer came")
	}
	if err != nil {
		o.tell("%s does not %s: %v", o.process.name, what, err)
		return
	}
	o.note(belief)
}

func nothing() {}

func errorOf[T any](_ T, err error) error { return err }

// reshape notes that lines may be formed anew until the function that it returns is called.
func (w *world) reshape() (done func()) {
	w.note(func() { w.reshaped = time.Now().Add(time.Hour) })
	return func() { w.note(func() { w.reshaped = time.Now() }) }
}

func (o operator) reload(next layout, what string) {
	defer o.reshape()()
	changes := next.revision - o.layout.revision
	mayOpen := changes
	if o.unapplied && o.revised {
		mayOpen = 1 // The reload that failed may have stored its on_start all the same, and this one brings its change.
	}
	o.do("reload: "+what,
		func() {
			o.layout, o.unapplied, o.revised, o.openings.most = next, true, mayOpen > 0, o.openings.most+mayOpen
		},
		func(ops.Services) error { return o.process.Reload() },
		func() { o.unapplied, o.openings.least = false, o.openings.least+changes })
}

func (o operator) setChannel(name string, status message.Status) {
	stopped, known := o.stoppedChannels[name]
	opens := name == onStart.Channel && status == message.Running
	o.do(fmt.Sprint("make channel ", name, " ", status),
		func() {
			if status == message.Running {
				o.started = time.Now().Add(retryTime) // one that fails is stored later
			}
			if opens && (stopped || !known) {
				o.openings.most++
			}
			if o.stoppedChannels[name] != (status == message.Stopped) {
				delete(o.stoppedChannels, name)
			}
		},
		func(e ops.Services) error { return errorOf(e.Control.SetChannelState(name, status)) },
		func() {
			if o.stoppedChannels[name] = status == message.Stopped; opens && stopped {
				o.openings.least++
			}
		})
}

func (o operator) stopQueue(name string) {
	o.do("stop queue "+name, nothing,
		func(e ops.Services) error { return errorOf(e.Control.StopQueue(name)) },
		func() { o.stoppedQueues[name] = true })
}

func (o operator) startQueue(name string) {
	o.do("start queue "+name, func() { delete(o.stoppedQueues, name) },
		func(e ops.Services) error { return errorOf(e.Control.StartQueue(o.process.life, name)) }, nothing)
}

// setQueue resets the queue if change is zero.
func (o operator) setQueue(name string, change core.QueueChange) {
	defer o.reshape()()
	o.do(fmt.Sprintf("set queue %s to %+v", name, change), func() { delete(o.modes, name) },
		func(e ops.Services) error {
			if change.Mode == "" {
				return errorOf(e.Control.ResetQueue(name, ""))
			}
			return errorOf(e.Control.SetQueue(name, "", change))
		},
		func() { o.modes[name] = change.Mode })
}

// override sets a destination's max_attempts, or unsets it if value is empty.
func (o operator) override(to message.Address, value string) {
	o.do(fmt.Sprintf("override max_attempts of %s with %q", to, value), func() { delete(o.overrides, to) },
		func(e ops.Services) error {
			if value == "" {
				return e.Policies.UnsetOverride(string(policy.MaxAttempts), to.String())
			}
			return errorOf(e.Policies.SetOverrides([]ops.OverrideRow{{Override: policy.Override{Type: policy.MaxAttempts, Key: to.String(), Value: value}}}, false))
		},
		func() { o.overrides[to] = value })
}

// touch notes that deliveries are being repaired until the function that it returns is called.
func (o operator) touch(picked []message.Delivery) (done func()) {
	mark := func(touching bool) {
		o.note(func() {
			for _, d := range picked {
				r := o.repairsOf(d.ID)
				r.touching, r.touched = touching, time.Now()
			}
		})
	}
	mark(true)
	return func() { mark(false) }
}

func (o operator) repair(verb ops.Verb, request ops.Repair, picked ...message.Delivery) {
	defer o.touch(picked)()
	for _, d := range picked {
		request.IDs = append(request.IDs, d.ID)
	}
	var progress ops.Progress
	o.do(fmt.Sprintf("%s %v %s%s (start: %t)", verb, request.IDs, request.To, request.ToDestination, request.Start),
		func() {
			for _, d := range picked {
				r := o.repairsOf(d.ID)
				r.moved, r.mayCancel = r.moved || verb == ops.Move, r.mayCancel || verb == ops.Cancel
			}
			if request.Start {
				clear(o.stoppedQueues)
			}
		},
		func(e ops.Services) (err error) {
			if progress, err = e.Repairs.Run(o.process.life, verb, request, func(ops.Progress) {}); err == nil && progress.Changed == 0 {
				err = fmt.Errorf("%s%v", progress.Error, progress.Refusals)
			}
			return err
		},
		func() {
			for _, d := range picked {
				if !slices.ContainsFunc(progress.Examples, func(changed ops.Delivery) bool { return changed.ID == d.ID }) {
					continue
				}
				if r := o.repairsOf(d.ID); verb == ops.Replay {
					r.replays++
				} else {
					r.revision, r.cancelled = d.Revision+1, verb == ops.Cancel
				}
			}
		})
}

func (o operator) edit(d message.Delivery, start bool) {
	defer o.touch([]message.Delivery{d})()
	corrected := bodyOf(o.process.db.parcel(d.ID).Message.Payload)
	o.note(func() {
		o.edits++
		corrected.Edit = o.edits
	})
	o.do(fmt.Sprintf("edit %d (start: %t)", d.ID, start),
		func() {
			if start {
				delete(o.stoppedQueues, d.Queue)
			}
		},
		func(e ops.Services) error {
			return errorOf(e.Repairs.Edit(o.process.life, d.ID, bytes.NewReader(corrected.bytes()), ops.Correction{Retry: start, Start: start}))
		},
		func() {
			r := o.repairsOf(d.ID)
			r.edit, r.revision = corrected.Edit, d.Revision+1
		})
}

func (o operator) find(states ...message.State) []message.Delivery {
	return o.process.db.deliveries(store.Filter{States: states, ExceptChannel: alert.Channel})
}
