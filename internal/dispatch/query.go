package dispatch

import (
	"context"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

// A query passes the scheduler by. The node that accepted it makes its one
// attempt, with no lease, since the store gives no node a ticket for it.

// recordTime is how long a reply is held back so that it is on record first.
const recordTime = time.Second

// TakesQueries reports whether a destination's queue is running. Queries are
// not in it, but whoever stopped it wants the receiver left alone.
func (e Entrance) TakesQueries(destination string) bool {
	dest, ok := e.d.routes.Load().Destination(message.Address{Channel: e.channel.Name, Destination: destination})
	return ok && e.d.Queue(dest.Queue).Status == message.Running
}

// Ask makes the one attempt at a query that has just been stored, and returns
// the reply or a [connector.NoReplyError]. When ctx ends, the attempt has
// [drainTime] left.
func (e Entrance) Ask(ctx context.Context, p message.Parcel) (message.Reply, error) {
	d := e.d
	p.PossibleDuplicate = false
	d.mu.Lock()
	dest, now := d.destination(p.Address), time.Now()
	j, rules := &job{destination: dest, plan: dest.plan, sender: dest.sender, start: dest.Begin(now)}, dest.Rules
	late := func() bool { return rules.MaxRuntime != 0 && time.Since(p.Created) >= rules.MaxRuntime }
	if j.sender == nil || d.stopping {
		d.mu.Unlock()
		d.withhold(p.Delivery, "its destination was being removed or shut down")
		return message.Reply{}, connector.ErrNotAsked
	}
	j.sender.users.Add(1)
	d.mu.Unlock()
	defer j.sender.users.Done()
	if late() {
		d.withhold(p.Delivery, "storing it took longer than max_runtime")
		return message.Reply{}, connector.ErrReplyLate
	}

	attempt, release := d.outlasting(ctx)
	defer release()
	judgement, crashed := d.send(attempt, j, &p, &rules)

	d.mu.Lock()
	if now = time.Now(); crashed {
		dest.channel.Crashed("destination "+dest.Name, now)
	}
	decision := dest.Queried(p.Delivery, j.start, judgement, now)
	d.logAttempt(dest, decision)
	d.refresh(dest.channel, now)
	pending := d.takeOutbox()
	d.mu.Unlock()
	d.record(func() {
		d.settle(0, &store.Settle{Delivery: decision.Delivery, Attempt: message.Attempt{
			Number: 1, Started: j.start.At, Duration: now.Sub(j.start.At), Report: judgement.Report,
		}}, nil, pending)
	})

	switch {
	case judgement.Reply != nil:
		return *judgement.Reply, nil
	case late():
		return message.Reply{}, connector.ErrReplyLate
	}
	return message.Reply{}, connector.ErrNoReply
}

// outlasting returns a context for an attempt that ends [drainTime] after ctx does.
func (d *Dispatcher) outlasting(ctx context.Context) (_ context.Context, release func()) {
	attempt, cancel := context.WithCancelCause(d.work)
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(drainTime):
			cancel(message.Problemf("cut off because its source was stopping"))
		case <-attempt.Done():
		}
	})
	return attempt, func() {
		stop()
		cancel(nil)
	}
}

// withhold records why a query was not sent.
func (d *Dispatcher) withhold(query message.Delivery, why string) {
	query.Problem, query.Updated = message.Problemf("the query was not sent, because %s", why), time.Now()
	d.logFailure(&query)
	d.record(func() {
		d.persist("store the outcome of a query", func() error { return d.writer.Do(&store.Revise{Delivery: query}) })
	})
}

// record runs write, which goes on by itself if the store is away: a sender
// should not lose its reply over that. Sources stop before the dispatcher does,
// so Run is not yet waiting for its attempts.
func (d *Dispatcher) record(write func()) {
	done := make(chan struct{})
	d.attempts.Go(func() {
		defer close(done)
		write()
	})
	select {
	case <-done:
	case <-time.After(recordTime):
	}
}

// EarlierReply returns the stored reply to the query that a message was.
func (e Entrance) EarlierReply(ctx context.Context, id message.ID, destination string) (message.Reply, error) {
	found, err := e.d.store.Deliveries(ctx, store.Filter{MessageID: id, Channel: e.channel.Name, Destination: destination})
	if err != nil {
		return message.Reply{}, err
	}
	for _, query := range found {
		history, err := e.d.store.History(ctx, query.ID)
		if err != nil {
			return message.Reply{}, err
		}
		for _, a := range history.Attempts {
			if a.Reply != nil && len(a.Reply.Payload.Bytes) < store.ReplyBytes { // or it has been cut short
				return *a.Reply, nil
			}
		}
	}
	return message.Reply{}, connector.ErrReplyGone
}
