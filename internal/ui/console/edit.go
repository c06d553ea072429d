package console

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/sluice-engine/sluice/internal/base/link"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/ui/console/display"
)

// A correction is the state of the page on which a delivery is edited.
type correction struct {
	ops.Standing
	editor display.Editor

	Path       string
	Base       string // identifies the payload that the correction starts from
	Obstacle   string // why it cannot be edited as text
	Text       string
	StartLabel string
}

// Rows returns the height of the text box in which the payload is corrected.
func (d *correction) Rows() int { return min(max(strings.Count(d.Text, "\n")+3, 10), 28) }

func (v *visit) openCorrection() (*correction, error) {
	id, err := v.deliveryID()
	if err != nil {
		return nil, err
	}
	p, err := v.services.Deliveries.PayloadToEdit(v.ctx, id)
	if err != nil {
		return nil, err
	}
	digest := hmac.New(sha256.New, []byte(v.session))
	digest.Write(p.Bytes)
	d := &correction{Path: link.Delivery(id), Base: fmt.Sprintf("%x", digest.Sum(nil)[:8]), StartLabel: "Save and send"}
	if d.Standing, err = v.services.Deliveries.Standing(v.ctx, id); err != nil {
		return nil, err
	}
	if d.Wait == nil {
		return nil, invalid("delivery %d is %s, and only a waiting or failed delivery can be edited", id, d.State)
	}
	if d.editor, err = display.Edit(p); err != nil {
		d.Obstacle = err.Error()
	}
	switch d.Text = d.editor.Text; {
	case d.State == message.Failed && d.startsQueue():
		d.StartLabel = "Save, retry and start the queue"
	case d.State == message.Failed:
		d.StartLabel = "Save and retry"
	case d.startsQueue():
		d.StartLabel = "Save and start the queue"
	}
	return d, nil
}

func (d *correction) startsQueue() bool { return d.Queue != "" && d.QueueState != message.Running }

func (d *correction) show(v *visit) error {
	const lead = "The message as it came is kept, and so is each earlier version."
	return render(v, "edit", page{Title: fmt.Sprint("Edit delivery ", d.ID), Lead: lead, Section: "/deliveries"}, d)
}

func showEditor(v *visit) error {
	d, err := v.openCorrection()
	if err != nil {
		return err
	}
	return d.show(v)
}

func saveText(v *visit) error {
	d, err := v.openCorrection()
	if err != nil {
		return err
	}
	if d.Obstacle != "" {
		return v.again(invalid("nothing was changed, because %s", d.Obstacle), d.show)
	}
	d.Text = v.r.PostForm.Get("payload")
	corrected, err := d.editor.Bytes(d.Text)
	if err != nil {
		return v.again(invalid("nothing was changed, because %v", err), d.show)
	}
	return d.save(v, bytes.NewReader(corrected))
}

func saveFile(v *visit) error {
	d, err := v.openCorrection()
	if err != nil {
		return err
	}
	// Reading the part as it comes keeps the payload out of temporary files.
	parts, err := v.r.MultipartReader()
	if err != nil {
		return v.again(invalid("choose a file to upload"), d.show)
	}
	file, err := parts.NextRawPart()
	if err != nil {
		return v.again(invalid("the upload broke off, so nothing was changed"), d.show)
	}
	return d.save(v, file)
}

func (d *correction) save(v *visit, corrected io.Reader) error {
	if v.form.text("base") != d.Base {
		return v.again(invalid("the payload has been changed since you opened it, so yours was not saved. Look at the delivery in another tab; saving again replaces that change"), d.show)
	}
	start := v.form.checked("start")
	after, err := v.services.Repairs.Edit(v.ctx, d.ID, corrected, start)
	switch {
	case err != nil:
		return v.again(err, d.show)
	case start && d.startsQueue():
		return v.done(link.Queue(d.Queue), "Delivery %d is corrected, and queue %s is started.", d.ID, d.Queue)
	case start && d.State == message.Failed:
		return v.done(d.Path, "Delivery %d is corrected, and is retried.", d.ID)
	case after.State == message.Failed:
		return v.done(d.Path, "Delivery %d is corrected. It stays in the error queue until it is retried.", d.ID)
	}
	return v.done(d.Path, "Delivery %d is corrected.", d.ID)
}
