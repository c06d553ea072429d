package ops

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

const (
	sampleEvery = time.Second
	trendSteps  = 30
	// A trend spans the time that the node has run, within these bounds.
	shortestTrend = time.Minute
	longestTrend  = 15 * time.Minute
	rateWindow    = time.Minute
)

// A Trend is the recent past of some lanes, as this node has seen it.
type Trend struct {
	Span      time.Duration // The period ends now, and is divided into equal steps.
	Backlog   []int         // The backlog at the end of each step.
	Delivered []int         // How many were delivered during each step.
	// InRate is how many deliveries a minute were created, and OutRate how many were delivered, over
	// the last minute.
	InRate, OutRate float64
}

// Trend returns the recent past of the lanes that match, taken together.
func (m Monitor) Trend(matches func(schedule.Lane) bool) (Trend, error) {
	if err := m.needWithin(auth.Viewer); err != nil {
		return Trend{}, err
	}
	return m.trends.trend(time.Now(), func(l schedule.Lane) bool { return m.scope.has(l.Address) && matches(l) }), nil
}

// trends holds a sample of each lane's counts for each time that they changed, as far back as
// [longestTrend].
type trends struct {
	began time.Time

	mu      sync.Mutex
	lanes   map[schedule.Lane][]sample
	sampled bool
}

type sample struct {
	at                      time.Duration // The time since sampling began.
	backlog, delivered, all int
}

func newTrends(now time.Time) *trends {
	return &trends{began: now, lanes: map[schedule.Lane][]sample{}}
}

// follow records the dispatcher's counts until ctx ends. It takes at most one sample in
// every [sampleEvery], and sleeps while no delivery changes.
func (tr *trends) follow(ctx context.Context, d Dispatcher) {
	for {
		changed := d.Settled()
		tr.record(time.Now(), d.Tallies())
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(sampleEvery):
		case <-ctx.Done():
			return
		}
	}
}

func (tr *trends) record(now time.Time, tallies []store.Tally) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	at := now.Sub(tr.began)
	for _, t := range tallies {
		next := sample{at, t.Waiting, t.Delivered, t.Waiting + t.Failed + t.Delivered + t.Cancelled}
		samples := tr.lanes[t.Lane]
		if samples == nil && tr.sampled { // The lane is new, so its counts started from zero.
			samples = []sample{{}}
		}
		if n := len(samples); n > 0 && next == (sample{at, samples[n-1].backlog, samples[n-1].delivered, samples[n-1].all}) {
			continue
		}
		tr.lanes[t.Lane] = append(slices.Delete(samples, 0, indexAt(samples, at-longestTrend)), next)
	}
	tr.sampled = true
}

// indexAt returns the index of the sample in force at a time, or 0 if all are later.
func indexAt(samples []sample, at time.Duration) int {
	return max(sort.Search(len(samples), func(i int) bool { return samples[i].at > at })-1, 0)
}

func (tr *trends) trend(now time.Time, matches func(schedule.Lane) bool) Trend {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	age := now.Sub(tr.began)
	t := Trend{
		Span:    min(max((age+time.Minute).Truncate(time.Minute), shortestTrend), longestTrend),
		Backlog: make([]int, trendSteps), Delivered: make([]int, trendSteps),
	}
	step, window := t.Span/trendSteps, min(max(age, sampleEvery), rateWindow)
	for lane, samples := range tr.lanes {
		if !matches(lane) {
			continue
		}
		at := func(d time.Duration) sample { return samples[indexAt(samples, d)] }
		// Steps end at fixed times, so that a chart keeps its shape as it moves.
		end := age.Truncate(step) + step
		for i := trendSteps - 1; i >= 0; i, end = i-1, end-step {
			t.Backlog[i] += at(end).backlog
			t.Delivered[i] += max(at(end).delivered-at(end-step).delivered, 0) // Retention can lower the count.
		}
		t.InRate += float64(max(at(age).all-at(age-window).all, 0)) / window.Minutes()
		t.OutRate += float64(max(at(age).delivered-at(age-window).delivered, 0)) / window.Minutes()
	}
	return t
}
