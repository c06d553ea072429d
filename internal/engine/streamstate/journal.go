// Package streamstate keeps the state of stream scripts in the store.
//
// Each part of a script, such as a query or a table, has a log. A commit appends one segment to the
// log of each part that has changed, so it costs in proportion to the change, and not to the state.
// A log that has outgrown its part is replaced by one that has only what the part still holds.
//
// The script's head lists the logs, and holds the script's clock. Every commit replaces the head, on
// condition that it is as it was read. So of two that have read the same state only one can change it,
// whether they are two nodes, a node and a person, or a commit and its own repeat.
//
// The scope, the keys, the head's JSON and the form of a segment are part of the store's format.
package streamstate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/lang/streamql"
	"github.com/sluice-engine/sluice/internal/store"
)

// A Reader is as much of a [store.StateReader] as a journal needs.
type Reader interface {
	State(context.Context, store.StateKey) (store.StateEntry, error)
}

func scope(channel string) string { return store.ClockOf(channel).Scope }

func headKey(channel string) store.StateKey {
	return store.StateKey{Scope: scope(channel), Key: "head"}
}

// A Head says what the store holds of one script.
type Head struct {
	Clock time.Time `json:"clock,omitzero"` // zero if the script has never run
	Timer time.Time `json:"timer,omitzero"` // when its next timer is due, or zero if it has none
	Parts []Part    `json:"parts,omitempty"`

	Edition int64 `json:"edition"`          // it rises with each commit
	LastLog int64 `json:"last_log"`         // the highest number that a log has had
	Litter  []log `json:"litter,omitempty"` // the logs that belong to no part, and are to be removed
}

// A Part is a [streamql.Part] as the store has it.
type Part struct {
	ID    string            `json:"id"`
	Name  string            `json:"name"`
	Kind  streamql.PartKind `json:"kind"`
	Rows  int64             `json:"rows"`
	Bytes int64             `json:"bytes"` // of memory

	Log log `json:"log"`
	// Churn weighs what has been appended to the log, or has left the part, since the log was last compacted.
	// ChurnSince is when the first of that was stored.
	Churn      int64     `json:"churn,omitempty"`
	ChurnSince time.Time `json:"churn_since,omitzero"`
}

// Part returns the part that has an ID, or nil.
func (h *Head) Part(id string) *Part {
	if i := slices.IndexFunc(h.Parts, func(p Part) bool { return p.ID == id }); i >= 0 {
		return &h.Parts[i]
	}
	return nil
}

// Fits reports whether the head has just the parts of a version of the script.
func (h *Head) Fits(app *streamql.App) bool {
	parts := app.Parts()
	return !h.Clock.IsZero() && len(parts) == len(h.Parts) && !slices.ContainsFunc(parts, func(p streamql.Part) bool { return h.Part(p.ID) == nil })
}

// Bytes returns how much memory the stored state takes in a version of the script.
func (h *Head) Bytes(app *streamql.App) (sum int64) {
	for _, part := range app.Parts() {
		if p := h.Part(part.ID); p != nil {
			sum += p.Bytes
		}
	}
	return sum
}

// A Journal is one script's stored state, with the changes to it that are still to be committed.
// It is not safe for concurrent use.
type Journal struct {
	Head

	store   Reader
	channel string
	stored  store.StateEntry // the head as the store has it
	changes store.Changes
}

// Open reads the head of a channel's script. With a [*DamageError] it returns an empty journal, which can replace the head.
func Open(ctx context.Context, r Reader, channel string) (*Journal, error) {
	stored, err := r.State(ctx, headKey(channel))
	if err != nil {
		return nil, err
	}
	j := &Journal{store: r, channel: channel, stored: stored}
	if stored.Value != nil && json.Unmarshal(stored.Value, &j.Head) != nil {
		j.Head = Head{}
		return j, &DamageError{Channel: channel}
	}
	return j, nil
}

// View calls look with a script's journal, for a reader that does not hold the script still. If the
// script has meanwhile removed a log that look needed, look is called again.
func View(ctx context.Context, r Reader, channel string, look func(*Journal) error) error {
	var damaged []Part
	for {
		j, err := Open(ctx, r, channel)
		if err != nil {
			return err
		}
		err = look(j)
		sameLog := func(a, b Part) bool { return a.Log.Number == b.Log.Number }
		if _, isDamage := errors.AsType[*DamageError](err); !isDamage || slices.EqualFunc(damaged, j.Parts, sameLog) {
			return err
		}
		damaged = j.Parts
	}
}

// IsCurrent reports whether the store still has the head that the journal has.
func (j *Journal) IsCurrent(ctx context.Context) (bool, error) {
	stored, err := j.store.State(ctx, j.stored.StateKey)
	return bytes.Equal(stored.Value, j.stored.Value), err
}

// Restore returns a machine with the stored state of some of a script's parts. The others start
// afresh at start, or at the script's clock if that is later.
func (j *Journal) Restore(ctx context.Context, app *streamql.App, parts []streamql.Part, start time.Time) (*streamql.Machine, error) {
	if start = start.Truncate(time.Millisecond); start.Before(j.Clock) {
		start = j.Clock
	}
	now := j.Clock
	if !j.Fits(app) && (j.Timer.IsZero() || start.Before(j.Timer)) { // No timer is passed over.
		now = start
	}
	var readErr error
	machine, err := app.Restore(now, j.entries(ctx, parts, &readErr))
	switch {
	case readErr != nil:
		return nil, readErr
	case err != nil:
		return nil, &DamageError{Channel: j.channel}
	}
	return machine, nil
}

// entries yields what some parts hold. If it cannot read them all, it ends early and sets err.
func (j *Journal) entries(ctx context.Context, parts []streamql.Part, err *error) iter.Seq[streamql.Entry] {
	return func(yield func(streamql.Entry) bool) {
		wanted := true
		for _, part := range parts {
			if p := j.Part(part.ID); p != nil && wanted && *err == nil {
				*err = j.walk(ctx, p, func(e streamql.Entry) bool {
					wanted = yield(e)
					return wanted
				})
			}
		}
	}
}

// Verify reads every log.
func (j *Journal) Verify(ctx context.Context) error {
	for i := range j.Parts {
		if err := j.walk(ctx, &j.Parts[i], func(streamql.Entry) bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

// Record takes the changes of a machine that runs app. It drops the parts that app does not have.
func (j *Journal) Record(app *streamql.App, machine *streamql.Machine, now time.Time) {
	parts := app.Parts()
	j.drop(func(p Part) bool {
		return !slices.ContainsFunc(parts, func(kept streamql.Part) bool { return kept.ID == p.ID })
	})
	changes := machine.Changes()
	for _, part := range parts {
		if j.Part(part.ID) == nil {
			j.Parts = append(j.Parts, Part{ID: part.ID, Log: j.newLog()})
		}
		p, size := j.Part(part.ID), machine.Size(part.ID)
		if p.Churn += j.appendChanges(p, changes) + max(p.Bytes-size.Bytes, 0); p.Churn > 0 && p.ChurnSince.IsZero() {
			p.ChurnSince = now
		}
		p.Name, p.Kind, p.Rows, p.Bytes = part.Name, part.Kind, size.Rows, size.Bytes
	}
	j.Clock, j.Timer = machine.Now(), time.Time{}
	if due, ok := machine.NextTimer(); ok {
		j.Timer = due
	}
}

// appendChanges appends to a part's log those changes that are its own, and returns their weight.
func (j *Journal) appendChanges(p *Part, changes []streamql.Entry) (weight int64) {
	var s segment
	for i, e := range changes {
		if e.Part == p.ID {
			s = s.with(e)
		}
		if len(s) >= segmentBytes || len(s) > 0 && i == len(changes)-1 {
			weight += int64(len(s)) + segmentWeight
			j.append(&p.Log, s)
			s = nil
		}
	}
	return weight
}

func (j *Journal) newLog() log {
	j.LastLog++
	return log{Number: j.LastLog}
}

func (j *Journal) append(l *log, s segment) {
	j.changes.Written = append(j.changes.Written, store.StateEntry{StateKey: l.key(j.channel, l.Segments), Value: s.sealed()})
	l.Segments++
}

func (j *Journal) drop(picked func(Part) bool) {
	for _, p := range j.Parts {
		if picked(p) {
			j.Litter = append(j.Litter, p.Log)
		}
	}
	j.Parts = slices.DeleteFunc(j.Parts, picked)
}

// Reset gives up the state of the parts that have one of the IDs. With no IDs, it gives
// up that of all parts, and also the clock, which a wrong system clock may have put far ahead.
func (j *Journal) Reset(ids []string) {
	if j.drop(func(p Part) bool { return len(ids) == 0 || slices.Contains(ids, p.ID) }); len(ids) == 0 {
		j.Clock, j.Timer = time.Time{}, time.Time{}
		j.changes.Timers = []store.Timer{{StateKey: store.ClockOf(j.channel)}}
	}
}

// Commit returns the step that stores the changes, together with other steps. The journal takes them
// for stored. So unless the guard is known to have passed, the journal must not be used again.
func (j *Journal) Commit(now time.Time, with ...store.Step) *store.Guard {
	j.Edition++
	read, changes := j.stored, j.changes
	j.stored.Value, _ = json.Marshal(&j.Head) // Texts, numbers and times cannot fail.
	j.changes, changes.Written = store.Changes{}, append(changes.Written, j.stored)

	write := &store.Produce{Products: store.Products{Changes: changes}}
	write.Delivery.Updated = now
	return &store.Guard{Condition: store.Condition{State: []store.StateEntry{read}}, Steps: append(slices.Clip(with), write)}
}
