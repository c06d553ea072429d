package streamql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/lang/streamql/aggregate"
	"github.com/sluice-engine/sluice/internal/lang/streamql/expr"
	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
	"github.com/sluice-engine/sluice/internal/lang/streamql/syntax"
	"github.com/sluice-engine/sluice/internal/lang/streamql/table"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
	"github.com/sluice-engine/sluice/internal/lang/streamql/window"
)

// This file has the tables and named windows, whose rows several queries share.

func (c *compiler) declareTable(s *Stream, d *draft) error {
	for _, o := range d.tree.Options {
		if o.Key == "type" && !strings.EqualFold(o.Value, "database") {
			return c.Errorf(o.ValuePos, "Sluice keeps every table in its own store; drop the type, and feed the table from a source")
		}
	}
	s.table = &table.Table{Table: &expr.Table{Source: expr.Source{Names: []string{s.Name}, Columns: s.Columns}, Number: len(c.tables)}}
	c.tables, c.env.Tables[s.Name], c.drafts[s] = append(c.tables, s), s.table.Table, d
	return nil
}

type liveTable struct {
	home    state.Shelf
	columns value.Columns
	rows    state.Rows
}

func (m *Machine) newTable(number int, part *state.Part) *liveTable {
	declared := m.app.tables[number].table
	t := &liveTable{home: state.Shelf{Part: part}, columns: declared.Columns}
	t.rows.Init(&t.home, declared.Indexes)
	m.frame.Tables[number] = &t.rows
	return t
}

func (t *liveTable) shelf(string) *state.Shelf { return &t.home }
func (t *liveTable) resume()                   {}
func (t *liveTable) clear()                    { t.home.Clear() }

// A namedWindow stands between the queries that insert into its stream and those that read it.
type namedWindow struct {
	number  int
	spec    *window.Spec
	events  syntax.Events
	meaning string
	indexes state.Indexes
	inlet   []*reader // the window itself, as the one reader of what is inserted
}

func (c *compiler) declareWindow(s *Stream, tree *syntax.Definition) error {
	if len(s.Options) > 0 {
		return c.Errorf(s.Options[0].KeyPos, "a window takes no options; drop WITH")
	}
	spec, err := window.Compile(c.scopeOf(expr.Source{Names: []string{s.Name}, Columns: s.Columns}), tree.Window)
	w := &namedWindow{number: len(c.windows), spec: spec, events: tree.Events, meaning: tree.Meaning}
	w.inlet = []*reader{{Query: Query{"window " + s.Name, s.Position.Line}, stream: s, take: func(m *Machine, _ string, batch []state.Row) []refusal {
		return m.windows[w.number].take(batch)
	}}}
	s.onRetry(w.inlet[0].Name, func(m *Machine, row []state.Row) error {
		m.enter(s, "", row)
		return nil
	})
	s.window, c.windows = w, append(c.windows, s)
	return err
}

type liveWindow struct {
	window.Window
	m        *Machine
	stream   *Stream
	home     state.Shelf
	arrivals []window.Arrival
	batch    []state.Row
}

func (m *Machine) newWindow(number int, part *state.Part) *liveWindow {
	s := m.app.windows[number]
	w := &liveWindow{m: m, stream: s, home: state.Shelf{Part: part}}
	w.Window = s.window.spec.New(window.Place{Shelf: &w.home, Indexes: s.window.indexes, Batch: &w.batch, Emit: w.emit})
	m.windows[number] = w
	return w
}

func (w *liveWindow) take(batch []state.Row) (refused []refusal) {
	for i, row := range batch {
		a := window.Arrival{Row: row}
		w.m.frame.In, w.m.frame.Time = row.Values, row.Time
		if err := w.stream.window.spec.Admit(&w.m.frame, &a); err != nil {
			refused = append(refused, refusal{index: i, err: fmt.Errorf("window %s on line %d: %w", w.stream.Name, w.stream.Position.Line, err)})
		} else {
			w.arrivals = append(w.arrivals, a)
		}
	}
	if len(w.arrivals) > 0 {
		w.Take(w.arrivals)
		w.arrivals = state.Emptied(w.arrivals)
	}
	return refused
}

func (w *liveWindow) emit(batch []state.Row) {
	if events := w.stream.window.events; events != syntax.AllEvents {
		batch = slices.DeleteFunc(batch, func(row state.Row) bool { return !includes(events, row.Kind) })
	}
	w.m.offer(w.stream.readers, "", batch)
}

func (w *liveWindow) shelf(string) *state.Shelf { return &w.home }

func (w *liveWindow) resume() { w.Resume() }

// clear also clears the queries whose aggregates wait for the window's rows to leave.
func (w *liveWindow) clear() {
	w.home.Clear()
	for _, q := range w.m.queries {
		if q.aggregates != nil && q.mode != aggregate.Running && slices.ContainsFunc(q.inputs, func(in *input) bool { return in.stream == w.stream }) {
			q.clear()
		}
	}
}
