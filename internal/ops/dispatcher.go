package ops

import (
	"context"
	"log/slog"
	"time"

	"github.com/sluice-engine/sluice/internal/engine/core"
	"github.com/sluice-engine/sluice/internal/engine/deliver"
	"github.com/sluice-engine/sluice/internal/engine/dispatch"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/policy"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// A Dispatcher is what the services use of a [dispatch.Dispatcher], which describes each
// method. The seeded simulation brings its own, so that it can run the real services.
type Dispatcher interface {
	Snapshot() core.Snapshot
	Tallies() []store.Tally
	Queue(name string) core.QueueSnapshot
	Overrides() ([]policy.Override, map[string][]message.Address)
	InFlight(ctx context.Context) (map[message.ID]schedule.Lane, error)
	Outlook(message.Delivery) (due time.Time, obstacle schedule.Obstacle, until time.Time)
	Settled() <-chan struct{}

	SetChannelStatus(name string, status message.Status) error
	SetQueueStatus(name string, status message.Status) (blocker message.ID, err error)
	ChangeQueue(name string, change func(core.QueueChange, schedule.Settings) (core.QueueChange, error)) error
	ChangeOverrides(change func([]policy.Override) ([]policy.Override, error)) error
	MoveFences(old, next []schedule.Fence) error
	Repair(ctx context.Context, ids []message.ID, repair dispatch.Repairer) (rest []message.ID, err error)
	WriteState(entries []store.StateEntry) error
	Erase(step *store.Erase) error
	Wipe(ctx context.Context) error
	Rotate()
	ResetStream(ctx context.Context, channel string, ids []string) error

	TestAlerts() []deliver.RouteTest
	Note(channel string, n message.Notice)
	Log() *slog.Logger
}
