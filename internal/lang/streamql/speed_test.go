package streamql_test

import (
	"fmt"
	"slices"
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

// baselines do by hand what the scripts in samples/streamql/speed do. Each returns how many rows it gave.
var baselines = map[string]func(input []reading) (rows int){
	"filter": func(input []reading) (rows int) {
		for _, r := range input {
			if r.n >= 90 {
				lastRow.k, lastRow.x, rows = r.k(), float64(r.n), rows+1
			}
		}
		return rows
	},
	"window": func(input []reading) (rows int) {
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
			lastRow.k, lastRow.x, rows = r.k(), float64(t.sum)/float64(t.n), rows+1
		}
		return rows
	},
	"join": func(input []reading) (rows int) {
		wards := map[string]string{}
		for j := range speedKeys {
			wards[fmt.Sprint("k", j)] = fmt.Sprint("w", j%20)
		}
		for _, r := range input {
			if ward, ok := wards[r.k()]; ok {
				lastRow.k, lastRow.x, rows = ward, float64(r.n), rows+1
			}
		}
		return rows
	},
	"pattern": func(input []reading) (rows int) {
		highs := map[string][]int{}
		for i, r := range input {
			if r.n >= 80 {
				highs[r.k()] = append(slices.DeleteFunc(highs[r.k()], func(at int) bool { return i-at > 5000 }), i)
			} else if r.n < 20 {
				for _, at := range highs[r.k()] {
					if i-at <= 5000 {
						lastRow.k, lastRow.x, rows = r.k(), float64(input[at].n), rows+1
					}
				}
				highs[r.k()] = highs[r.k()][:0]
			}
		}
		return rows
	},
}

// lastRow keeps the compiler from leaving out the work of the baselines.
var lastRow struct {
	k string
	x float64
}

// BenchmarkSpeed gives each event to a machine by itself and at its own time, and compares that with a loop in Go.
func BenchmarkSpeed(b *testing.B) {
	input := make([]reading, speedEvents)
	for i := range input {
		input[i] = reading{int32(i % speedKeys), int32(uint32(i) * 2654435761 >> 16 % 100)}
	}
	for _, name := range []string{"filter", "window", "join", "pattern"} {
		b.Run(name, func(b *testing.B) {
			app := compile(b, read(b, testenv.Shared(b, "samples/streamql/speed/"+name+".sql")))
			var byScript, byHand time.Duration
			for b.Loop() {
				began := time.Now()
				want := baselines[name](input)
				byHand += time.Since(began)
				got, took := runSpeed(b, app, input)
				if byScript += took; got != want {
					b.Fatalf("the script gave %d rows, and the loop %d", got, want)
				}
			}
			b.ReportMetric(float64(b.N)*speedEvents/1e6/byScript.Seconds(), "Mevents/s")
			b.ReportMetric(float64(b.N)*speedEvents/1e6/byHand.Seconds(), "loop-Mevents/s")
		})
	}
}

func runSpeed(b *testing.B, app *streamql.App, input []reading) (rows int, took time.Duration) {
	m, src := app.Start(time.UnixMilli(0)), stream(b, app, "Src")
	if load, err := app.Stream("Load"); err == nil {
		for j := range speedKeys {
			m.Run(load, []streamql.Event{{value.OfString(fmt.Sprint("k", j)), value.OfString(fmt.Sprint("w", j%20))}})
		}
	}
	m.Trace()
	at := int64(0)
	for chunk := range slices.Chunk(input, 1000) {
		values := make([]value.Value, 0, 2*len(chunk))
		for _, r := range chunk {
			values = append(values, value.OfString(r.k()), value.OfInt(r.n))
		}
		began := time.Now()
		for ; len(values) > 0; values, at = values[2:], at+1 {
			for arrived := false; !arrived; {
				_, arrived = m.Advance(time.UnixMilli(at))
			}
			rows += len(m.Run(src, []streamql.Event{values[:2]}).Inserted)
		}
		took += time.Since(began)
	}
	return rows, took
}
