// Package table changes the tables of stream scripts. Each selected row changes a table wholly or not at all.
package table

import (
	"math"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/lang/streamql/expr"
	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
	"github.com/sluice-engine/sluice/internal/lang/streamql/syntax"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
	"github.com/sluice-engine/sluice/internal/message"
)

// A Table is a declared table.
type Table struct {
	*expr.Table
	Unique []int // the numbers of the indexes in which no two rows may have the same key
}

// AddIndex checks a CREATE INDEX. Only a unique one has an effect, since every lookup gets the index that it needs.
func (t *Table) AddIndex(file *syntax.File, index *syntax.Index) error {
	var columns []int
	for _, name := range index.Columns {
		i := t.Columns.Index(name.Text)
		if i < 0 {
			return file.Errorf(name.Position, "%v", expr.NoColumn(t.Names[0], t.Columns, name.Text))
		}
		columns = append(columns, i)
	}
	if index.Unique {
		t.Unique = append(t.Unique, t.Indexes.On(slices.Sorted(slices.Values(columns))))
	}
	return nil
}

// A Writer does to a table what a query says.
type Writer struct {
	table  *Table
	action syntax.Action
	where  *expr.Lookup
	set    []assignment
}

type assignment struct {
	column int
	value  expr.Expr
}

// NewWriter compiles a query's SET and ON. The scope's input is the selected columns. Its error is a [*syntax.Error].
func (t *Table) NewWriter(scope expr.Scope, q *syntax.Query) (w *Writer, err error) {
	w, scope.Other = &Writer{table: t, action: q.Action}, &t.Source
	if w.where, err = scope.Lookup(q.Where, &t.Indexes); err != nil || q.Action == syntax.Insert || q.Action == syntax.Delete {
		return w, err
	}
	set := q.Set
	for _, c := range t.Columns {
		same := &syntax.Column{Position: q.Into.Position, Name: c.Name}
		if _, _, err := scope.In.Find(same); q.Set == nil && err == nil {
			set = append(set, syntax.Assignment{Column: same, Value: same})
		}
	}
	if set == nil {
		return nil, scope.File.Errorf(q.Into.Position, "the query gives no column of %s, so it would change nothing; add SET, or rename with AS", q.Into.Text)
	}
	for _, a := range set {
		column, want, err := expr.Sources{t.Source}.Find(a.Column)
		if err != nil {
			return nil, scope.File.Errorf(a.Column.Position, "%v", err)
		}
		v, err := scope.Compile(a.Value)
		if err != nil {
			return nil, err
		}
		if widens := v.Type.IsNumber() && want.IsNumber() && v.Type < want; v.Type != want && v.Type != value.Null && want != value.Object && !widens {
			return nil, scope.File.Errorf(a.Column.Position, "the column %s of %s is of type %s, but the query gives %s; use convert(…, '%[3]s')", a.Column.Name, q.Into.Text, want, v.Type)
		}
		w.set = append(w.set, assignment{column, v})
	}
	return w, nil
}

// Write applies the selected row that is in the frame.
func (w *Writer) Write(f *expr.Frame) error {
	rows := f.Tables[w.table.Number]
	if w.action == syntax.Insert {
		return w.insert(rows, f.In)
	}
	var few [4]*state.Held
	found, err := w.where.Find(few[:0], f, rows, math.MaxInt)
	switch {
	case err != nil:
		return err
	case w.action == syntax.Delete:
		for _, h := range found {
			rows.Remove(h)
		}
		return nil
	case w.action == syntax.UpdateOrInsert && len(found) == 0:
		return w.insert(rows, f.In)
	}
	return w.update(f, rows, found)
}

func (w *Writer) insert(rows *state.Rows, values value.Event) error {
	err := w.table.clash(rows, values, nil)
	if err == nil {
		rows.Add(state.Row{Values: values}, 0, "")
	}
	return err
}

func (w *Writer) update(f *expr.Frame, rows *state.Rows, found []*state.Held) error {
	before := make([]value.Event, 0, 4)
	for _, h := range found {
		values, err := w.assign(f, h.Values)
		if err == nil {
			err = w.table.clash(rows, values, h)
		}
		if err != nil {
			for i, old := range before {
				rows.Replace(found[i], old)
			}
			return err
		}
		before = append(before, h.Values)
		rows.Replace(h, values)
	}
	return nil
}

// assign returns a row with the assignments made. Each sees those before it.
func (w *Writer) assign(f *expr.Frame, old value.Event) (value.Event, error) {
	values := slices.Clone(old)
	f.Other = values
	for _, a := range w.set {
		v, err := a.value.Eval(f)
		if err != nil {
			return nil, err
		}
		values[a.column] = v.Convert(w.table.Columns[a.column].Type)
	}
	return values, nil
}

// clash returns an error if a row other than self has one of the unique keys of some values.
func (t *Table) clash(rows *state.Rows, values value.Event, self *state.Held) error {
	for _, index := range t.Unique {
		var buffer [64]byte
		if link := rows.Find(index, t.Indexes.AppendKey(buffer[:0], index, values)); link == nil || link.Item == self {
			continue
		}
		var names []string
		for _, column := range t.Indexes[index] {
			names = append(names, t.Columns[column].Name)
		}
		return message.Problemf("the table %s has a row with the same %s already; use UPDATE OR INSERT to replace it", t.Names[0], strings.Join(names, " and "))
	}
	return nil
}
