package deliver

import "github.com/sluice-engine/sluice/internal/message"

// A Tracer gives attempts their spans. It must not block.
type Tracer interface {
	// Attempting begins the span of an attempt at a delivery, and returns the metadata that names that
	// span. The span counts only if end is called, and only the first call of end counts.
	Attempting(*message.Parcel) (trace message.Meta, end func(*message.Attempt))
}

// beginSpans puts the attempt's span in the place of the message's own, in each parcel. So the
// receiver, the calls of scripts and any new message all go on from the attempt.
func (d *Deliverer) beginSpans(j *job, parcels []message.Parcel) {
	if d.Tracer == nil {
		return
	}
	for i := range parcels {
		p := &parcels[i]
		trace, end := d.Tracer.Attempting(p)
		p.Message.Meta, j.spanEnds = p.Message.Meta.Merged(trace), append(j.spanEnds, end)
	}
}

// endSpans ends the spans of the deliveries that have been sent. The rest of a batch has had no attempt.
func (j *job) endSpans(outcomes []outcome) {
	for i := range min(len(outcomes), len(j.spanEnds)) {
		j.spanEnds[i](&outcomes[i].Step.Attempt)
	}
}
