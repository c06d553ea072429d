package ops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

// Detail is all that is known of one delivery.
type Detail struct {
	Delivery
	Key       string       `json:"idempotency_key,omitempty"`
	Config    string       `json:"config,omitempty" doc:"The digest of the configuration that made it."`
	InForce   bool         `json:"config_in_force,omitempty" doc:"That configuration is this node's now."`
	Line      string       `json:"line,omitempty" doc:"Its value for the queue's order_by, or the first of several."`
	Lines     []string     `json:"lines,omitempty" doc:"All its values for order_by, if it has several. It stands in the line of each."`
	GoesTo    *Heading     `json:"goes_to,omitempty" doc:"Where it will go, if it is waiting or failed."`
	Meta      message.Meta `json:"meta,omitempty" doc:"With what scripts have set. A value that is no string is given as JSON."`
	Payload   Preview      `json:"payload" doc:"What it sends."`
	Deferred  bool         `json:"deferred,omitempty" doc:"Its scripts have yet to run, within an attempt, so the payload is what they will get."`
	Prepared  *Preview     `json:"prepared,omitempty" doc:"Its part of what the channel's transform made, if that differs."`
	Original  *Preview     `json:"original,omitempty" doc:"The message as it came, if that differs."`
	Versions  []Version    `json:"versions,omitempty" doc:"The payloads that transforms and edits have given it, numbered from 1."`
	History   []Attempt    `json:"history" doc:"Its first 5 and last 20 attempts."`
	Runs      []Run        `json:"runs,omitempty" doc:"The latest run of each script that printed or called anything."`
	Relatives []Relative   `json:"relatives,omitempty"`
	LedToMore bool         `json:"led_to_more,omitempty" doc:"More deliveries followed from it than the 20 among its relatives."`
	Emitted   bool         `json:"emitted,omitempty" doc:"Its successor came of emit."`
	Wait      *Advice      `json:"wait,omitempty" doc:"What it waits for, if it is waiting or failed."`
	Withheld  bool         `json:"withheld,omitempty" doc:"All that came from a message, a reply or a script is left out, because the asker is a viewer or there is an obstacle."`
	Obstacle  string       `json:"obstacle,omitempty" doc:"Why nobody can see the payload now: it is damaged, or the audit log cannot be written."`
}

// LineFact returns the label and the text with which a person is shown the delivery's lines.
func (d *Detail) LineFact() (name, value string) {
	if len(d.Lines) > 0 {
		return "Lines", strings.Join(d.Lines, ", ")
	}
	return "Line", d.Line
}

// ConfigFact says which configuration made the delivery. It is empty if that is not known.
func (d *Detail) ConfigFact() string {
	switch {
	case d.Config == "":
		return ""
	case d.InForce:
		return d.Config + ", which is in force"
	}
	return d.Config + ", which is no longer in force"
}

// withhold removes everything private. Of payloads and replies, only the format and the size
// remain.
func (d *Detail) withhold() {
	d.Withheld, d.Line, d.Lines, d.Meta, d.Labels = true, "", nil, nil, Labels{}
	d.GoesTo, d.Runs = nil, nil
	previews := []*Preview{&d.Payload, d.Prepared, d.Original}
	for _, a := range d.History {
		previews = append(previews, a.Reply)
	}
	for _, v := range previews {
		if v != nil {
			*v = Preview{Format: v.Format, Size: v.Size}
		}
	}
}

// A Preview is the start of a payload, as text.
type Preview struct {
	Format      message.Format `json:"format"`
	ContentType string         `json:"content_type,omitempty"`
	Size        int            `json:"size"`
	Text        string         `json:"text"`
	Truncated   bool           `json:"truncated,omitempty"`
}

// A Version is one payload that a delivery has had.
type Version struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason" enum:"channel,transform,edit"`
	Size   int       `json:"size"`
}

// An Attempt is one try at a delivery.
type Attempt struct {
	Number            int             `json:"number"`
	Time              time.Time       `json:"time"`
	DurationMS        float64         `json:"duration_ms"`
	Outcome           message.Outcome `json:"outcome" enum:"delivered,send_error,refusal"`
	Error             string          `json:"error,omitempty"`
	PossibleDuplicate bool            `json:"possible_duplicate,omitempty"`
	Status            string          `json:"status,omitempty" doc:"The reply's HTTP status or HL7 code."`
	Reply             *Preview        `json:"reply,omitempty"`
}

// End returns when the attempt ended. A version that its scripts made lies before that, and after its start.
func (a Attempt) End() time.Time {
	return a.Time.Add(time.Duration(a.DurationMS * float64(time.Millisecond)))
}

func preview(p message.Payload) *Preview {
	const shown = 64 << 10
	v := &Preview{Format: p.Format, ContentType: p.ContentType, Size: len(p.Bytes), Text: payload.Text(p)}
	if len(v.Text) > shown {
		v.Text, v.Truncated = strings.ToValidUTF8(v.Text[:shown], ""), true
	}
	return v
}

// Show returns as much as the actor may see of all that is known of a delivery.
func (ds Deliveries) Show(ctx context.Context, id message.ID) (_ Detail, err error) {
	act := ds.act("show", describeDelivery(id))
	defer act.End(&err)
	if err := ds.needWithin(auth.Viewer); err != nil {
		return Detail{}, err
	}
	p, history, leave, err := ds.finder.read(ctx, id)
	defer leave()
	if err != nil && (p.ID == 0 || !errors.Is(err, store.ErrDamaged)) {
		return Detail{}, err
	}
	if err == nil && ds.seesPrivate() {
		err = ds.recordLook(ctx, act, history.Index)
	}
	var obstacle string
	// If the payload is damaged or the audit log cannot be written, the person still needs
	// the rest, and is shown what a viewer would be.
	if err != nil {
		ds.actor.Role, obstacle = auth.Viewer, err.Error() // ds is a copy, so this holds for this call only.
	}
	detail := Detail{
		Delivery: ds.viewDelivery(p.Delivery), Key: p.Key, Line: p.Lines.First(), Meta: maps.Collect(p.Meta().Texts()),
		Payload: *preview(p.Payload), History: []Attempt{}, Obstacle: obstacle,
		Runs: ds.viewRuns(history.Runs), Emitted: hasEmitted(ds.node.Config(), &p.Delivery),
	}
	detail.Config, detail.InForce = p.Config, p.Config != "" && p.Config == ds.node.Config().Digest
	detail.Labels = Labels{Type: typeOf(p.Message.Payload), Index: history.Index}
	ds.scope.concealOrigin(detail.Meta)
	if p.Lines.Several() {
		detail.Lines = slices.Collect(p.Lines.All())
	}
	if !bytes.Equal(p.Payload.Bytes, p.Message.Payload.Bytes) {
		detail.Original = preview(p.Message.Payload)
	}
	if p.Part != nil && p.Changed() {
		detail.Prepared = preview(*p.Part)
	}
	if p.State.Waiting() || p.State == message.Failed {
		detail.GoesTo, detail.Deferred = heading(ds.node.Config(), &p), p.Deferred
	}
	for _, v := range history.Versions {
		detail.Versions = append(detail.Versions, Version{v.Time, v.Reason, len(v.Payload.Bytes)})
	}
	for _, a := range history.Attempts {
		view := Attempt{
			Number: a.Number, Time: a.Started, DurationMS: float64(a.Duration.Microseconds()) / 1000,
			Outcome: a.Outcome, Error: ds.viewProblem(a.Problem), PossibleDuplicate: a.Unanswered,
		}
		if a.Reply != nil {
			view.Status, view.Reply = a.Reply.Status, preview(a.Reply.Payload)
		}
		detail.History = append(detail.History, view)
	}
	if !ds.seesPrivate() {
		detail.withhold()
	}
	if err := ds.relate(ctx, &detail, &history); err != nil {
		return Detail{}, err
	}
	detail.Wait, err = ds.advise(ctx, p.Delivery)
	return detail, err
}

// CurrentVersion asks [Deliveries.Payload] for what a delivery sends now.
const CurrentVersion = -1

// Payload returns one version of a delivery's payload, to be downloaded. Version 0 is the message as it came.
func (ds Deliveries) Payload(ctx context.Context, id message.ID, version int) (message.Payload, error) {
	subject := describeDelivery(id)
	if version != CurrentVersion {
		subject += fmt.Sprint(" --version ", version)
	}
	return ds.payload(ctx, ds.act("download", subject), id, version)
}

// PayloadToEdit returns what a delivery sends now, to be shown in the console's editor. Its
// fingerprint is the same on every node and in every session, and tells nothing of the payload.
func (ds Deliveries) PayloadToEdit(ctx context.Context, id message.ID) (_ message.Payload, fingerprint string, _ error) {
	p, err := ds.payload(ctx, ds.act("show", describeDelivery(id)+" in the editor"), id, CurrentVersion)
	if err != nil {
		return p, "", err
	}
	fingerprints, err := ds.store.Fingerprints(ctx, fmt.Sprintf("payload %d %x", id, sha256.Sum256(p.Bytes)))
	if err != nil {
		return message.Payload{}, "", err
	}
	return p, fingerprints[0], nil
}

func (ds Deliveries) payload(ctx context.Context, act *auth.Act, id message.ID, version int) (_ message.Payload, err error) {
	defer act.End(&err)
	if err := ds.needWithin(auth.Operator); err != nil {
		return message.Payload{}, err
	}
	p, history, leave, err := ds.finder.read(ctx, id)
	defer leave()
	chosen := p.Payload
	switch {
	case err != nil:
	case p.PayloadGone:
		err = errPayloadGone(id, "shown")
	case version == CurrentVersion:
	case version == 0:
		chosen = p.Message.Payload
	case version < 0 || version > len(history.Versions):
		err = reject.NotFound.Errorf("delivery %d has no version %d; its last is %d", id, version, len(history.Versions))
	default:
		chosen = history.Versions[version-1].Payload
	}
	if err == nil {
		err = ds.recordLook(ctx, act, history.Index)
	}
	if err != nil {
		return message.Payload{}, err
	}
	return chosen, nil
}
