package sqlite

import (
	"strconv"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// BenchmarkAcceptAndSettle accepts a batch of 1 KiB messages in a synced commit,
// and settles them in an unsynced one.
func BenchmarkAcceptAndSettle(b *testing.B) {
	const batch = 64
	body := make([]byte, 1<<10)
	for _, c := range []struct {
		name     string
		settings schedule.Settings
	}{
		{"DEFAULT", schedule.Settings{Mode: schedule.InParallel}},
		{"fifo", schedule.Settings{Mode: schedule.FIFO}},
		{"keyed", schedule.Settings{Mode: schedule.InOrder, OrderBy: "PID-3"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := open(b, b.TempDir(), c.settings)
			steps := make([]store.Step, batch)
			n := 0
			b.ReportAllocs()
			for b.Loop() {
				for i := range steps {
					line := ""
					if n++; c.settings.OrderBy != "" {
						line = strconv.Itoa(n * 7919 % 100_000)
					}
					steps[i] = accepting(message.Queued, line, body)
				}
				for i, m := range commit(b, s, steps...).Accepted {
					steps[i] = settling(m.ID, message.Delivered)
				}
				_, err := s.Commit(steps, false)
				check(b, err)
			}
			b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "messages/s")
		})
	}
}
