package js

import (
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

// Run is short for a task that has only the filter.
func (f *Filter) Run(in Input) (bool, error) {
	o := Task{Filter: f, Document: payload.Open(in.Payload), Meta: in.Meta}.Run()
	if o.Ending != Returned {
		return false, o.Problem
	}
	return o.Wanted, nil
}

// Run is short for a task that has only the transform.
func (t *Transform) Run(in Input) (out message.Payload, changed bool, err error) {
	switch o := (Task{Transform: t, Document: payload.Open(in.Payload), Meta: in.Meta}).Run(); {
	case o.Ending != Returned:
		return message.Payload{}, false, o.Problem
	case o.Payload != nil:
		return *o.Payload, true, nil
	}
	return in.Payload, false, nil
}

// IsComparison reports whether the engine may answer for the filter without a runner.
func (f *Filter) IsComparison() bool { return f.script.comparison != nil }
