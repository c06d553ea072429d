package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/dispatch"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/store"
)

const (
	// trialSize is how many deliveries a bulk retry sends before the rest.
	trialSize = 10
	// trialTime bounds the wait for their first attempts.
	trialTime = 2 * time.Minute
)

// awaitTrial waits for the first attempts at the deliveries just retried. It
// returns nil once one is delivered, or if none of them can be tried now, and an
// error if all that could be tried went wrong.
func (e *Engine) awaitTrial(ctx context.Context, trial []change) error {
	attempts := map[message.ID]int{}
	var filter store.Filter
	for _, c := range trial {
		if c.after.Address.Destination != "" {
			attempts[c.after.ID], filter.IDs = c.after.Attempts, append(filter.IDs, c.after.ID)
		}
	}
	deadline := time.After(trialTime)
	for len(filter.IDs) > 0 {
		settled := e.dispatcher.Settled()
		snapshot := e.dispatcher.Snapshot()
		deliveries, err := e.store.Deliveries(ctx, filter)
		if err != nil {
			return err
		}
		var wrong, untried []message.Delivery
		for _, d := range deliveries {
			switch {
			case d.State == message.Delivered:
				return nil
			case d.State == message.Failed, d.Attempts > attempts[d.ID]:
				wrong = append(wrong, d)
			case d.State.Waiting():
				untried = append(untried, d)
			}
		}
		if !slices.ContainsFunc(untried, func(d message.Delivery) bool { return e.hasProspect(ctx, &snapshot, d, len(wrong) > 0) }) {
			if len(wrong) == 0 {
				return nil
			}
			return fmt.Errorf("%s went wrong and none got through; delivery %d: %s", phrase.Count(len(wrong), "first attempt"), wrong[0].ID, wrong[0].Problem.Full())
		}
		select {
		case <-settled:
		case <-time.After(time.Second): // a queue or a channel may have been stopped
		case <-deadline:
			return fmt.Errorf("none got through within %s; see sluice show %d", phrase.Span(trialTime), untried[0].ID)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// hasProspect reports whether an untried delivery is worth waiting for. Once
// others have gone wrong, it is not if it waits on them or on a receiver that is down.
func (e *Engine) hasProspect(ctx context.Context, snapshot *dispatch.Snapshot, d message.Delivery, othersWrong bool) bool {
	channel, _ := snapshot.Channel(d.Address.Channel)
	dest, planned := snapshot.Destination(d.Address)
	if next, ok := snapshot.Channel(dest.HandTo); ok && next.Gate != connector.Open {
		return false
	}
	if d.State == message.Suspended || channel.Status != message.Running || !planned {
		return false
	}
	head, err := e.store.Head(ctx, d.Queue, d.Line)
	behind := err == nil && head.ID != d.ID
	if behind && head.State == message.Failed {
		return false
	}
	return !othersWrong || !(behind && head.Tries > 0 || dest.Probing || time.Until(dest.State.RetryAfter) > 0)
}
