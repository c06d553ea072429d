package dispatch

import (
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
)

func (d *Dispatcher) logAttempt(dest *destination, decision policy.Decision) {
	delivery := &decision.Delivery
	cause := delivery.Problem.Cause
	switch delivery.State {
	case message.Delivered:
		if dest.logged.changes > 0 && delivery.Tries > 0 {
			d.log.Info("delivered after errors", "destination", dest.address, "id", delivery.ID, "attempts", delivery.Attempts)
			dest.logged = causes{}
		}
	case message.Failed:
		d.logFailure(delivery)
	case message.Cancelled:
		d.log.Error("delivery cancelled by on_error: "+string(dest.Rules.OnError), "destination", dest.address, "id", delivery.ID, "error", cause)
	default:
		if dest.logged.news(cause) || notable(delivery.Tries) && notable(dest.State.Errors) {
			d.log.Warn("send error; will try again", "destination", dest.address, "id", delivery.ID, "attempt", delivery.Attempts, "error", cause)
		}
	}
}

// notable picks the first few of a run of errors and then ever fewer, so that a
// week's outage fills no disk.
func notable(n int) bool { return n <= 5 || n&(n-1) == 0 }

// causes follows the cause of a run of errors.
type causes struct {
	last    string
	changes int
}

// news reports whether cause is a change that is worth logging. Not all are, since
// causes may alternate for a week.
func (c *causes) news(cause string) bool {
	if cause == c.last {
		return false
	}
	c.last = cause
	c.changes++
	return notable(c.changes)
}

func (d *Dispatcher) logFailure(delivery *message.Delivery) {
	d.log.Error("delivery failed; it is in the error queue", "destination", delivery.Address, "id", delivery.ID, "attempts", delivery.Attempts, "error", delivery.Problem.Cause)
}

// logPanic logs a recovered panic with its stack. Its value may quote a payload,
// so it is given only if it is the runtime's own.
func logPanic(log *slog.Logger, channel string, value any) {
	cause := fmt.Sprintf("%T", value)
	if err, ok := value.(runtime.Error); ok {
		cause = err.Error()
	}
	log.Error("internal error; please report it", "channel", channel, "panic", cause, "stack", string(debug.Stack()))
}
