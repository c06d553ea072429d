package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

// An Erasure picks deliveries, by ID or by filter, whose messages are to be erased.
type Erasure struct {
	IDs []message.ID `json:"ids,omitempty"`
	Filter
	All  bool       `json:"all,omitempty" doc:"Pick every message of all your channels, in place of ids or filters."`
	UpTo message.ID `json:"up_to,omitempty" doc:"Pick no id above this. Give a dry run's, to act on no more than it showed."`

	DryRun bool `json:"dry_run,omitempty" doc:"Change nothing, and say what would be erased."`
	Cancel bool `json:"cancel,omitempty" doc:"Cancel the deliveries that are waiting or failed. Without this, one such delivery refuses the erasure."`
}

// Check rejects an erasure that does not pick in just one way. An empty one must never mean everything.
func (e Erasure) Check() error {
	switch byID, byFilter := len(e.IDs) > 0, !e.IsZero(); {
	case !byID && !byFilter && !e.All:
		return reject.Invalid.Errorf("say which messages to erase: by id, by filters such as --where, or every one with --all")
	case byID && byFilter, e.All && (byID || byFilter):
		return reject.Invalid.Errorf("give just one of ids, filters and --all")
	}
	return nil
}

// Erased says what an erasure has removed, or in a dry run, what it would.
type Erased struct {
	Messages   int        `json:"messages"`
	Derived    int        `json:"derived" doc:"How many of the messages were not picked, but made from those that were."`
	Deliveries int        `json:"deliveries"`
	Unfinished int        `json:"unfinished" doc:"How many of the deliveries were waiting or failed."`
	Channels   []string   `json:"channels"`
	UpTo       message.ID `json:"up_to" doc:"The highest id that was picked."`
	Examples   []Delivery `json:"examples,omitempty" doc:"In a dry run, the first of the deliveries."`
	Notes      []string   `json:"notes,omitempty" doc:"What the erasure cannot reach."`
}

const (
	pickedAtOnce = 1000
	// eraseRounds is how often an erasure tries the messages that an attempt in flight holds. Each round waits a moment for that.
	eraseRounds = 5
	// cancelledAtOnce is how many deliveries one cancel is given, since each of its queries lists them all.
	cancelledAtOnce = 10_000
	// wipePatience is how long an erasure waits for a backup or a verify to end.
	wipePatience = 30 * time.Second
)

// Erase removes the messages that e picks, with all their deliveries and all messages that were made from them.
// When it returns nil, their bytes are in no file of the data folder. An admin who is limited to channels
// is refused if any of that lies beyond them. If it is cut short, the same request finds the rest.
func (pr Privacy) Erase(ctx context.Context, e Erasure) (_ Erased, err error) {
	act := pr.act("erase", pr.describeErasure(e))
	defer act.End(&err)
	if err := pr.needWithin(auth.Admin); err != nil {
		return Erased{}, err
	}
	picked, upTo, err := pr.pick(ctx, e)
	if err != nil {
		return Erased{}, err
	}
	family, err := pr.store.Family(ctx, picked)
	if err != nil {
		return Erased{}, err
	}
	result := pr.viewErased(ctx, e, picked, family)
	result.UpTo = upTo
	if err := pr.beginErasure(ctx, act, e, family); err != nil {
		return Erased{}, err
	}
	switch {
	case e.DryRun:
		result.Examples, err = pr.examplesOf(ctx, family)
		return result, err
	case result.Unfinished > 0 && !e.Cancel:
		return Erased{}, result.RefuseUnfinished()
	}
	act.Outcome = auth.Failed // From here on, even a refusal comes after some messages may have gone.
	for round := 1; len(family) > 0; round++ {
		kept, err := pr.eraseOnce(ctx, act, family, e.Cancel)
		if err == nil {
			family, err = pr.store.Family(ctx, kept)
		}
		if err != nil {
			return Erased{}, fmt.Errorf("the erasure was cut short (%w); the same command does the rest", err)
		}
		if len(family) > 0 && (round == eraseRounds || !e.Cancel) {
			return Erased{}, refuseKept(family)
		}
	}
	if err = pr.wipe(ctx, "the messages are removed"); err == nil {
		act.Outcome = auth.Done
	}
	return result, err
}

// RefuseUnfinished returns the refusal of an erasure that has unfinished deliveries, and may not cancel them.
func (e Erased) RefuseUnfinished() error {
	return reject.Conflict.Errorf("nothing was erased, because the messages have %s, waiting or failed; let those finish, or give them up with --cancel",
		phrase.Count(e.Unfinished, "unfinished delivery"))
}

// refuseKept says how to erase the messages that were still in use. They may no longer match the filters, having been cancelled.
func refuseKept(family []store.Kin) error {
	var ids []string
	for _, kin := range family {
		if len(ids) < maxExamples {
			ids = append(ids, fmt.Sprint(kin.ID))
		}
	}
	return reject.Conflict.Errorf("%s could not be erased, because of deliveries that are being sent or are new; any others are erased. "+
		"Stop their queues, let those attempts end, and run: sluice erase %s --cancel", phrase.Count(len(family), "message"), strings.Join(ids, " "))
}

// pick returns the messages of the deliveries that e picks, in order, and the highest ID among those deliveries.
func (pr Privacy) pick(ctx context.Context, e Erasure) (messages []message.ID, upTo message.ID, err error) {
	if err := e.Check(); err != nil {
		return nil, 0, err
	}
	f, err := e.forStore()
	if err != nil {
		return nil, 0, err
	}
	if f.UpTo, f.Limit = e.UpTo, pickedAtOnce; len(e.IDs) > 0 {
		f = store.Filter{IDs: e.IDs, Limit: pickedAtOnce}
	}
	missing := slices.Clone(e.IDs)
	for {
		page, err := pr.finder.find(ctx, f)
		if err != nil {
			return nil, 0, err
		}
		for _, d := range page {
			messages, upTo = append(messages, d.MessageID), d.ID
			missing = slices.DeleteFunc(missing, func(id message.ID) bool { return id == d.ID })
		}
		if f.After = upTo; len(page) < pickedAtOnce {
			break
		}
	}
	if len(missing) > 0 { // The others may be mistyped too.
		return nil, 0, noDelivery(missing[0])
	} else if len(messages) == 0 {
		return nil, 0, pr.checkNames(f)
	}
	return slices.Compact(slices.Sorted(slices.Values(messages))), upTo, nil
}

// eraseOnce erases as much of a family as is finished, after cancelling its deliveries if it may. It returns the other messages.
func (pr Privacy) eraseOnce(ctx context.Context, act *auth.Act, family []store.Kin, mayCancel bool) (kept []message.ID, err error) {
	var unfinished []message.ID
	for _, kin := range family {
		unfinished = append(unfinished, kin.Unfinished...)
	}
	if slices.Sort(unfinished); mayCancel {
		for ids := range slices.Chunk(unfinished, cancelledAtOnce) {
			// A delivery that it refuses is being sent or has finished, and the store tells which.
			cancel := newJob(pr.asker, act, Cancel, Repair{IDs: ids})
			if err = cancel.prepare(ctx); err == nil {
				err = cancel.run(ctx, func(Progress) {})
			}
			if err != nil {
				return nil, err
			}
		}
	}
	// A message is younger than the one that it was made from, and must go first.
	for _, some := range slices.Backward(slices.Collect(slices.Chunk(family, chunkSize))) {
		step := &store.Erase{Channels: channelsOf(some)}
		for _, kin := range some {
			step.Messages = append(step.Messages, kin.ID)
		}
		if err = cmp.Or(ctx.Err(), pr.tagMore(ctx, act, step.Messages)); err == nil {
			err = pr.dispatcher.Erase(step)
		}
		if err != nil {
			return nil, err
		}
		kept = append(kept, step.Kept...)
	}
	return kept, nil
}

// wipe returns once no file of the data folder holds what was removed or replaced. done says what has happened even if it fails.
func (pr Privacy) wipe(ctx context.Context, done string) error {
	for giveUp := time.Now().Add(wipePatience); ; {
		err := pr.dispatcher.Wipe(ctx)
		if err == nil && pr.backups.Load() > 0 {
			err = errors.New("a backup that is being made has a copy there")
		}
		if err == nil {
			return nil
		}
		if time.Now().After(giveUp) {
			return reject.Unavailable.Errorf("%s, but the old bytes are still in the data folder: %v; run this again when that has ended", done, err)
		}
		select {
		case <-time.After(wipePatience / 200):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
