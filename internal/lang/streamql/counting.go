package streamql

import (
	"slices"

	"github.com/sluice-engine/sluice/internal/lang/streamql/aggregate"
	"github.com/sluice-engine/sluice/internal/lang/streamql/expr"
	"github.com/sluice-engine/sluice/internal/lang/streamql/syntax"
)

// counting says how a query's aggregates follow its rows.
type counting struct {
	plan *aggregate.Plan // nil if the query neither aggregates nor groups
	mode aggregate.Mode
	// ledgered is set if what each row has added is stored. Otherwise it is worked out again when the row leaves.
	ledgered bool
	// whole is set if the rows come in finished batches, of which HAVING tests the last row of each group.
	whole bool
	// replays is set if the output is snapshots of a window, and oneRow if a snapshot has one row for each group.
	replays, oneRow bool
}

// countedExpressions returns the expressions that decide what a row adds to the aggregates.
func (q *query) countedExpressions() []syntax.Expr {
	list := slices.Concat(q.inputs[0].lateExpressions(), q.tree.GroupBy)
	for _, a := range q.aggregates {
		list = append(list, a.Tree)
	}
	return list
}

// planCounting settles how rows enter and leave the query's aggregates, and which of them it shows.
func (c *compiler) planCounting(q *query) {
	first := q.inputs[0]
	q.replays = q.tree.Rate != nil && q.tree.Rate.Pick == syntax.Snapshot && q.pattern == nil && slices.ContainsFunc(q.inputs, (*input).hasRows)
	q.oneRow = q.groupBy != nil && q.aggregates != nil || !slices.ContainsFunc(q.tree.Select, func(s syntax.Selection) bool { return !expr.HasAggregate(s.Expr) })
	switch {
	case q.aggregates == nil && q.groupBy == nil:
		return
	case q.pattern != nil:
	case q.tree.Join != nil:
		q.mode, q.ledgered = aggregate.Tumbling, true
		if slices.ContainsFunc(q.inputs, func(in *input) bool { return in.fires && in.mode() != aggregate.Tumbling }) {
			q.mode = aggregate.Sliding
		}
	default:
		named := first.stream.window
		q.mode, q.whole = first.mode(), first.window != nil && first.window.Whole || named != nil && named.spec.Whole
		varies := slices.ContainsFunc(q.countedExpressions(), func(e syntax.Expr) bool { return !c.env.Repeatable(e) })
		q.ledgered = q.mode != aggregate.Running && (varies || named != nil && q.partition != nil)
	}
	var specs []aggregate.Spec
	for _, a := range q.aggregates {
		specs = append(specs, a.Spec)
	}
	q.plan, q.ledgered = aggregate.NewPlan(specs, q.mode), q.ledgered && specs != nil
}
