package expr

import (
	"fmt"
	"slices"

	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/lang/streamql/syntax"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// An Input says which column of [Frame.In] a name means.
type Input interface {
	// Find returns the column's place and type. Its error says what is wrong and what to do.
	Find(c *syntax.Column) (int, value.Type, error)
	// Name returns what errors call the input.
	Name() string
}

// A Source is a stream, table or window whose columns an expression can name.
type Source struct {
	Names   []string // those that may qualify a column; errors use the first
	Columns value.Columns
}

// Sources is an [Input] whose rows hold the columns of one source after another.
type Sources []Source

// Name implements [Input].
func (list Sources) Name() string { return list[0].Names[0] }

// Find implements [Input].
func (list Sources) Find(c *syntax.Column) (place int, t value.Type, _ error) {
	if c.Index != nil {
		return 0, 0, fmt.Errorf("only the events of a pattern take an index; write %s alone", c.Stream)
	}
	var meant, having []Source
	var names []string
	offset := 0
	for _, s := range list {
		if c.Stream == "" || slices.Contains(s.Names, c.Stream) {
			meant = append(meant, s)
			if i := s.Columns.Index(c.Name); i >= 0 {
				having, place, t = append(having, s), offset+i, s.Columns[i].Type
			}
		}
		names, offset = append(names, s.Names...), offset+len(s.Columns)
	}
	switch {
	case len(having) == 1:
		return place, t, nil
	case len(having) > 1:
		return 0, 0, fmt.Errorf("both sides have a column %s; write %s.%[1]s or %[3]s.%[1]s", c.Name, having[0].Names[0], having[1].Names[0])
	case len(meant) == 0:
		return 0, 0, fmt.Errorf("this query does not read %s; %s", c.Stream, phrase.Hint(c.Stream, names, "write the column's name alone"))
	case len(meant) == 1:
		return 0, 0, NoColumn(meant[0].Names[0], meant[0].Columns, c.Name)
	}
	return 0, 0, NoColumn("the join", slices.Concat(meant[0].Columns, meant[1].Columns), c.Name)
}

// NoColumn returns the reason to refuse a name that is not among the columns of something.
func NoColumn(owner string, columns value.Columns, name string) error {
	return fmt.Errorf("%s has no column %s; %s", owner, name, phrase.Hint(name, columns.Names(), "it has "+columns.String()))
}

func (s *Scope) column(c *syntax.Column) (Expr, error) {
	if i := s.Out.Index(c.Name); i >= 0 && c.Stream == "" {
		return Expr{Type: s.Out[i].Type, Eval: func(f *Frame) (value.Value, error) { return f.Out[i], nil }}, nil
	}
	if i := s.otherColumn(c); i >= 0 {
		return Expr{Type: s.Other.Columns[i].Type, Eval: func(f *Frame) (value.Value, error) { return f.Other[i], nil }}, nil
	}
	i, t, err := s.In.Find(c)
	if err == nil {
		return Expr{Type: t, column: &i, Eval: func(f *Frame) (value.Value, error) { return f.In[i], nil }}, nil
	}
	if s.Other != nil && slices.Contains(s.Other.Names, c.Stream) {
		err = NoColumn(c.Stream, s.Other.Columns, c.Name)
	} else if hint := phrase.Hint(c.Name, s.Out.Names(), ""); hint != "" && c.Stream == "" {
		err = fmt.Errorf("%s has no column %s; %s", s.In.Name(), c.Name, hint)
	}
	return Expr{}, s.File.Errorf(c.Position, "%v", err)
}

// otherColumn returns the place in [Frame.Other] of the column that e is, or else -1.
func (s *Scope) otherColumn(e syntax.Expr) int {
	c, ok := e.(*syntax.Column)
	if !ok || s.Other == nil || c.Index != nil {
		return -1
	}
	if c.Stream == "" {
		if _, _, err := s.In.Find(c); err == nil || s.Out.Index(c.Name) >= 0 {
			return -1
		}
	} else if !slices.Contains(s.Other.Names, c.Stream) {
		return -1
	}
	return s.Other.Columns.Index(c.Name)
}
