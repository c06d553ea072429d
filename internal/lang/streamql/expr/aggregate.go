package expr

import (
	"github.com/sluice-engine/sluice/internal/lang/streamql/aggregate"
	"github.com/sluice-engine/sluice/internal/lang/streamql/syntax"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// An Aggregate is one call of an aggregate.
type Aggregate struct {
	aggregate.Spec
	Argument Expr        // a null for count()
	Tree     syntax.Expr // of the argument, or nil
}

// HasAggregate reports whether e calls an aggregate.
func HasAggregate(e syntax.Expr) bool {
	return syntax.Contains(e, func(e syntax.Expr) bool {
		c, ok := e.(*syntax.Call)
		return ok && aggregate.Exists(c.Text)
	})
}

func (s *Scope) aggregate(c *syntax.Call) (Expr, error) {
	if s.Aggregates == nil {
		return Expr{}, s.File.Errorf(c.Position, "the aggregate %s stands only in SELECT or HAVING, and not within another; compute it in an earlier query", c.Text)
	}
	inner := Scope{File: s.File, Env: s.Env, In: s.In}
	a := Aggregate{Argument: Expr{Eval: func(*Frame) (value.Value, error) { return value.Value{}, nil }}}
	var settings []value.Value
	for i, arg := range c.Args {
		compiled, err := inner.Compile(arg)
		switch setting, isLiteral := compiled.Literal(); {
		case err != nil:
			return Expr{}, err
		case i == 0:
			a.Argument, a.Tree = compiled, arg
		case isLiteral:
			settings = append(settings, setting)
		default:
			return Expr{}, s.File.Errorf(arg.Pos(), "%s gathers only its first argument; any other must be a literal", c.Text)
		}
	}
	var err error
	if a.Spec, err = aggregate.Bind(c.Text, a.Argument.Type, settings); err != nil {
		return Expr{}, s.File.Errorf(c.Position, "%v", err)
	}
	i := len(*s.Aggregates)
	*s.Aggregates = append(*s.Aggregates, a)
	return Expr{Type: a.Type, Eval: func(f *Frame) (value.Value, error) { return f.Aggregates[i], nil }}, nil
}
