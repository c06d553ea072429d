package library_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"

	"github.com/sluice-engine/sluice/internal/lang/mirth/java"
	"github.com/sluice-engine/sluice/internal/lang/mirth/java/library"
)

var askRhino = flag.Bool("rhino", false, "write the results in testdata/rhino.txt again, by running rhino")

const zone = "America/Chicago"

var catalog = java.NewCatalog(library.Classes())

func TestMain(m *testing.M) {
	var err error
	if time.Local, err = time.LoadLocation(zone); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// prelude gives short names, and shows the result of a line, or the class of what it throws.
const prelude = `var L = java.lang, U = java.util, T = java.time, S = L.String, F = T.format.DateTimeFormatter,
	SDF = java.text.SimpleDateFormat, DF = java.text.DecimalFormat, BD = java.math.BigDecimal;
function show(line) {
	try { return JSON.stringify(String((0, eval)(line))) } catch (e) { return 'throws ' + (e.javaException ? e.javaException.getClass().getName() : e.name) }
}
`

func newRuntime(t *testing.T) *java.Runtime {
	rt := java.New(goja.New(), catalog, java.Options{Sleep: func(time.Duration) {}})
	rt.Install()
	run(t, rt, prelude)
	return rt
}

func run(t *testing.T, rt *java.Runtime, script string) goja.Value {
	t.Helper()
	v, err := rt.VM.RunString(script)
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return v
}

// replay checks a file of lines in the form SCRIPT ==> RESULT.
func replay(t *testing.T, path string) {
	for script, want := range lines(t, path) {
		if got := run(t, newRuntime(t), fmt.Sprintf("show(%q)", script)).String(); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func lines(t *testing.T, path string) func(func(script, result string) bool) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(string(text)) {
			if script, result, _ := strings.Cut(strings.TrimSpace(line), " ==> "); !yield(script, result) {
				return
			}
		}
	}
}

func TestResultsAreThoseOfRhino(t *testing.T) {
	const path = "testdata/rhino.txt"
	if *askRhino {
		program := []byte(prelude)
		for script := range lines(t, path) {
			program = fmt.Appendf(program, "print(%+q + ' ==> ' + show(%+[1]q));\n", script)
		}
		file := filepath.Join(t.TempDir(), "lines.js")
		if err := os.WriteFile(file, program, 0o600); err != nil {
			t.Fatal(err)
		}
		rhino := exec.CommandContext(t.Context(), "rhino", file)
		rhino.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS=-Dfile.encoding=UTF-8 -Duser.language=en -Duser.country=US -Duser.timezone="+zone)
		results, err := rhino.Output()
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, results, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	replay(t, path)
}

// Mirth has Rhino 1.7.13 with some classes of its own, which gave these results.
func TestResultsAreThoseOfMirthsRhino(t *testing.T) { replay(t, "testdata/mirth.txt") }

// Rhino comes without Commons and Joda, so these results are written by hand.
func TestOtherLibrariesAndLimits(t *testing.T) { replay(t, "testdata/others.txt") }

func TestValuesKeepTheirTypesInJSON(t *testing.T) {
	const describe = `function describe(v) { return [typeof v, v && v.getClass && v.getClass().getName(), JSON.stringify(v), String(v), v && v.s && typeof v.s].join() }`
	for _, script := range []string{
		`'a'`, `5`, `false`, `null`, `undefined`, `NaN`, `new L.Long('9007199254740993')`, `new L.Integer(3)`, `new L.Character('x')`,
		`({a: [1, 'b', {c: null}], s: new S('x'), d: new Date(5)})`, `new S('é').getBytes()`, `new S('a b').split(' ')`,
		`new U.ArrayList(['a', 1])`, `new U.HashMap({z: 1, a: new U.TreeSet(['b', 'a'])})`, `new U.Date(7)`, `new java.sql.Timestamp(7)`,
		`new BD('1.50')`, `T.ZonedDateTime.parse('2024-03-15T08:30-04:00[America/New_York]')`, `T.LocalDate.of(2024, 2, 29)`,
		`new U.concurrent.atomic.AtomicLong(4)`, `U.UUID.randomUUID()`, `new L.Exception('no')`, `T.Month.MAY`,
	} {
		from, to := newRuntime(t), newRuntime(t)
		original := java.Unwrap(run(t, from, script))
		data, err := from.Encode(original)
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		restored, err := to.Decode(data)
		if err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		description := func(rt *java.Runtime, v java.Value) string {
			if err := rt.VM.Set("v", rt.Wrap(v)); err != nil {
				t.Fatal(err)
			}
			return run(t, rt, describe+"describe(v)").String()
		}
		if got, want := description(to, restored), description(from, original); got != want {
			t.Errorf("%s came back from %s as %s, want %s", script, data, got, want)
		}
	}
}

func TestWhatCannotBeKeptOrReadIsAnError(t *testing.T) {
	rt := newRuntime(t)
	for _, script := range []string{`({f: function () {}})`, `var o = {}; o.o = o`, `new Map()`, `U.regex.Pattern.compile('a').matcher('a')`} {
		if _, err := rt.Encode(java.Unwrap(run(t, rt, script))); err == nil || !strings.Contains(err.Error(), "cannot be kept between runs") {
			t.Errorf("%s: got %v", script, err)
		}
	}
	for _, data := range []string{`[`, `[]`, `{}`, `["nothing"]`, `["long",1]`, `["java.util.HashMap"]`} {
		if v, err := rt.Decode([]byte(data)); err == nil {
			t.Errorf("%s was read as %v", data, v)
		}
	}
}

func TestEveryMemberIsAFunction(t *testing.T) {
	for _, class := range catalog.Classes() {
		for name, member := range java.Merge(class.Methods, class.Statics, java.Members{"new": class.New}) {
			overloads, ok := member.(java.Overloads)
			if !ok {
				overloads = java.Overloads{member}
			}
			for _, f := range overloads {
				if reflect.ValueOf(f).Kind() != reflect.Func {
					t.Errorf("%s.%s is a %T", class.Name, name, f)
				}
			}
		}
	}
}

func TestCatalogAnswersWithoutARuntime(t *testing.T) {
	for question, right := range map[string]bool{
		"inherited method": catalog.HasMethod("java.util.LinkedHashMap", "put"),
		"property":         catalog.HasMethod("java.io.IOException", "message"),
		"constant":         catalog.HasStatic("java.util.GregorianCalendar", "YEAR"),
		"nested class":     catalog.HasStatic("java.text.Normalizer", "Form"),
		"no exit":          !catalog.HasStatic("java.lang.System", "exit"),
		"no files":         catalog.Class("java.io.File") == nil,
	} {
		if !right {
			t.Errorf("wrong answer: %s", question)
		}
	}
}
