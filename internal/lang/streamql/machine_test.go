package streamql_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/sluice-engine/sluice/internal/lang/streamql"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// TestMachineTranscripts replays testdata/machine. Its commands are:
//
//	start      a script; prints its warnings
//	reload     a script that takes over the stored state; prints which parts keep theirs
//	send       lines of a time, and perhaps a stream and a batch
//	retry      retries the failures so far, after replacing the text of each argument by its value
//	stored     prints the entries, whose form is released
func TestMachineTranscripts(t *testing.T) {
	t.Parallel()
	datadriven.Walk(t, "testdata/machine", func(t *testing.T, file string) {
		var b bench
		datadriven.RunTest(t, file, func(t *testing.T, d *datadriven.TestData) string {
			b.out.Reset()
			switch d.Cmd {
			case "start":
				b.disk, b.failures = disk{}, nil
				b.load(t, d.Input, time.UnixMilli(0))
				for _, warning := range b.app.Warnings() {
					fmt.Fprintln(&b.out, "warning:", loadError(t, warning).Reason)
				}
			case "reload":
				old := b.app.Parts()
				b.load(t, d.Input, b.m.Now())
				for _, p := range b.app.Parts() {
					fmt.Fprintln(&b.out, p.Kind, p.Name, "kept:", slices.ContainsFunc(old, func(o streamql.Part) bool { return o.ID == p.ID }))
				}
			case "send":
				eachLine(d, func(line string) { b.send(t, line) })
			case "retry":
				b.retry(t, d.CmdArgs)
			case "stored":
				for _, key := range slices.SortedFunc(maps.Keys(b.disk), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
					fmt.Fprintf(&b.out, "%s %x %x\n", key[0], key[1], b.disk[key])
				}
			default:
				t.Fatalf("unknown command %s", d.Cmd)
			}
			b.disk.save(t, b.m)
			return b.out.String()
		})
	})
}

type bench struct {
	app      *streamql.App
	m        *streamql.Machine
	disk     disk
	failures []streamql.Failure
	out      strings.Builder
}

func (b *bench) load(t *testing.T, script string, now time.Time) {
	b.app = compile(t, script)
	b.m = b.disk.restore(t, b.app, now)
}

func (b *bench) note(result *streamql.Result) {
	b.out.WriteString(describe(result))
	b.failures = append(b.failures, result.Failures...)
}

func (b *bench) send(t *testing.T, line string) {
	var at int64
	fields := strings.SplitN(line, " ", 3)
	if _, err := fmt.Sscan(fields[0], &at); err != nil {
		t.Fatal(err)
	}
	if play(b.m, streamql.Line{At: time.UnixMilli(at)}, b.note); len(fields) == 3 {
		s := stream(t, b.app, fields[1])
		b.note(b.m.Run(s, events(t, s, fields[2])))
	}
}

func (b *bench) retry(t *testing.T, edits []datadriven.CmdArg) {
	failures := b.failures
	b.failures = nil
	for _, f := range failures {
		s, text := stream(t, b.app, f.Stream.Name), string(f.Stream.Marshal(f.Event))
		for _, edit := range edits {
			text = strings.Replace(text, edit.Key, edit.Vals[0], 1)
		}
		e, err := s.Unmarshal([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if result, err := b.m.Resume(s, f.Query.Name, e); err != nil {
			fmt.Fprintln(&b.out, "refused:", err)
		} else {
			b.note(result)
		}
	}
}

func TestALongAdvanceComesInSlices(t *testing.T) {
	t.Parallel()
	app := compile(t, "CREATE TRIGGER Tick WITH (interval=1 sec); CREATE SINK STREAM Out AS FROM Tick")
	d := disk{}
	m, ticks := d.restore(t, app, time.UnixMilli(0)), int64(0)
	for arrived := false; !arrived; {
		var result *streamql.Result
		if result, arrived = m.Advance(time.Unix(5000, 0)); len(result.Outputs) > 1000 {
			t.Fatalf("one slice has %d outputs", len(result.Outputs))
		}
		for _, r := range result.Outputs {
			if ticks++; r.Event[0].Int64() != 1000*ticks {
				t.Fatalf("tick %d is at %s", ticks, r.Event[0])
			}
		}
		d.save(t, m)
		m = d.restore(t, app, m.Now())
	}
	if ticks != 5000 {
		t.Errorf("got %d ticks", ticks)
	}
}

func TestTheWorkOfOneEventIsBounded(t *testing.T) {
	t.Parallel()
	app := compile(t, `CREATE STREAM Load (n int); CREATE STREAM Ask (n int); CREATE TABLE T (n int); INSERT INTO T FROM Load;
		INSERT INTO Each SELECT T.n FROM Ask JOIN T ON T.n >= Ask.n;
		CREATE SINK STREAM Out AS SELECT T.n FROM Each JOIN T ON T.n < 0;`)
	m, ask := app.Start(time.UnixMilli(0)), stream(t, app, "Ask")
	for n := range int32(3200) {
		m.Run(stream(t, app, "Load"), []streamql.Event{{value.OfInt(n)}})
	}
	if failures := m.Run(ask, events(t, ask, "[0]")).Failures; len(failures) == 0 || !strings.Contains(failures[0].Problem.Cause, "10 million rows") {
		t.Errorf("got the failures %v", failures)
	}
	if failures := m.Run(ask, events(t, ask, "[3199]")).Failures; len(failures) > 0 {
		t.Errorf("the next event failed: %v", failures)
	}
}
