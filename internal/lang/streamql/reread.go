package streamql

import (
	"slices"

	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
)

// This file has the readings of rows that a query has had before: after a restore, for a snapshot, and in a retry.

// rowsOf returns the rows that an input has now.
func (x *instance) rowsOf(side int) *state.Rows {
	switch s := x.inputs[side].stream; {
	case s.table != nil:
		return x.frame.Tables[s.table.Number]
	case s.window != nil:
		return x.m.windows[s.window.number].Rows()
	case x.windows[side] != nil:
		return x.windows[side].Rows()
	}
	return &x.noRows
}

// recount rebuilds the aggregates from the rows of the window. A row that fails did so when it came too.
func (x *instance) recount() {
	var err error
	for h := range x.rowsOf(0).All() {
		if x.sifted, err = sift(x.sifted[:0], x.frame, x.inputs[0].after, h.Values); err != nil {
			continue
		}
		for _, x.frame.In = range x.sifted {
			if g, err := x.visit(); err == nil {
				x.groups.Add(g, h.ID, x.args)
			}
		}
	}
	x.leaveGroups()
}

func (x *instance) replayedSide() int { return slices.IndexFunc(x.inputs, (*input).hasRows) }

// replay makes a snapshot of the window, and reports whether that has any rows.
func (x *instance) replay() bool {
	side := x.replayedSide()
	rows := x.rowsOf(side)
	x.rereading = true
	for h := range rows.All() {
		row := h.Row()
		x.frame.Allowance--
		x.processRow(side, &row)
	}
	x.finish()
	x.rereading = false
	return rows.Len() > 0
}

// retryInput goes on with a row that failed after the window of an input.
func (x *instance) retryInput(side int, row *state.Row) error {
	if x.aggregates != nil {
		return errNotCounted
	}
	x.rereading = true
	x.processRow(side, row)
	x.finish()
	x.rereading = false
	return nil
}

// retryRow goes on with a row that failed in SELECT or HAVING. The aggregates that it had then follow its columns.
func (x *instance) retryRow(row *state.Row) error {
	columns := len(row.Values) - len(x.aggregates)
	x.frame.In, x.frame.Aggregates, x.frame.Time = row.Values[:columns], row.Values[columns:], row.Time
	x.rereading = true
	x.selectRow(nil)
	x.finish()
	x.rereading = false
	return nil
}
