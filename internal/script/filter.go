package script

// A Filter decides whether a destination wants a message.
type Filter struct {
	program *program
}

// CompileFilter compiles an expression, or a function body that returns. Its
// error is a [*SyntaxError].
func CompileFilter(src Source) (*Filter, error) {
	p, err := compile("filter", src, returnExpression)
	if err != nil {
		return nil, err
	}
	return &Filter{p}, nil
}

// Run reports whether the filter's value is truthy. A value that can only come
// from a slip is an error, since it would decide every message the same way.
func (f *Filter) Run(in Input) (bool, error) {
	return execute(f.program, in, func(r *run) (bool, error) {
		value := r.call()
		switch k := kindOf(value); {
		case k == undefinedKind:
			return false, r.returned(string(k), "return true or false on every path, and compare a value that may be missing")
		case k == functionKind, k == promiseKind:
			return false, r.returned(string(k), "return true or false")
		case k == stringKind && value.String() == "false":
			return false, r.returned(`the string "false", which JavaScript counts as true`, `compare it with "true"`)
		}
		return value.ToBoolean(), nil
	})
}
