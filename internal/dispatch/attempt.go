package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-engine/sluice/internal/budget"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/route"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/script"
	"github.com/sluice-engine/sluice/internal/setting"
	"github.com/sluice-engine/sluice/internal/store"
)

// attempt makes one attempt and stores its outcome.
func (d *Dispatcher) attempt(j *job) ending {
	if !d.persist("store the start of an attempt", func() error { return d.writer.Claim(&j.claim) }) {
		return abandoned
	}
	if !j.claim.Granted {
		return overruled
	}
	share := d.budget.Share()
	defer share.Release()
	p, ok := d.parcel(j)
	if size := p.Size(); ok && !share.TryGrow(size) {
		p, j.recent = message.Parcel{}, recentDelivery{} // it waits empty-handed
		if share.Await(d.work, size) != nil || !d.stillDue(j) {
			return overruled
		}
		p, ok = d.parcel(j)
	}
	if !ok {
		return abandoned
	}
	if p.Size() > budget.Small && !d.stillDue(j) {
		return overruled
	}
	dest := j.destination
	d.mu.Lock()
	term, rules := d.member.term(), dest.Rules
	held := term != nil && dest.lease == j.claim.Lease
	d.mu.Unlock()
	if !held {
		return overruled
	}
	if j.damage != nil {
		return d.setAside(j, p.Delivery)
	}

	judgement, crashed := d.send(term, j, &p, &rules)
	report := judgement.Report

	d.mu.Lock()
	if dest.lease != j.claim.Lease {
		d.mu.Unlock()
		return d.tooLate(&p.Delivery)
	}
	now := time.Now()
	if crashed {
		dest.channel.Crashed("destination "+dest.Name, now)
	}
	var decision policy.Decision
	// A node that wakes from a freeze finds its attempts timed out, and must not blame the receiver.
	if lapsed := term.Err() != nil || d.member.term() == nil; lapsed && report.Reply == nil && report.Outcome == message.SendError {
		decision = dest.Interrupted(p.Delivery, report, now)
	} else {
		decision = dest.Attempted(p.Delivery, j.start, judgement, now)
	}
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

	d.meter.Attempted(schedule.Lane{Address: p.Address, Queue: p.Queue}, decision.Outcome, now.Sub(j.start.At), now.Sub(p.Created))
	judgement.Outcome = decision.Outcome
	settle := &store.Settle{Delivery: decision.Delivery, Due: decision.Due, Attempt: message.Attempt{
		Number: decision.Delivery.Attempts, Started: j.start.At, Duration: now.Sub(j.start.At), Report: judgement.Report,
	}}
	return d.settle(j.claim.Lease, settle, next, pending)
}

// stillDue starts a job's clock anew after the wait for a large payload, unless
// meanwhile its queue has been stopped, or its receiver found to be down.
func (d *Dispatcher) stillDue(j *job) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if obstacle, _ := d.scheduler.Obstacle(j.claim.Lane, now); d.stopping || obstacle == schedule.Shut || obstacle == schedule.Resting {
		return false
	}
	j.start = j.destination.Begin(now)
	return true
}

func (d *Dispatcher) parcel(j *job) (p message.Parcel, ok bool) {
	if ok = j.recent.message != nil && j.claim.Revision == 0; ok {
		p = j.recent.message.Parcel(j.recent.index)
	} else {
		ok = d.persist("read a delivery", func() (err error) {
			if p, err = d.store.Parcel(d.work, j.claim.ID); unreadable(&p, err) {
				j.damage, err = err, nil
			}
			return err
		})
	}
	if j.claim.Recorded {
		p.Begun = j.claim.Begun // and not because of this very claim
	}
	p.PossibleDuplicate = p.PossibleDuplicate || p.Begun && j.sender != nil
	return p, ok
}

// send gives a parcel to its destination, and judges the reply.
func (d *Dispatcher) send(ctx context.Context, j *job, p *message.Parcel, rules *policy.Rules) (judgement policy.Judgement, crashed bool) {
	unanswered := func(cause string) policy.Judgement {
		return policy.Judgement{Report: message.Report{Outcome: message.SendError, Problem: message.Problem{Cause: cause}, Unanswered: true}}
	}
	switch {
	case p.Begun && j.claim.Durable:
		return unanswered("Sluice stopped while it waited for the answer"), false
	case j.sender == nil: // the hand-over is part of storing this outcome
		return policy.Judgement{Report: message.Report{Outcome: message.Success}}, false
	}
	defer func() {
		if v := recover(); v != nil {
			logPanic(d.log, p.Address.Channel, v)
			judgement, crashed = unanswered("an internal error cut the attempt short"), true
		}
	}()

	if limit := rules.MaxRuntime; limit != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, outOfTime(limit))
		defer cancel()
	}
	report := j.sender.Send(ctx, connector.Request{ID: p.ID, Address: p.Address, Key: p.Key, Payload: p.Payload, Values: j.plan.Values(p), Query: p.Query})
	var verdict script.Verdict
	if j.plan.Ack != nil && report.Reply != nil {
		verdict = j.plan.Ack.Run(script.Input{Payload: p.Payload, Meta: route.Meta(p.Message, p.Address.Destination)}, *report.Reply)
	}
	return rules.Judge(report, verdict), false
}

// outOfTime is the cause of an attempt's end at max_runtime.
type outOfTime time.Duration

func (d outOfTime) Error() string {
	return fmt.Sprintf("timed out after %s (max_runtime)", setting.FormatDuration(time.Duration(d)))
}

func (outOfTime) Is(err error) bool { return err == context.DeadlineExceeded }
