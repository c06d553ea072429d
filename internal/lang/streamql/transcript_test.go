package streamql_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/cockroachdb/datadriven"

	"github.com/sluice-engine/sluice/internal/lang/streamql"
	"github.com/sluice-engine/sluice/internal/message"
)

// TestTranscripts replays testdata/transcripts. Its commands are:
//
//	compile             a script; prints its streams, or its error
//	refuse              a script on each line, after the one last compiled
//	eval                an expression on each line, on the event in [fixture]
//	run STREAM          a batch on each line
//	decode STREAM       a payload; further arguments are properties
//	encode STREAM       events, as for run
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata/transcripts", func(t *testing.T, file string) {
		tr := transcript{t: t}
		datadriven.RunTest(t, file, func(t *testing.T, d *datadriven.TestData) string {
			tr.t = t
			tr.out.Reset()
			switch d.Cmd {
			case "compile":
				tr.compile(d.Input)
			case "refuse":
				eachLine(d, tr.refuse)
			case "eval":
				eachLine(d, tr.eval)
			case "run":
				eachLine(d, func(line string) { tr.run(stream(t, tr.app, d.CmdArgs[0].Key), line) })
			case "decode":
				tr.decode(d)
			case "encode":
				eachLine(d, func(line string) { tr.encode(stream(t, tr.app, d.CmdArgs[0].Key), line) })
			default:
				t.Fatalf("unknown command %s", d.Cmd)
			}
			return tr.out.String()
		})
	})
}

func eachLine(d *datadriven.TestData, do func(string)) {
	for line := range strings.SplitSeq(d.Input, "\n") {
		do(line)
	}
}

// world returns options under which every run is the same.
func world(t testing.TB) streamql.Options {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	variables := map[string]string{"PORT": "9090", "EMPTY": "", "NESTED": "${PORT}"}
	return streamql.Options{
		Getenv:   func(name string) (string, bool) { v, ok := variables[name]; return v, ok },
		Now:      func() time.Time { return time.Date(2026, 3, 1, 8, 30, 15, 250e6, time.UTC) },
		Zone:     zone,
		Random:   rand.NewChaCha8([32]byte{}),
		RawTypes: []string{"mllp"},
	}
}

func compile(t testing.TB, script string) *streamql.App {
	t.Helper()
	app, err := streamql.Compile("test.sql", []byte(script), world(t))
	if err != nil {
		t.Fatal(err)
	}
	return app
}

// trace runs a batch in a new machine, and gathers what the queries insert.
func trace(t testing.TB, app *streamql.App, s *streamql.Stream, batch []streamql.Event) *streamql.Result {
	m := app.Start(world(t).Now())
	m.Trace()
	return m.Run(s, batch)
}

func stream(t testing.TB, app *streamql.App, name string) *streamql.Stream {
	t.Helper()
	s, err := app.Stream(name)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func events(t testing.TB, s *streamql.Stream, input string) []streamql.Event {
	t.Helper()
	batch, err := s.Parse([]byte(input))
	if err != nil {
		t.Fatal(message.ProblemOf(err).Full())
	}
	return batch
}

type transcript struct {
	t      *testing.T
	script string
	app    *streamql.App
	out    strings.Builder
}

func (tr *transcript) printf(format string, args ...any) { fmt.Fprintf(&tr.out, format+"\n", args...) }

// show keeps the two parts of a Problem apart, so that a leak stands out.
func show(err error) string {
	p := message.ProblemOf(err)
	return strings.TrimSuffix(fmt.Sprintf("%s «%s»", p.Cause, message.Problem{Detail: p.Detail, Location: p.Location}.Full()), " «»")
}

func (tr *transcript) compile(script string) {
	app, err := streamql.Compile("test.sql", []byte(script), world(tr.t))
	if err != nil {
		tr.printf("%v", err)
		return
	}
	tr.script, tr.app = script, app
	if app.Name() != "" {
		tr.printf("app %s", app.Name())
	}
	for _, s := range app.Streams() {
		tr.printf("%s", strings.TrimSpace(fmt.Sprintf("%s %s %s %s", s.Kind, s.Name, s.Columns, s.OnError)))
		for _, o := range s.Options {
			if o.Key != "type" {
				tr.printf("  %v %s = %v %s", o.KeyPos, o.Key, o.ValuePos, o.Value)
			}
		}
	}
	for _, warning := range app.Warnings() {
		tr.printf("warning: %v", warning)
	}
}

func (tr *transcript) refuse(line string) {
	_, err := streamql.Compile("test.sql", []byte(tr.script+"\n"+line), world(tr.t))
	if err == nil {
		tr.t.Fatalf("this was not refused: %s", line)
	}
	tr.printf("%v", err)
}

const (
	fixture = `CREATE STREAM In (i int, l long, f float, d double, s string, yes bool,
		ni int, nd double, ns string, nb bool, j string, o object, adt string);`
	fixtureEvent = `[7, 9007199254740993, 0.1, 2.5, "Ab c", true, null, null, null, null,
		"{\"a\": [{\"b\": 1}, {\"b\": 2.50}], \"n\": \"23\", \"big\": 12345678901234567890123, \"no\": null, \"ok\": true}",
		{"k": [1, "x"], "n": 5},
		"MSH|^~\\&|A|B|||20260301||ADT^A01|42|P|2.5||||||8859/1\rPID|1||7001~7002||M\u00fcller\\T\\Sohn^Jo"]`
)

func (tr *transcript) eval(expression string) {
	app, err := streamql.Compile("test.sql", []byte(fixture+"INSERT INTO Out SELECT "+expression+" AS x FROM In"), world(tr.t))
	if err != nil {
		tr.printf("%s → refused: %s", expression, loadError(tr.t, err).Reason)
		return
	}
	in := stream(tr.t, app, "In")
	result := trace(tr.t, app, in, events(tr.t, in, fixtureEvent))
	for _, f := range result.Failures {
		tr.printf("%s → fails: %s", expression, strings.TrimPrefix(show(f.Problem), "query #1 on line 2: "))
	}
	for _, r := range result.Inserted {
		v, declared := r.Event[0], r.Stream.Columns[0].Type
		if declared.String() != "object" && !v.IsNull() && v.Type() != declared {
			tr.t.Errorf("%s was checked as %s, but gave %s", expression, declared, v.Type())
		}
		tr.printf("%s → %s %s", expression, declared, v.AppendJSON(nil))
	}
}

func (tr *transcript) run(s *streamql.Stream, line string) {
	batch, err := s.Parse([]byte(line))
	if err != nil {
		tr.printf("refused: %s", show(err))
		return
	}
	result := trace(tr.t, tr.app, s, batch)
	for _, r := range result.Inserted {
		tr.out.Write(r.AppendLine(nil))
	}
	for _, r := range result.Outputs {
		tr.printf("output: %s %s", r.Stream.Name, r.Stream.Marshal(r.Event))
	}
	for _, f := range result.Failures {
		tr.printf("failure (%s): %s %s %s", f.Stream.OnError, f.Stream.Name, f.Event.AppendJSON(nil), show(f.Problem))
	}
}

// decode takes a payload in Go's quotes too, for what a transcript cannot hold.
func (tr *transcript) decode(d *datadriven.TestData) {
	text := d.Input
	if unquoted, err := strconv.Unquote(text); err == nil {
		text = unquoted
	}
	properties := message.Meta{}
	for _, arg := range d.CmdArgs[1:] {
		properties[arg.Key] = arg.Vals[0]
	}
	batch, problems := stream(tr.t, tr.app, d.CmdArgs[0].Key).Decode(message.Payload{Bytes: []byte(text), Format: message.Text}, properties)
	for _, e := range batch {
		tr.printf("%s", e.AppendJSON(nil))
	}
	for _, p := range problems {
		tr.printf("problem: %s", show(p.Problem))
	}
}

func (tr *transcript) encode(s *streamql.Stream, line string) {
	p, err := s.Encode(events(tr.t, s, line)[0])
	switch text := string(p.Bytes); {
	case err != nil:
		tr.printf("problem: %s", show(err))
	case strconv.CanBackquote(text):
		tr.printf("%s (%s) %s", p.Format, p.ContentType, text)
	default:
		tr.printf("%s (%s) %q", p.Format, p.ContentType, text)
	}
}
