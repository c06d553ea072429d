package sqlite

import (
	"strconv"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/relational"
)

// purge does all that is due at now.
func purge(t testing.TB, s *Store, now time.Time) {
	for step := (&store.Purge{Now: now, Retention: store.KeepFor(time.Nanosecond), Next: now}); step.Next.Equal(now); {
		commit(t, s, step)
	}
}

// inspecting runs f while an operator's transaction holds a snapshot.
func inspecting(t *testing.T, s *Store, f func()) {
	check(t, s.driver.Transact(t.Context(), relational.Inspect, func(tx relational.Tx) error {
		err := tx.Exec("SELECT name FROM queues", nil)
		f()
		return err
	}))
}

func TestTheDiskIsGivenBack(t *testing.T) {
	s := open(t, t.TempDir(), schedule.Settings{})
	for range 12 {
		commit(t, s, accepting(message.Filtered, "", make([]byte, setting.MB)))
	}
	steps := 0
	inspecting(t, s, func() { // it leaves the last of the work to the reader
		purge(t, s, time.Now())
		for more := true; more; steps++ {
			var err error
			more, err = s.Shrink(t.Context())
			check(t, err)
		}
	})
	if space, err := s.Space(); err != nil || space.Used > 2*setting.MB || steps != 3 {
		t.Errorf("%s is used after %d steps: %v", space.Used, steps, err)
	}
}

func TestTheWALIsEmptiedAfterALongQuery(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, schedule.Settings{})
	inspecting(t, s, func() {
		for size(t, dir, "-wal") <= int64(walLimit) {
			commit(t, s, accepting(message.Queued, "", make([]byte, 4*setting.MB)))
		}
	})
	if left := size(t, dir, "-wal"); left != 0 {
		t.Errorf("the WAL still has %d bytes", left)
	}
}

func TestRetentionPassesWhatItKeepsOnlyOnce(t *testing.T) {
	const kept = 2000
	s := open(t, t.TempDir(), schedule.Settings{})
	var steps []store.Step
	for i := range kept {
		step := accepting(message.Failed, "", nil)
		step.Messages[0].Index = []message.IndexValue{{Name: "patient", Value: strconv.Itoa(i)}}
		steps = append(steps, step, settling(message.ID(i+1), message.Failed))
	}
	commit(t, s, steps...)
	purge(t, s, time.Now())
	explainAll(t, s)

	straggler := settling(kept/2, message.Delivered)
	straggler.Delivery.MessageID, straggler.Attempt.Number = kept/2, 2
	commit(t, s, straggler, accepting(message.Filtered, "", nil))
	purge(t, s, time.Now())
	if plans, instructions := explainAll(t, s); instructions > kept {
		t.Errorf("it took %d instructions:\n%s", instructions, plans)
	}
	if removed := scalar(t, s, "SELECT sum(deliveries) FROM removed"); removed != "2" {
		t.Errorf("%s were removed, want 2", removed)
	}
}
