package route_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/lang/js"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/route"
)

// processorTime returns the time that this process and its script runners have had, user and system.
func processorTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} { // The second has only children that have ended.
		var usage unix.Rusage
		if err := unix.Getrusage(who, &usage); err != nil {
			b.Fatal(err)
		}
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	if len(lists) == 0 {
		b.Skip("this kernel does not list the children of a process")
	}
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			var spent unix.Timespec
			if err := unix.ClockGettime(int32(^pid<<3|2), &spent); err != nil { // This is how Linux numbers the clock of a process.
				b.Fatal(err)
			}
			total += time.Duration(spent.Nano())
		}
	}
	return total
}

// A load is a payload that is routed through a channel some number of times in each round.
type load struct {
	body    string
	channel *route.Channel
	times   int
}

// compare routes two loads by turns, and reports the processor time that a message of each takes, and their ratio.
func compare(b *testing.B, loads ...load) {
	var each [2]time.Duration
	for b.Loop() {
		for i, l := range loads {
			m := message.Message{Channel: "c", Received: time.Now(), Payload: payload.Detect("", "", "", []byte(l.body))}
			routes := &route.Table{Channels: map[string]*route.Channel{"c": l.channel}}
			runtime.GC() // Neither load pays for the other's garbage.
			before := processorTime(b)
			for range l.times {
				switch r, err := routes.Route(m); {
				case err != nil:
					b.Fatal(err)
				case len(r.Deliveries) != len(l.channel.Destinations), r.Deliveries[0].State != message.Queued:
					b.Fatalf("there are %d deliveries, and the first is %s: %s", len(r.Deliveries), r.Deliveries[0].State, r.Deliveries[0].Problem.Full())
				}
			}
			each[i] += (processorTime(b) - before) / time.Duration(l.times)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(each[0].Microseconds())/float64(b.N), "first-cpu-µs")
	b.ReportMetric(float64(each[1].Microseconds())/float64(b.N), "second-cpu-µs")
	b.ReportMetric(float64(each[1])/float64(each[0]), "ratio")
}

func indexOf(b *testing.B, text string) route.Inbound {
	path, err := payload.ParsePath(text)
	if err != nil {
		b.Fatal(err)
	}
	return route.Inbound{Index: map[string][]payload.Path{"value": {path}}}
}

// numbered returns n copies of format, each filled in with its number.
func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func compiled[T any](b *testing.B, compile func(js.Source) (T, error), text string, libraries ...*js.Library) T {
	script, err := compile(js.Source{Name: "bench.js", Text: text, Timeout: time.Minute, Shared: js.Shared{Libraries: libraries}})
	if err != nil {
		b.Fatal(err)
	}
	return script
}

// BenchmarkBesideALibrary compares a transform that uses a library of 2,000 lines with
// one that does the same work and has no library.
func BenchmarkBesideALibrary(b *testing.B) {
	body := "MSH|^~\\&|HIS|WARD|||20260101||ADT^A01|42|P|2.5\rPID|1||7001||Doe^John\rPV1|1|I|C7\r" +
		numbered("OBX|%d|NM|8867-4^Heart rate^LN||72|/min|60-100|N|||F|||20260105083000\r", 13)
	const transform = `msg.set("MSH-5", "LAB")
		msg.set("PID-5.1", msg.get("PID-5.1").toUpperCase())
		const ward = msg.get("PV1-3.1")
		msg.set("PV1-3.1", %s)`
	const function = "function stamp%d(text) {\n  if (!text) return new Date().toISOString()\n  const value = JSON.parse(text)\n  return value.time\n}\n"
	const label = "function label(code) { return 'Ward ' + code }"
	for _, bb := range []struct{ name, library, use string }{
		{"functions", numbered(function, 400) + label, `label(ward)`},
		{"ten times the functions", numbered(function, 4000) + label, `label(ward)`},
		{"table", "const WARDS = {\n" + numbered("  C%d: 'Ward %[1]d',\n", 2000) + "}", `WARDS[ward]`},
		{"table of objects", "const WARDS = Object.freeze({\n" + numbered("  C%d: {name: 'Ward %[1]d', beds: [1, 2]},\n", 2000) + "})", `WARDS[ward].name`},
	} {
		b.Run(bb.name, func(b *testing.B) {
			channel := func(use string, libraries ...*js.Library) *route.Channel {
				script := compiled(b, js.CompileTransform, fmt.Sprintf(transform, use), libraries...)
				return &route.Channel{Destinations: []route.Destination{{Name: "to", Transform: script}}}
			}
			compare(b, load{body, channel(`"Ward " + ward`), 500}, load{body, channel(bb.use, compiled(b, js.CompileLibrary, bb.library)), 500})
		})
	}
}

// BenchmarkFiltersOnXML compares 100 KB of XML that is indexed and filtered for three
// destinations with the same that is only indexed.
func BenchmarkFiltersOnXML(b *testing.B) {
	body := `<report kind="lab"><patient id="7001"><ward>East</ward></patient><results>` +
		numbered(`<result n="%d"><code system="LN">8867-4</code><value unit="/min">72</value></result>`+"\n", 1200) +
		`</results><status>final</status></report>`
	for name, form := range map[string]string{"comparisons": `msg.get(%q) == %q`, "scripts": `msg.get(%q).startsWith(%q)`} {
		b.Run(name, func(b *testing.B) {
			indexed := route.Channel{Inbound: indexOf(b, "//patient/@id")}
			filtered := indexed
			for path, value := range map[string]string{"/report/@kind": "lab", "//patient/ward": "East", "//status": "final"} {
				dest := route.Destination{Name: "to-" + value}
				indexed.Destinations = append(indexed.Destinations, dest)
				dest.Filter = compiled(b, js.CompileFilter, fmt.Sprintf(form, path, value))
				filtered.Destinations = append(filtered.Destinations, dest)
			}
			compare(b, load{body, &indexed, 200}, load{body, &filtered, 200})
		})
	}
}

// BenchmarkTenfold compares 5 MB with 50 MB. Each message is indexed by a value that repeats
// throughout it, and transformed. A ratio of 10 is linear.
func BenchmarkTenfold(b *testing.B) {
	for _, bb := range []struct{ name, head, record, tail, index, set string }{
		{"HL7", "MSH|^~\\&|HIS|WARD|||20260101||ORU^R01|42|P|2.5\r", "OBX|%07d|NM|8867-4^Heart rate^LN||72|/min|60-100|N|||F\r", "", "OBX-3.1", "MSH-5"},
		{"JSON", `{"results": [`, `{"n": "%07d", "code": "8867-4", "value": 72, "unit": "/min"}, `, `{}], "to": ""}`, "$.results[*].code", "$.to"},
		{"XML", `<report><to/>`, `<result n="%07d"><code>8867-4</code><value>72</value></result>`, `</report>`, "//code", "/report/to"},
	} {
		b.Run(bb.name, func(b *testing.B) {
			transform := compiled(b, js.CompileTransform, fmt.Sprintf(`msg.set(%q, "LAB")`, bb.set))
			c := &route.Channel{Inbound: indexOf(b, bb.index), Destinations: []route.Destination{{Name: "to", Transform: transform}}}
			body := func(size int) string {
				return bb.head + numbered(bb.record, size/len(numbered(bb.record, 1))) + bb.tail
			}
			compare(b, load{body(5 << 20), c, 10}, load{body(50 << 20), c, 1})
		})
	}
}
