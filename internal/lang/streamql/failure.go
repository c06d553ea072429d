package streamql

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/policy"
)

// A Failure is an event that a query could not process. Stream.OnError says what to do with it, and is never [policy.Stream].
//
// Most failures are found before the query has changed anything. It then has inserted nothing for the event, and the
// later readers of the stream have not seen it. A late failure comes when the query has taken the event in already,
// or is of a row that it has made. That row is then the event, on a hidden stream, and all else has gone on.
type Failure struct {
	Record
	Query   Query
	Problem message.Problem
}

// keyColumn is the last column of a hidden stream within a partition.
const keyColumn = "_key"

// A retry goes on with the one row of a failure.
type retry func(m *Machine, row []state.Row) error

// A refusal is the failure of one row of a batch.
type refusal struct {
	index int
	err   error
	late  bool // set if the reader has taken the row in
}

func withText(e Event, text string) Event { return append(slices.Clip(e), value.OfString(text)) }

func (q Query) blame(err error) message.Problem {
	return message.ProblemOf(fmt.Errorf("query %s on line %d: %w", q.Name, q.Line, err))
}

// reject reports the rows that a reader has refused, and returns those that go on to the next. Their
// failures follow so many earlier ones, and come before any that the reader's output has caused.
func (m *Machine) reject(r *reader, key string, batch []state.Row, refused []refusal, earlier int) []state.Row {
	sound := slices.Clone(batch)
	var faults []state.Row
	var failures []Failure
	for _, f := range refused {
		row, problem := batch[f.index], message.ProblemOf(f.err)
		switch {
		case r.stream.fault != nil:
			faults = append(faults, state.Row{Values: withText(row.Values, problem.Full()), Time: row.Time})
		case r.keyed != nil:
			failures = append(failures, Failure{Record{r.keyed, withText(row.Values, key)}, r.Query, problem})
		default:
			failures = append(failures, Failure{Record{r.stream, row.Values}, r.Query, problem})
		}
		if !f.late && !r.alone {
			sound[f.index].Values = nil
		}
	}
	m.result.Failures = slices.Insert(m.result.Failures, earlier, failures...)
	if faults != nil {
		m.enter(r.stream.fault, "", faults)
	}
	return slices.DeleteFunc(sound, func(row state.Row) bool { return row.Values == nil && row.Kind != state.Reset })
}

// failLate reports the failure of a row that the query has made or taken in, on one of its hidden streams. If the
// query is at work on a single event of a stream that has a fault stream, that event goes there instead.
func (x *instance) failLate(hidden *Stream, e Event, err error) {
	if x.hasFaultStream {
		x.refused = append(x.refused, refusal{err: x.blame(err), late: true})
		return
	}
	if e = slices.Clone(e); x.partition != nil {
		e = withText(e, x.home.Key)
	}
	x.m.result.Failures = append(x.m.result.Failures, Failure{Record{hidden, e}, x.Query, x.blame(err)})
}

// hide makes a stream that only holds one kind of a query's failures. To retry one is to call run.
func (c *compiler) hide(q *query, what string, columns value.Columns, run func(m *Machine, key string, row []state.Row) error) *Stream {
	s := &Stream{Name: q.Name + " " + what, Kind: Plain, Position: q.tree.Position, Columns: storable(columns)}
	if slices.ContainsFunc(q.inputs, func(in *input) bool { return in.stream.OnError == policy.Log }) {
		s.OnError = policy.Log
	}
	if q.partition != nil {
		name := keyColumn
		for s.Columns.Index(name) >= 0 {
			name = "_" + name
		}
		s.Columns = append(s.Columns, value.Column{Name: name, Type: value.String})
	}
	s.onRetry(q.Name, func(m *Machine, row []state.Row) error {
		key, e := "", row[0].Values
		if q.partition != nil {
			key, row[0].Values = e[len(e)-1].String(), e[:len(e)-1]
			m.noteKey(q.partition, key)
		}
		return run(m, key, row)
	})
	c.byName[s.Name], c.drafts[s] = s, &draft{}
	_ = c.compileMappers(s) // Only options can be wrong, and it has none.
	return s
}

// hideLate is [compiler.hide] for the late failures of one stage of a query.
func (c *compiler) hideLate(q *query, what string, columns value.Columns, run func(x *instance, row *state.Row) error) *Stream {
	return c.hide(q, what, columns, func(m *Machine, key string, row []state.Row) error {
		x := m.queries[q.number].instance(key)
		defer x.release()
		return run(x, &row[0])
	})
}

func (s *Stream) onRetry(name string, r retry) {
	if s.retries == nil {
		s.retries = map[string]retry{}
	}
	s.retries[name] = r
}

var errNotCounted = message.Problemf("the aggregates have moved on without this row, so it cannot be tried again; cancel it, and send a mended event if it should count")

// storable returns columns with a type for those that are always null.
func storable(columns value.Columns) value.Columns {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Type = cmp.Or(columns[i].Type, value.Object)
	}
	return columns
}
