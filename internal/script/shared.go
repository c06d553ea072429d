package script

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/sheet"
)

// Shared is what every script of a configuration sees. No script can change it.
type Shared struct {
	Vars      map[string]string
	Tables    map[string]*sheet.Table
	Libraries []*Library // in the order in which they run
}

// A Library is JavaScript whose top-level names scripts can use. It runs anew
// before each script, so it keeps nothing between messages.
type Library struct {
	*program
}

// CompileLibrary compiles a file of definitions. Its error is a [*SyntaxError].
func CompileLibrary(src Source) (*Library, error) {
	p := newProgram("library", src, "")
	tree, err := p.parse("")
	if err != nil {
		return nil, err
	}
	if p.code, err = goja.CompileAST(tree, false); err != nil {
		return nil, p.syntaxError(err)
	}
	return &Library{p}, nil
}

// Try runs the library as it would run after its [Shared] ones, but with no
// message. An error would otherwise fail every script.
func (l *Library) Try() error {
	_, err := execute(l.program, Input{}, func(r *run) (goja.Value, error) { return r.call(), nil })
	return err
}

// share gives a run the variables, the tables and the libraries.
func (r *run) share() {
	r.define("vars", r.vm.NewDynamicObject(texts{readOnly{r, "vars"}, r.Shared.Vars}))
	if r.words["lookup"] {
		r.define("lookup", r.function(r.lookup))
	}
	for _, l := range r.Shared.Libraries {
		_, err := r.vm.RunProgram(l.code)
		r.check(err)
	}
}

func (r *run) lookup(call goja.FunctionCall) goja.Value {
	name, key := call.Argument(0).String(), call.Argument(1)
	table := r.Shared.Tables[name]
	if table == nil {
		names := slices.Sorted(maps.Keys(r.Shared.Tables))
		r.throw("there is no table %q; %s", name, phrase.Hint(name, names, "the configuration's tables are: "+cmp.Or(strings.Join(names, ", "), "none")))
	}
	column := 1
	if len(call.Arguments) > 2 {
		wanted := call.Argument(2).String()
		if column = sheet.Column(table.Columns, wanted); column < 0 {
			r.throw("table %s has no column %q; %s", name, wanted, phrase.Hint(wanted, table.Columns, "use "+phrase.Or(table.Columns)))
		}
	}
	if k := kindOf(key); k == undefinedKind || k == nullKind {
		return goja.Undefined()
	}
	if cells, ok := table.Find(r.scalar("a key", key)); ok {
		return r.vm.ToValue(cells[column])
	}
	return goja.Undefined()
}
