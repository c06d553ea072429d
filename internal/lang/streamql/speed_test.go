//go:build unix

package streamql_test

import (
	"fmt"
	"math"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/lang/streamql"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
	"github.com/sluice-engine/sluice/internal/testenv"
)

const speedEvents, speedKeys = 2_000_000, 1000

// A reading holds no pointer, so that the collector spends no time on the input.
type reading struct{ key, n int32 }

var speedKeyNames = func() (names [speedKeys]string) {
	for j := range names {
		names[j] = fmt.Sprint("k", j)
	}
	return names
}()

func (r reading) k() string { return speedKeyNames[r.key] }

// A digest stands for all the rows of a run, in their order. Making it uses every column of each.
type digest struct{ rows, sum uint64 }

func (d *digest) number(n uint64) { d.sum = d.sum*1099511628211 + n }

// text takes the length and the last byte, which is enough to tell that keys or wards were mixed up.
func (d *digest) text(s string) { d.number(uint64(len(s))<<8 + uint64(s[len(s)-1])) }

func (d *digest) key(k string) {
	d.rows++
	d.text(k)
}

// A speedScript is one of samples/streamql/speed.
type speedScript struct {
	name string
	// byHand does what the script does, and consume adds a row of the script in the same way as that adds its own.
	byHand  func(d *digest, input []reading)
	consume func(d *digest, e streamql.Event)
}

var speedScripts = []speedScript{
	{"filter", filterByHand, func(d *digest, e streamql.Event) { d.number(uint64(e[1].Int64())) }},
	{"window", windowByHand, func(d *digest, e streamql.Event) { d.number(math.Float64bits(e[1].Float64())) }},
	{"join", joinByHand, func(d *digest, e streamql.Event) { d.number(uint64(e[1].Int64())); d.text(e[2].String()) }},
	{"pattern", patternByHand, func(d *digest, e streamql.Event) { d.number(uint64(e[1].Int64())); d.number(uint64(e[2].Int64())) }},
}

func filterByHand(d *digest, input []reading) {
	for _, r := range input {
		if r.n >= 90 {
			d.key(r.k())
			d.number(uint64(r.n))
		}
	}
}

func windowByHand(d *digest, input []reading) {
	const span = 10_000
	type total struct{ sum, n int64 }
	totals := map[string]*total{}
	for i, r := range input {
		if i >= span {
			old := totals[input[i-span].k()]
			old.sum, old.n = old.sum-int64(input[i-span].n), old.n-1
		}
		t := totals[r.k()]
		if t == nil {
			t = new(total)
			totals[r.k()] = t
		}
		t.sum, t.n = t.sum+int64(r.n), t.n+1
		d.key(r.k())
		d.number(math.Float64bits(float64(t.sum) / float64(t.n)))
	}
}

func wardOf(key int) string { return fmt.Sprint("w", key%20) }

func joinByHand(d *digest, input []reading) {
	wards := map[string]string{}
	for j, k := range speedKeyNames {
		wards[k] = wardOf(j)
	}
	for _, r := range input {
		if ward, ok := wards[r.k()]; ok {
			d.key(r.k())
			d.number(uint64(r.n))
			d.text(ward)
		}
	}
}

func patternByHand(d *digest, input []reading) {
	const within = 5000
	highs := map[string][]int{}
	for i, r := range input {
		if r.n >= 80 {
			highs[r.k()] = append(slices.DeleteFunc(highs[r.k()], func(at int) bool { return i-at > within }), i)
		} else if r.n < 20 {
			for _, at := range highs[r.k()] {
				if i-at <= within {
					d.key(r.k())
					d.number(uint64(input[at].n))
					d.number(uint64(r.n))
				}
			}
			highs[r.k()] = highs[r.k()][:0]
		}
	}
}

// BenchmarkSpeed gives each event to a machine by itself and at its own time, and compares that with a loop in Go, which must
// give the same rows. It reports millions of events for each second of processor time. That time includes making the events,
// reading the results and collecting the garbage.
func BenchmarkSpeed(b *testing.B) {
	input := make([]reading, speedEvents)
	for i := range input {
		input[i] = reading{int32(i % speedKeys), int32(uint32(i) * 2654435761 >> 16 % 100)}
	}
	for _, script := range speedScripts {
		b.Run(script.name, func(b *testing.B) {
			app := compile(b, read(b, testenv.Shared(b, "samples/streamql/speed/"+script.name+".sql")))
			var byScript, byHand time.Duration
			for b.Loop() {
				var got, want digest
				m, src := startLoaded(b, app), stream(b, app, "Src")
				byHand += processorTime(b, func() { script.byHand(&want, input) })
				byScript += processorTime(b, func() { script.run(&got, m, src, input) })
				if got != want {
					b.Fatalf("the script gave %+v, and the loop %+v", got, want)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N)*speedEvents/1e6/byScript.Seconds(), "Mevents/cpu-s")
			b.ReportMetric(float64(b.N)*speedEvents/1e6/byHand.Seconds(), "loop-Mevents/cpu-s")
		})
	}
}

// startLoaded returns a machine whose table of wards, if it has one, is full.
func startLoaded(b *testing.B, app *streamql.App) *streamql.Machine {
	m := app.Start(time.UnixMilli(0))
	if load, err := app.Stream("Load"); err == nil {
		for j, k := range speedKeyNames {
			if failures := m.Run(load, []streamql.Event{{value.OfString(k), value.OfString(wardOf(j))}}).Failures; failures != nil {
				b.Fatal(failures)
			}
		}
	}
	m.Trace()
	return m
}

func (s speedScript) run(d *digest, m *streamql.Machine, src *streamql.Stream, input []reading) {
	var values []value.Value
	for at, r := range input {
		if len(values) == 0 {
			values = make([]value.Value, 2*100)
		}
		values[0], values[1] = value.OfString(r.k()), value.OfInt(r.n)
		for arrived := false; !arrived; {
			_, arrived = m.Advance(time.UnixMilli(int64(at))) // None of the scripts inserts anything at a timer.
		}
		for _, row := range m.Run(src, []streamql.Event{values[:2:2]}).Inserted {
			d.key(row.Event[0].String())
			s.consume(d, row.Event)
		}
		values = values[2:]
	}
}

// processorTime returns how long the process ran during some work, in its own code and in the kernel's.
func processorTime(b *testing.B, work func()) time.Duration {
	soFar := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := soFar()
	work()
	return soFar() - before
}
