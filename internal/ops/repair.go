package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// A Verb is what a repair does.
type Verb string

// The verbs.
const (
	Retry  Verb = "retry"
	Cancel Verb = "cancel"
	Move   Verb = "move"
	Replay Verb = "replay"
)

// A Repair picks deliveries by ID or by query, and says how to treat them.
type Repair struct {
	IDs []message.ID `json:"ids,omitempty"`
	Query
	UpTo message.ID `json:"up_to,omitempty" doc:"No id above this. Give a dry run's, to act on no more than it showed."`

	DryRun        bool   `json:"dry_run,omitempty" doc:"Change nothing, and say what would be done."`
	Start         bool   `json:"start,omitempty" doc:"Afterwards, start the queues that the deliveries were in."`
	Reprocess     bool   `json:"reprocess,omitempty" doc:"Run today's filter and transform on the original."`
	Now           bool   `json:"now,omitempty" doc:"For retry: also end the wait of waiting deliveries."`
	Force         bool   `json:"force,omitempty" doc:"For retry: do not try a few first."`
	To            string `json:"to,omitempty" doc:"For move: a queue."`
	ToDestination string `json:"to_destination,omitempty" doc:"For move: CHANNEL/DESTINATION."`
}

// Progress is how far a repair has got. Each report repeats the counts.
type Progress struct {
	Total    int        `json:"total" doc:"The deliveries that were picked."`
	UpTo     message.ID `json:"up_to" doc:"The highest id among them."`
	Changed  int        `json:"changed"`
	Refused  int        `json:"refused"`
	Finished bool       `json:"finished"`

	// These are in the last report only.
	Examples []Delivery `json:"examples,omitempty" doc:"The first that were changed, as they were before."`
	Refusals []Refusal  `json:"refusals,omitempty" doc:"The first that were refused."`
	Notes    []string   `json:"notes,omitempty"`
	Error    string     `json:"error,omitempty" doc:"Why it stopped early, or did not do all that was asked."`
}

// A Refusal is a delivery that an action did not fit.
type Refusal struct {
	ID     message.ID `json:"id"`
	Reason string     `json:"reason"`
}

const (
	chunkSize   = 200 // deliveries in one transaction
	maxExamples = 20
)

// A job is a repair in progress.
type job struct {
	*Engine
	Repair
	verb     Verb
	act      action
	filter   store.Filter
	progress Progress

	queues                 map[string]bool        // that the changed deliveries were in
	lanes                  map[schedule.Lane]bool // whose order has been noted
	refiltered, unscripted int
}

// Repair retries, cancels, moves or replays deliveries in order of ID, and
// calls report as it goes. Each delivery changes in one atomic step, so a repair
// that is cut short by ctx has lost nothing and can be run again. An error means
// that it did not begin.
func (e *Engine) Repair(ctx context.Context, verb Verb, r Repair, report func(Progress)) (Progress, error) {
	j := &job{Engine: e, Repair: r, verb: verb, queues: map[string]bool{}, lanes: map[schedule.Lane]bool{}}
	if err := j.prepare(ctx); err != nil {
		return Progress{}, err
	}
	err := j.run(ctx, report)
	if err == nil && r.Start && !r.DryRun {
		err = j.startQueues(ctx)
	}
	if err != nil {
		j.progress.Error = err.Error()
	}
	j.conclude()
	return j.progress, nil
}

func (j *job) prepare(ctx context.Context) (err error) {
	fits := []message.State{message.Queued, message.Suspended, message.Failed}
	switch j.verb {
	case Retry:
		if j.act = j.retry; !j.Reprocess && !j.Now {
			fits = []message.State{message.Failed}
		}
	case Cancel:
		j.act = j.cancel
	case Move:
		j.act, err = j.move, j.checkTarget()
	case Replay:
		j.act, fits = j.replay, []message.State{message.Delivered}
	}
	if err != nil {
		return err
	}

	if len(j.IDs) > 0 {
		if !j.Query.IsZero() {
			return refuse(Invalid, "give ids or filters, not both")
		}
		j.IDs = slices.Compact(slices.Sorted(slices.Values(j.IDs)))
		j.filter = store.Filter{IDs: j.IDs}
		j.progress.Total, j.progress.UpTo = len(j.IDs), j.IDs[len(j.IDs)-1]
		return j.checkIDs(ctx)
	}
	if j.Query.IsZero() {
		return refuse(Invalid, "say which deliveries to %s: ids, a cause, or filters such as the state %s", j.verb, fits[len(fits)-1])
	}
	if j.filter, err = j.Query.filter(); err != nil {
		return err
	}
	for _, state := range j.States {
		if !slices.Contains(fits, state) && (j.verb != Retry || !j.Reprocess || state != message.Filtered) {
			return refuse(Conflict, "cannot %s deliveries that are %s, only those that are %s", j.verb, state, phrase.Or(names(fits)))
		}
	}
	if len(j.States) == 0 {
		j.filter.States = fits
	}
	// A replay stands for the same message as the delivery that it repeats.
	j.filter.UpTo, j.filter.NoReplays = j.UpTo, j.verb == Replay
	if j.progress.Total, j.progress.UpTo, err = j.store.Count(ctx, j.filter); err == nil && j.progress.Total == 0 {
		err = j.checkNames(j.filter)
	}
	j.filter.UpTo = j.progress.UpTo // what arrives or fails from now on is not part of it
	return err
}

func names(states []message.State) []string {
	words := make([]string, len(states))
	for i, s := range states {
		words[i] = string(s)
	}
	return words
}

// checkIDs refuses the whole repair if an ID is mistyped, as its neighbours may be too.
func (j *job) checkIDs(ctx context.Context) error {
	missing := j.IDs
	for d, err := range store.All(ctx, j.store, j.filter) {
		if err != nil || d.ID != missing[0] {
			return cmp.Or(err, noDelivery(missing[0]))
		}
		missing = missing[1:]
	}
	if len(missing) > 0 {
		return noDelivery(missing[0])
	}
	return nil
}

func (j *job) checkTarget() (err error) {
	if j.To == "" && j.ToDestination == "" {
		return refuse(Invalid, "say where to move them: to a queue, or to a destination")
	}
	if j.To != "" {
		_, err = j.queue(j.To)
	}
	if err == nil && j.ToDestination != "" {
		_, _, err = FindDestination(j.node.Config(), j.ToDestination)
	}
	return err
}

func (j *job) run(ctx context.Context, report func(Progress)) error {
	trial := j.verb == Retry && !j.Force && !j.DryRun && j.progress.Total > trialSize
	for p := &j.progress; p.Total > 0; trial = false {
		if j.filter.Limit = chunkSize; trial {
			j.filter.Limit = trialSize
		}
		chunk, err := j.store.Deliveries(ctx, j.filter)
		if err != nil || len(chunk) == 0 {
			return err
		}
		j.filter.After = chunk[len(chunk)-1].ID
		changes, err := j.change(ctx, chunk)
		if err != nil {
			return err
		}
		if j.filter.After < p.UpTo {
			report(Progress{Total: p.Total, UpTo: p.UpTo, Changed: p.Changed, Refused: p.Refused})
		}
		if trial {
			if err := j.awaitTrial(ctx, changes); err != nil {
				return fmt.Errorf("stopped after %d of %d: %w\nThe rest were not touched. Mend the cause and run this again, or use --force", p.Changed, p.Total, err)
			}
		}
	}
	return nil
}

// change acts on one chunk.
func (j *job) change(ctx context.Context, chunk []message.Delivery) ([]change, error) {
	ids := make([]message.ID, len(chunk))
	for i, d := range chunk {
		ids[i] = d.ID
		if err := j.noteOrder(ctx, d); err != nil {
			return nil, err
		}
	}
	result, err := j.amend(ctx, ids, j.DryRun, j.act)
	p := &j.progress
	p.Changed, p.Refused = p.Changed+len(result.changes), p.Refused+len(result.refusals)
	p.Refusals = append(p.Refusals, result.refusals[:min(len(result.refusals), maxExamples-len(p.Refusals))]...)
	for _, c := range result.changes {
		if len(p.Examples) < maxExamples {
			p.Examples = append(p.Examples, viewDelivery(c.before))
		}
		if c.before.Queue != "" {
			j.queues[c.before.Queue] = true
		}
		switch c.after.State {
		case message.Filtered:
			if c.after.Address.Destination != "" {
				j.refiltered++
			}
		case message.Failed:
			if j.unscripted++; j.unscripted == 1 {
				p.Notes = append(p.Notes, fmt.Sprintf("Delivery %d failed again: %s", c.before.ID, c.after.Problem.Full()))
			}
		}
	}
	return result.changes, err
}

// noteOrder tells how many later deliveries have overtaken the first failed one of each lane.
func (j *job) noteOrder(ctx context.Context, d message.Delivery) error {
	lane := schedule.Lane{Address: d.Address, Queue: d.Queue}
	if j.verb == Cancel || d.State != message.Failed || d.Queue == "" || j.lanes[lane] {
		return nil
	}
	j.lanes[lane] = true
	later, _, err := j.store.Count(ctx, store.Filter{
		States: []message.State{message.Delivered}, After: d.ID, Line: &d.Line,
		Channel: d.Address.Channel, Destination: d.Address.Destination, Queue: d.Queue,
	})
	if later > 0 {
		j.progress.Notes = append(j.progress.Notes, fmt.Sprintf("%s to %s had already gone, so delivery %d arrives out of order.", phrase.Count(later, "later delivery"), d.Address, d.ID))
	}
	return err
}

func (j *job) startQueues(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(j.queues)) {
		if j.dispatcher.Queue(name).Status == message.Running {
			continue
		}
		if _, err := j.StartQueue(ctx, name); err != nil {
			return err
		}
		j.progress.Notes = append(j.progress.Notes, fmt.Sprintf("Queue %s is running.", name))
	}
	return nil
}

func (j *job) conclude() {
	p := &j.progress
	p.Finished = true
	if j.refiltered > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("The filter does not want %d of them, so nothing is sent for those.", j.refiltered))
	}
	if j.unscripted > 0 && p.Error == "" {
		p.Error = fmt.Sprintf("a script failed again for %s", phrase.Count(j.unscripted, "delivery"))
	}
	for _, name := range slices.Sorted(maps.Keys(j.queues)) {
		if q := j.dispatcher.Queue(name); q.Status != message.Running && !j.Start && !j.DryRun {
			p.Notes = append(p.Notes, fmt.Sprintf("Queue %s is %s; run: sluice queue start %s", name, q.Status, phrase.Argument(name)))
		}
	}
}
