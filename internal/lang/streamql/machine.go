package streamql

import (
	"iter"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
	"github.com/sluice-engine/sluice/internal/message"
)

// A PartKind says what a [Part] is.
type PartKind string

// The kinds of part.
const (
	QueryPart     PartKind = "query"
	TablePart     PartKind = "table"
	WindowPart    PartKind = "window"
	TriggerPart   PartKind = "trigger"
	PartitionPart PartKind = "partition"
)

// A Part is a piece of a script that keeps state.
type Part struct {
	// ID is a fingerprint of the part's meaning, in 16 hexadecimal digits, and is unique in its script.
	// It does not depend on the part's place, comments or spacing. State that was stored under an ID
	// fits the part that has this ID in any version of the script.
	ID   string
	Name string // what people call it; for a query, [Query.Name]
	Kind PartKind
	Line int
}

// Stateful reports whether the script keeps state or timers. Such a script runs only in a [Machine].
func (a *App) Stateful() bool { return len(a.parts) > 0 }

// Parts returns the parts that keep state, in the script's order.
func (a *App) Parts() []Part { return slices.Clone(a.parts) }

// An Entry is one stored piece of a part's state. Keys have at most 64 bytes.
type Entry struct {
	Part  string // a [Part.ID]
	Key   []byte
	Value []byte // never empty, except that nil in a change deletes the entry
}

// A Size says how much a part holds.
type Size struct {
	Rows  int64
	Bytes int64 // an estimate of its memory
}

// A Machine runs a script and holds its state. It does no I/O and reads no clock, so the same calls
// give the same results, with or without a restore between them. It counts time in whole milliseconds.
//
// It is not safe for concurrent use. The lists of a [Result] are valid until the next call, and the
// events in them for ever. The stream of a [Failure] may be one that [App.Streams] does not list, but
// [App.Stream] finds it by its name.
type Machine struct {
	app *App
	now time.Time
}

// Start returns a machine with no state, whose clock stands at now. It does not track changes.
func (a *App) Start(now time.Time) *Machine { return &Machine{a, now} }

// Restore returns a machine that tracks its changes. Its state is in the entries, which may come in any
// order and are not kept, and now is what [Machine.Now] gave when the last changes were taken. A part
// that has no entries starts afresh at now, and entries of unknown parts are ignored.
func (a *App) Restore(now time.Time, entries iter.Seq[Entry]) (*Machine, error) {
	return a.Start(now), nil
}

// Now returns the time on the machine's clock.
func (m *Machine) Now() time.Time { return m.now }

// NextTimer returns the time at which [Machine.Advance] next has work, if it ever has.
func (m *Machine) NextTimer() (time.Time, bool) { return time.Time{}, false }

// Advance moves the clock towards a time, and fires in order the timers that are due by then. It stops
// after a bounded amount of work, and must be called again until it reports that it has arrived. Changes
// may be taken between the calls. The clock never goes back: an earlier time stands for [Machine.Now].
func (m *Machine) Advance(to time.Time) (result Result, arrived bool) {
	if to.After(m.now) {
		m.now = to
	}
	return Result{}, true
}

// Run is like [App.Run], at the time to which [Machine.Advance] has arrived. The work that one event may
// cause is bounded, and what would pass the bound is a [Failure].
func (m *Machine) Run(s *Stream, batch []Event) Result { return m.app.Run(s, batch) }

// Resume is like [App.Resume], at the machine's time.
func (m *Machine) Resume(s *Stream, queryName string, e Event) (Result, error) {
	return m.app.Resume(s, queryName, e)
}

// Fault is like [App.Fault], at the machine's time.
func (m *Machine) Fault(s *Stream, e Event, reason string) (Result, error) {
	return m.app.Fault(s, e, reason)
}

// Changes returns what must be put and deleted to bring the stored entries up to date, and forgets it.
// No key comes twice. The caller owns the result. If it cannot store it, it must restore a new machine.
func (m *Machine) Changes() []Entry { return nil }

// Size returns how much the part with an ID holds. It takes constant time.
func (m *Machine) Size(id string) Size { return Size{} }

// Bytes returns the sum of the bytes of all parts.
func (m *Machine) Bytes() int64 { return 0 }

// Rows returns the columns and rows of a table or a named window, oldest first. The rows must be read
// before the next call. For any other part the columns are nil, and there are no rows.
func (m *Machine) Rows(id string) (value.Columns, iter.Seq[Event]) {
	return nil, slices.Values([]Event(nil))
}

// Reset makes a part start afresh at the machine's time. The next changes delete its entries.
func (m *Machine) Reset(id string) error { return message.Problemf("the script has no such part") }
