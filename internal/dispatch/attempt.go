package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/route"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/script"
	"github.com/sluice-engine/sluice/internal/setting"
	"github.com/sluice-engine/sluice/internal/store"
)

// A job is one attempt, with all that was in force when it was given a worker.
type job struct {
	id          message.ID
	recent      recentDelivery
	destination *destination
	plan        *Destination
	sender      *sender
	start       policy.Start
	maxRuntime  time.Duration
	announce    bool // the attempt must be on disk before its bytes leave
}

// start hands a ticket to an idle worker, or to a new one. Workers are kept,
// since a new goroutine spends much of an attempt on growing its stack.
func (d *Dispatcher) start(t schedule.Ticket, now time.Time) {
	dest := d.destination(t.Lane.Address)
	j := job{
		id: t.ID, recent: d.recent.take(t.ID),
		destination: dest, plan: dest.plan, sender: dest.sender,
		start: dest.Begin(now), maxRuntime: dest.Rules.MaxRuntime,
		announce: dest.Rules.OnNoReply == policy.Fail && dest.sender != nil,
	}
	if j.sender != nil {
		j.sender.users.Add(1)
	}
	d.attempts.Add(1)
	select {
	case d.jobs <- j:
	default:
		d.helpers.Go(func() { d.serve(j) })
	}
}

func (d *Dispatcher) serve(j job) {
	for {
		if !d.attempt(&j) {
			d.mu.Lock()
			d.unsettled = true
			d.mu.Unlock()
		}
		if j.sender != nil {
			j.sender.users.Done()
		}
		d.attempts.Done()
		j = job{} // let go of the payload while idle
		select {
		case j = <-d.jobs:
		case <-d.work.Done():
			return
		}
	}
}

// attempt makes one attempt and stores its outcome. It returns false only if
// the store would not work until the engine had stopped.
func (d *Dispatcher) attempt(j *job) bool {
	p, ok := d.parcel(j)
	if !ok {
		return false
	}
	if j.announce && !p.Begun && !d.persist("store the start of an attempt", func() error { return d.writer.Do(&store.Begin{ID: p.ID}) }) {
		return false
	}
	report, verdict, crashed := d.send(j, &p)

	dest := j.destination
	d.mu.Lock()
	rules := dest.Rules
	d.mu.Unlock()
	judgement := rules.Judge(report, verdict)

	d.mu.Lock()
	now := time.Now()
	if crashed {
		dest.channel.Crashed("destination "+dest.Name, now)
	}
	decision := dest.Attempted(p.Delivery, j.start, judgement, now)
	var next *message.Message
	if decision.HandOn {
		next = new(route.Fault(&p, dest.Rules.ErrorChannel, decision.Delivery.Problem, now))
	} else if j.plan.HandTo != "" {
		next = new(route.HandOver(&p, j.plan.HandTo, now))
	}
	d.logAttempt(dest, decision)
	d.refresh(dest.channel, now)
	pending := d.takeOutbox()
	d.mu.Unlock()

	judgement.Outcome = decision.Outcome
	settle := &store.Settle{Delivery: decision.Delivery, Due: decision.Due, Attempt: message.Attempt{
		Number: decision.Delivery.Attempts, Started: j.start.At, Duration: now.Sub(j.start.At), Report: judgement.Report,
	}}
	// An outcome that cannot be written is written again, never sent again.
	return d.persist("store the outcome of an attempt", func() error {
		defer func() { pending = outbox{} }()
		if next == nil {
			return d.writeWith(pending, settle)
		}
		return d.withRoutes(func(routes *route.Table) error {
			settle.Successor = routes.RouteOrFail(*next)
			return nil
		}, func() error { return d.writeWith(pending, settle) })
	})
}

func (d *Dispatcher) parcel(j *job) (p message.Parcel, ok bool) {
	if j.recent.message != nil {
		return j.recent.message.Parcel(j.recent.index), true
	}
	ok = d.persist("read a delivery", func() (err error) {
		p, err = d.store.Parcel(d.work, j.id)
		return err
	})
	return p, ok
}

// send gives a parcel to its destination, and the reply to the ACK script.
func (d *Dispatcher) send(j *job, p *message.Parcel) (report message.Report, verdict script.Verdict, crashed bool) {
	unanswered := func(cause string) message.Report {
		return message.Report{Outcome: message.SendError, Problem: message.Problem{Cause: cause}, Unanswered: true}
	}
	switch {
	case p.Begun:
		return unanswered("Sluice stopped while it waited for the answer"), verdict, false
	case j.sender == nil: // the hand-over is part of storing this outcome
		return message.Report{Outcome: message.Success}, verdict, false
	}
	defer func() {
		if v := recover(); v != nil {
			logPanic(d.log, p.Address.Channel, v)
			report, verdict, crashed = unanswered("an internal error cut the attempt short"), script.Verdict{}, true
		}
	}()

	ctx := d.work
	if j.maxRuntime != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.maxRuntime, outOfTime(j.maxRuntime))
		defer cancel()
	}
	report = j.sender.Send(ctx, connector.Request{ID: p.ID, Address: p.Address, Key: p.Key, Payload: p.Payload, Values: j.plan.Values(p)})
	if j.plan.Ack != nil && report.Reply != nil {
		verdict = j.plan.Ack.Run(script.Input{Payload: p.Payload, Meta: route.Meta(p.Message, p.Address.Destination)}, *report.Reply)
	}
	return report, verdict, false
}

// outOfTime is the cause of an attempt's end at max_runtime.
type outOfTime time.Duration

func (d outOfTime) Error() string {
	return fmt.Sprintf("timed out after %s (max_runtime)", setting.FormatDuration(time.Duration(d)))
}

func (outOfTime) Is(err error) bool { return errors.Is(context.DeadlineExceeded, err) }
