package projecttest

import (
	"cmp"
	"time"

	"github.com/sluice-engine/sluice/internal/config"
	"github.com/sluice-engine/sluice/internal/lang/js"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/rules/route"
)

// A Rerunner takes stored messages through a configuration as a case would, with their recordings in the part of
// every other system. It is safe for concurrent use, except with the messages of stream scripts that keep state.
type Rerunner struct {
	routes *route.Table
	inputs map[string]*input // by channel
	world  *world
}

// NewRerunner returns a rerunner whose stream scripts have no state yet.
func NewRerunner(cfg *config.Config) *Rerunner {
	r := &Rerunner{routes: cfg.Routes(), inputs: map[string]*input{}, world: newWorld(&Case{})}
	for _, c := range cfg.Channels {
		r.inputs[c.Name] = &input{target: ops.Addressee{Channel: c}}
	}
	return r
}

// A Rerun is what has come of a recording.
type Rerun struct {
	Deliveries []Remade
	Timed      []Remade                     // those of the timers that were due before the message
	Emitted    map[string][]message.Message // by channel
	Log        []string
}

// Remade is a delivery of a [Rerun].
type Remade struct {
	message.Parcel
	// Sends is set if its scripts have let it through, and Fails if they, or its action, have gone wrong.
	// With neither, it is filtered, or waits for a predecessor.
	Sends, Fails bool
	// Unanswered is set if it fails because the recording has no answer to a call.
	Unanswered bool
	Exchanges  []message.Exchange
	Earlier    *ops.Recorded // its counterpart, or nil
}

// Rerun runs a recording's message, whose channel must be in the configuration.
func (r *Rerunner) Rerun(recording *ops.Recording) Rerun {
	m := recording.Message
	t := r.turnAt(m.Channel, m.Received, newPast(recording))
	rerun := Rerun{Timed: t.timed()}
	p := &passage{turn: t, routed: t.routes.RouteOrFail(m)}
	p.add(p.routed, p.routed.Emitted)
	p.attemptAll()
	rerun.Deliveries, rerun.Emitted, rerun.Log = p.remade(), t.emitted, t.log
	return rerun
}

// Advance moves the clock of a stream script that keeps state, and returns what its timers make on the way.
func (r *Rerunner) Advance(channel string, to time.Time) []Remade {
	return r.turnAt(channel, to, newPast(&ops.Recording{})).timed()
}

func (r *Rerunner) turnAt(channel string, now time.Time, past *past) *turn {
	t := &turn{input: r.inputs[channel], world: r.world, routes: r.routes.Only(channel, past.staging), now: now, past: past}
	t.sent, t.emitted = map[string][]message.Parcel{}, map[string][]message.Message{}
	if !t.target.Channel.IsStateful() {
		t.world = &world{} // Nothing in it outlasts the message, so other turns need not wait.
	}
	return t
}

func (t *turn) timed() (all []Remade) {
	if t.machine() != nil {
		for _, p := range t.fireTimers() {
			all = append(all, p.remade()...)
		}
	}
	return all
}

func (p *passage) remade() []Remade {
	all := make([]Remade, len(p.deliveries))
	for i, d := range p.deliveries {
		dest := p.destination(d.Address.Destination)
		isScripts := !d.sends || dest.Action != nil // Any other problem is the receiver's.
		fails := isScripts && d.Problem.Cause != "" && d.State != message.Filtered
		all[i] = Remade{Parcel: d.Parcel, Sends: d.sends && !fails, Fails: fails, Earlier: d.earlier}
		if d.echo != nil {
			all[i].Unanswered, all[i].Exchanges = d.echo.unanswered, d.echo.made
		}
	}
	return all
}

// rerun is [turn.run] with a past.
func (t *turn) rerun(d *delivery, uses []string, round func(js.Setting) js.Outcome) js.Outcome {
	setting := t.past.setting(d.Address.Destination, d.earlier)
	if len(uses) > 0 {
		d.echo = cmp.Or(d.echo, t.past.newEcho(d.earlier))
		setting.Host = d.echo
	}
	out := round(setting)
	if t.noteRuns(out.Runs); out.Ending == js.Aborted {
		out.Ending, out.Problem = js.Failed, message.ProblemOf(out.Err)
	}
	if out.Ending == js.Returned {
		t.noteEmitted(route.Emitted(&d.Parcel, out.Emitted, t.now)...)
		d.Workings.OwnMeta = d.Workings.OwnMeta.Merged(out.Meta)
	}
	d.Workings.OwnMeta = d.Workings.OwnMeta.Merged(out.Legacy)
	return out
}

// goAsBefore is [passage.judge] with a past. A delivery that is new succeeds with no reply.
func (d *delivery) goAsBefore(dest *config.Destination) {
	earlier := d.earlier
	if d.State = message.Delivered; earlier == nil || earlier.State == message.Filtered || earlier.Unscripted {
		return
	}
	if d.State, d.Problem, d.reply = earlier.State, (message.Problem{Cause: earlier.Error}), earlier.Reply; dest.Ack != nil {
		d.Workings.OwnMeta = d.Workings.OwnMeta.Merged(earlier.Workings.OwnMeta) // It has what the ack_script set.
	}
}
