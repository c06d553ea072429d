package streamql

import (
	"slices"

	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
)

// This file has the way of an event into a query, up to the point at which state changes.

// take gives the query a batch of one of its inputs, or of one of its pattern's streams.
func (q *liveQuery) take(s *Stream, which int, key string, batch []state.Row) []refusal {
	x := q.instance(key)
	q.hasFaultStream = s.fault != nil && len(batch) == 1 && batch[0].Kind != state.Reset
	switch {
	case q.isDirect:
		x.takeDirectly(batch)
	case q.pattern != nil:
		x.match(which, batch)
	case s.window != nil, q.inputs[which].passesStraight(q.query):
		x.process(which, batch)
	default:
		x.admit(which, batch)
	}
	if q.only == nil {
		x.release()
	}
	refused := q.refused
	if q.hasFaultStream = false; refused != nil {
		q.refused = nil
	}
	return refused
}

func (x *instance) refuse(index int, err error) {
	x.refused = append(x.refused, refusal{index: index, err: x.blame(err)})
}

func (x *instance) takeDirectly(batch []state.Row) {
	for i := range batch {
		before, made := len(x.out), x.m.budget.made
		if err := x.selectDirectly(&batch[i]); err != nil {
			x.out, x.m.budget.made = slices.Delete(x.out, before, len(x.out)), made
			x.refuse(i, err)
		}
	}
	x.finish()
}

func (x *instance) selectDirectly(row *state.Row) (err error) {
	in := x.inputs[0]
	x.frame.In, x.frame.Time = row.Values, row.Time
	if passes, err := x.frame.Meets(in.leading); !passes {
		return err
	}
	if x.admitted, err = sift(x.admitted[:0], x.frame, in.before, row.Values); err != nil || !x.wants(state.Current) {
		return err
	}
	for _, e := range x.admitted {
		x.frame.In = e
		if out, err := x.project(); err != nil {
			return err
		} else if out != nil {
			x.place(nil, out)
		}
	}
	return nil
}

func (x *instance) match(stream int, batch []state.Row) {
	for i := range batch {
		if row := &batch[i]; row.Kind == state.Current {
			x.frame.Time = row.Time
			if err := x.matcher.Take(stream, row.Values); err != nil {
				x.refuse(i, err)
			}
		}
	}
}

func (x *instance) matched(e Event) {
	x.consume(e, &state.Row{Time: x.m.space.Now})
	x.finish()
}

// admit puts in the window, if there is one, the rows of a batch that pass the filters and the checks.
func (x *instance) admit(side int, batch []state.Row) {
	for i := range batch {
		before := len(x.arrivals)
		if err := x.admitRow(side, &batch[i]); err != nil {
			x.arrivals = slices.Delete(x.arrivals, before, len(x.arrivals))
			x.refuse(i, err)
		}
	}
	if len(x.arrivals) == 0 {
		return
	}
	if w := x.windows[side]; w != nil {
		w.Take(x.arrivals)
	} else {
		rows := x.batches[side]
		for i := range x.arrivals {
			rows = append(rows, x.arrivals[i].Row)
		}
		x.process(side, rows)
		x.batches[side] = state.Emptied(rows)
	}
	x.arrivals = state.Emptied(x.arrivals)
}

func (x *instance) admitRow(side int, row *state.Row) (err error) {
	in := x.inputs[side]
	x.frame.In, x.frame.Time = row.Values, row.Time
	if passes, err := x.frame.Meets(in.leading); !passes {
		return err
	}
	if x.admitted, err = sift(x.admitted[:0], x.frame, in.before, row.Values); err != nil {
		return err
	}
	for _, e := range x.admitted {
		a := state.Extend(&x.arrivals)
		a.Values, a.Time = e, row.Time
		if x.frame.In = e; in.window != nil {
			err = in.window.Admit(x.frame, a)
		}
		if err == nil && x.checksLate {
			err = x.check(side, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check tries what could fail for an event once that is in the window.
func (x *instance) check(side int, e Event) (err error) {
	if x.sifted, err = sift(x.sifted[:0], x.frame, x.inputs[side].after, e); err != nil {
		return err
	}
	for _, part := range x.sifted {
		if x.tree.Join != nil && x.inputs[side].fires {
			return x.findPartners(side, part)
		}
		x.frame.In = part
		for i := range x.checks {
			if _, err := x.checks[i].Eval(x.frame); err != nil {
				return err
			}
		}
	}
	return nil
}
