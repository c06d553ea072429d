package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-engine/sluice/internal/engine/core"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/alert"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
)

const day = 24 * time.Hour

// A purgeRig is a dispatcher under a virtual clock, on a store that counts its purges.
type purgeRig struct {
	store.Store
	t          *testing.T
	dispatcher *Dispatcher
	purges     atomic.Int32
}

func (r *purgeRig) Commit(in store.Partitions, steps []store.Step, durable bool) (store.Effects, error) {
	if slices.ContainsFunc(steps, func(s store.Step) bool { _, ok := s.(*store.Purge); return ok }) {
		r.purges.Add(1)
	}
	return r.Store.Commit(in, steps, durable)
}

// withRetention runs one process on the store in dir, for as long as use takes.
func withRetention(t *testing.T, dir string, keep time.Duration, use func(*purgeRig)) {
	r := &purgeRig{t: t}
	var err error
	r.Store, err = sqlite.Open(dir)
	check(r.t, err)
	r.dispatcher = New(r, store.Node{}, slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- r.dispatcher.Run(ctx) }()
	defer func() {
		stop()
		check(r.t, errors.Join(<-done, r.Close()))
	}()
	r.keep(keep)
	use(r)
}

func (r *purgeRig) keep(keep time.Duration) {
	check(r.t, r.dispatcher.Apply(core.Plan{Retention: store.KeepFor(keep)}))
}

// add stores a message that is finished at once: an alert with no route.
func (r *purgeRig) add() {
	check(r.t, r.dispatcher.committer.Do(&store.Accept{Messages: []*message.Routed{alert.Alert{Time: time.Now()}.Route(nil)}}))
}

func (r *purgeRig) wantAfter(d time.Duration, kept int) {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	n, _, err := r.Count(r.t.Context(), store.Filter{})
	if check(r.t, err); n != kept {
		r.t.Fatalf("%s later, %d messages are kept, want %d", d, n, kept)
	}
}

func TestRetentionSleepsUntilSomethingCanExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		withRetention(t, t.TempDir(), day, func(r *purgeRig) {
			r.wantAfter(20*day, 0)
			if n := r.purges.Swap(0); n != 1 {
				t.Errorf("an idle engine purged %d times, want only at its start", n)
			}
			r.add()
			r.wantAfter(day-time.Second, 1)
			r.wantAfter(time.Second, 0)
			r.wantAfter(20*day, 0)
			if n := r.purges.Load(); n != 3 {
				t.Errorf("one message took %d purges, want one each to find it, remove it and find nothing", n)
			}

			r.keep(0)
			r.add()
			r.wantAfter(20*day, 1)
			r.keep(10 * day)
			r.wantAfter(0, 0)
		})
	})
}

func TestAClockYearsAheadWipesNothingAtOnce(t *testing.T) {
	const keep, years = 30 * day, 1000 * day
	for name, then := range map[string]func(*purgeRig){
		"it is believed after a day": func(r *purgeRig) { r.wantAfter(time.Hour, 0) },
		"a person may say otherwise": func(r *purgeRig) { r.keep(keep + day); r.wantAfter(0, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				withRetention(t, dir, keep, func(r *purgeRig) { r.add(); r.wantAfter(time.Hour, 1) })
				time.Sleep(years)
				withRetention(t, dir, keep, func(r *purgeRig) {
					r.wantAfter(23*time.Hour, 1)
					then(r)
				})
			})
		})
	}
}
