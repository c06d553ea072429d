package enginetest

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/config"
	"github.com/sluice-engine/sluice/internal/engine/core"
	"github.com/sluice-engine/sluice/internal/engine/intake"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/store"
)

// A process is one run of one node.
type process struct {
	world *world
	name  string
	db    *database
	link  *link // nil unless the store is shared

	dispatcher dispatcher
	services   ops.Services
	config     *config.Config
	stop       func() error
	// These are for the timer of a scripted layout.
	startTimer, stopTimer func()
	// receive gives the node a message under an idempotency key, and returns at once.
	// answer is called later, even if the process crashes.
	receive func(channel, key string, p message.Payload, answer func(message.ID, error))

	life context.Context // ends when it crashes or has stopped
	end  context.CancelFunc

	mu       sync.Mutex // taken last of all
	layout   layout
	crash    crash // empty unless it has
	ended    time.Time
	troubles []span // in which the store did not work for it
}

// A dispatcher is a node's engine as an operator reaches it.
type dispatcher interface {
	ops.Dispatcher
	auth.AuditWriter
	Apply(core.Plan) error
	CatchUp() error
}

type span struct{ from, to time.Time }

// retryTime is the longest that the engine waits before it tries the store again.
const retryTime = time.Second

// serve gives the process its dispatcher, and the real services of ops on top of that.
func (p *process) serve(d dispatcher, in *intake.Intake, s store.Store) {
	p.dispatcher = d
	p.services = ops.New(p, d, in, s, auth.NewAuditLog(d)).As(auth.BuiltIn("operator"))
}

func (p *process) Config() *config.Config { return p.config }
func (*process) DataFolder() string       { return "" }

func (*process) PreviewReload() (_, _ *config.Config, _ error) { panic("no story asks for a dry run") }

func (p *process) Reload() error {
	next := p.world.layout
	plan, cfg := next.build(p)
	if err := p.dispatcher.Apply(plan); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.layout, p.config = next, cfg
	return nil
}

func (p *process) alive() bool { return p.life.Err() == nil }

// finish ends the process's life, by a crash unless how is empty.
func (p *process) finish(how crash) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.alive() {
		return
	}
	p.crash, p.ended = how, time.Now()
	p.end()
	if how != "" {
		p.world.tell("%s: %s", p.name, how)
	}
}

// stumble notes that the store fails the process from now on for a while, which may be zero.
func (p *process) stumble(lasting time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if n := len(p.troubles); n == 0 || p.troubles[n-1].to.Before(now) {
		p.troubles = append(p.troubles, span{now, now})
	}
	if last, to := &p.troubles[len(p.troubles)-1], now.Add(lasting+retryTime+p.world.lag); to.After(last.to) {
		last.to = to
	}
}

// trouble returns the span around t in which the process may have been unable
// to act on its decisions. If there was none, that is the instant t.
func (p *process) trouble(t time.Time) span {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.troubles {
		if !t.Before(s.from) && !t.After(s.to) {
			return s
		}
	}
	return span{t, t}
}

// longestTrouble returns the length of the longest span of trouble that overlaps s.
func (p *process) longestTrouble(s span) (longest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.troubles {
		if !s.to.Before(t.from) && !s.from.After(t.to) {
			longest = max(longest, t.to.Sub(t.from))
		}
	}
	return longest
}

func (p *process) destinationsOf(channel string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.layout.of(channel))
}

// A chronicler puts a process's warnings and errors in the story.
type chronicler struct{ process *process }

func (c chronicler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && c.process.alive()
}

func (c chronicler) Handle(_ context.Context, r slog.Record) error {
	words := []string{r.Message}
	for a := range r.Attrs {
		words = append(words, a.String())
	}
	c.process.world.tell("%s logs: %s", c.process.name, strings.Join(words, " "))
	return nil
}

func (c chronicler) WithAttrs([]slog.Attr) slog.Handler { return c }
func (c chronicler) WithGroup(string) slog.Handler      { return c }
