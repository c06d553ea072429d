package ops

import (
	"context"
	"fmt"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/message"
)

// auditedDeliveries bounds the entry of a repair, which may pick millions. It has the indexed values
// of that many of the first that were picked, and the IDs of as many that were changed.
const auditedDeliveries = 1000

// describeRepair says which deliveries a repair asks for, within which limits, and how it treats them.
func (p *parts) describeRepair(r Repair) string {
	var f flags
	if len(r.IDs) > 0 {
		f = append(f, describeDeliveries(r.IDs))
	}
	if !r.IsZero() {
		f = append(f, p.describeFilter(r.Filter))
	}
	if r.UpTo != 0 {
		f.value("up-to", fmt.Sprint(r.UpTo))
	}
	f.time("as-of", r.AsOf)
	f.value("to", r.To)
	f.value("to-destination", r.ToDestination)
	f.toggle("reprocess", r.Reprocess)
	f.toggle("now", r.Now)
	f.toggle("force", r.Force)
	f.toggle("start", r.Start)
	f.toggle("dry-run", r.DryRun)
	return f.String()
}

// begin stores the entry of a prepared job.
func (j *job) begin(ctx context.Context, act *auth.Act) error {
	var messages []message.ID
	if first := j.remaining; j.progress.Total > 0 {
		first.Limit = auditedDeliveries
		picked, err := j.store.Deliveries(ctx, first)
		if err != nil {
			return err
		}
		_, messages = idsOf(picked)
	}
	if err := j.tag(ctx, act, j.remaining.Index, messages...); err != nil {
		return err
	}
	return act.Begin()
}

// outcome sums up a job that has concluded.
func (j *job) outcome() auth.Outcome {
	switch p := &j.progress; {
	case p.Error != "":
		return auth.Failed
	case p.Changed == 0 && p.Refused > 0:
		return auth.Refused
	}
	return auth.Done
}

// describeResult says what a job has done.
func (j *job) describeResult() string {
	p, verb := &j.progress, "changed"
	if j.DryRun {
		verb = "would change"
	}
	result := fmt.Sprintf("%s %d of %d", verb, p.Changed, p.Total)
	if p.Refused > 0 {
		result += fmt.Sprintf(", refused %d", p.Refused)
	}
	if p.Dependents > 0 {
		result += fmt.Sprintf(", and %d that come after", p.Dependents)
	}
	if len(j.changed) > 0 {
		result += ": " + describeDeliveries(j.changed)
	}
	if len(j.changed) < p.Changed {
		result += fmt.Sprintf(", and more up to %d", j.remaining.After)
	}
	return result
}
