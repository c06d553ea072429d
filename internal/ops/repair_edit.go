package ops

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/format/spreadsheet"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/route"
	"github.com/sluice-engine/sluice/internal/store"
)

// Edited is a delivery that has just been corrected.
type Edited struct {
	Delivery
	GoesTo *Heading `json:"goes_to,omitempty" doc:"Where the correction goes."`
}

// Edit corrects what a waiting or failed delivery sends, and keeps the earlier
// version. A failed delivery stays failed, unless start is set: that retries it
// and starts its queue.
func (rs Repairs) Edit(ctx context.Context, id message.ID, body io.Reader, start bool) (_ Edited, err error) {
	act := rs.act("edit", describeDelivery(id))
	defer act.End(&err)
	if start {
		act.Subject += " --start"
	}
	if err := rs.needWithin(auth.Operator); err != nil {
		return Edited{}, err
	}
	d, err := rs.finder.get(ctx, id)
	if err != nil {
		return Edited{}, err
	}
	limit := 64 * setting.MB
	if c, err := rs.channel(d.Address.Channel); err == nil {
		limit = c.MaxMessageSize
	}
	share := rs.intake.Budget.Share()
	defer share.Release()
	if err := readBody(body, limit, &share); err != nil {
		return Edited{}, err
	}
	corrected, err := share.Load(ctx, d.Address.Channel)
	if err != nil {
		return Edited{}, err
	}
	share.EndTurn() // Other messages must be able to load while the repair below waits for an attempt.
	if err := rs.tag(ctx, act, nil, d.MessageID); err != nil {
		return Edited{}, err
	}
	if err := act.Begin(); err != nil {
		return Edited{}, err
	}

	d, err = rs.repairer.applyToOne(ctx, id, func(p message.Parcel, routes *route.Table, now time.Time) (store.Step, error) {
		return edit(&p, corrected, routes, now)
	})
	if err != nil {
		return Edited{}, err
	}
	act.Outcome = auth.Done // The correction is stored, whatever follows.
	if start {
		if err := rs.resume(ctx, d); err != nil {
			act.Result = "corrected, but not started"
			return Edited{}, reject.Conflict.Errorf("delivery %d is corrected, but was not started: %v", id, err)
		}
	}
	p, _, leave, err := rs.finder.read(ctx, id)
	defer leave()
	return Edited{rs.viewDelivery(p.Delivery), heading(rs.node.Config(), &p)}, err
}

// resume retries a delivery if it is failed, and starts its queue.
func (rs Repairs) resume(ctx context.Context, d message.Delivery) (err error) {
	if d.State == message.Failed {
		if d, err = rs.repairer.applyToOne(ctx, d.ID, Repair{}.retry); err != nil {
			return err
		}
		if d.State == message.Failed {
			return fmt.Errorf("its script failed again: %s", rs.viewProblem(d.Problem))
		}
	}
	if d.Queue != "" && rs.dispatcher.Queue(d.Queue).Status != message.Running {
		_, err = Control(rs).StartQueue(ctx, d.Queue)
	}
	return err
}

func edit(p *message.Parcel, corrected []byte, routes *route.Table, now time.Time) (store.Step, error) {
	if p.Query {
		return nil, errQuery(p.ID)
	}
	if !unfinished(p) {
		return nil, misfit(p, "edited", "waiting or failed")
	}
	if p.Address.Destination == message.OnStart {
		return nil, fmt.Errorf("delivery %d runs on_start, which has no message to correct; mend the script, and run sluice reload", p.ID)
	}
	next, err := payload.Corrected(p.Payload, corrected)
	// A slip in the editor must not spoil a payload that was well formed.
	if err == nil && payload.Open(p.Payload).Check() == nil {
		err = payload.Open(next).Check()
	}
	if err != nil {
		return nil, fmt.Errorf("delivery %d was not changed: %s", p.ID, message.ProblemOf(err).Full())
	}
	if bytes.Equal(next.Bytes, p.Payload.Bytes) {
		return nil, fmt.Errorf("delivery %d already has this payload, so nothing was changed", p.ID)
	}
	if parts := payload.Split(next, spreadsheet.Settings{}); parts.Len > 1 && p.Address.Destination != "" {
		return nil, fmt.Errorf("delivery %d was not changed: the correction holds %d messages, and a delivery is one", p.ID, parts.Len)
	}

	step := revision(p, now)
	step.Payload, step.Reason = &next, store.ByEdit
	d := &step.Delivery
	renew(d)
	d.Key, d.Edited, d.Refused = message.NewKey(), true, false
	edited := *p
	edited.Payload, edited.Edited = next, true
	d.Lines = d.Lines.With(routes.ParcelLines(d.Queue, &edited))
	return step, nil
}
