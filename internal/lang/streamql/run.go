package streamql

import (
	"slices"

	"github.com/sluice-engine/sluice/internal/lang/streamql/expr"
	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
	"github.com/sluice-engine/sluice/internal/message"
)

// MaxGrowth bounds what the queries make of one batch or timer. The events that they insert may come,
// by [Event.Size], to this plus, for each query, the size of the batch and of the script's state. An
// event that would take more fails.
const MaxGrowth = 256 << 20

var errTooMuch = message.Problemf("the queries make over %d MiB of events from one batch; select fewer columns, or filter sooner", MaxGrowth>>20)

// A Record is an event on a stream.
type Record struct {
	Stream *Stream
	Event  Event
}

// A Result is all that came of a batch. Each list is in order of occurrence.
type Result struct {
	Outputs  []Record // the events that reached a sink
	Failures []Failure
	// Inserted has the events that any query inserted into one of [App.Streams], other than a named
	// window. They are gathered only after [Machine.Trace].
	Inserted []Record
}

func (r *Result) len() int { return len(r.Outputs) + len(r.Failures) + len(r.Inserted) }

func (r *Result) empty() {
	if r.len() > 0 {
		r.Outputs, r.Failures, r.Inserted = state.Emptied(r.Outputs), nil, state.Emptied(r.Inserted)
	}
}

// Run passes a batch of events, which must have the stream's columns, through
// the queries. The batch stays whole: each reader of a stream, in the script's
// order, takes all of it, and what that inserts runs to its end before the next
// reader starts. Nothing is remembered from one call to the next.
func (a *App) Run(s *Stream, batch []Event) *Result {
	m := a.borrow()
	defer a.giveBack(m)
	return m.Run(s, batch)
}

// Resume runs the event of a [Failure] again, from the named query on. It fails
// if the script has changed so that no such query reads the stream.
func (a *App) Resume(s *Stream, queryName string, e Event) (*Result, error) {
	m := a.borrow()
	defer a.giveBack(m)
	return m.Resume(s, queryName, e)
}

// Fault runs an event that a sink could not deliver through the sink's fault
// stream, with reason as its _error. It fails unless s.OnError is [policy.Stream].
func (a *App) Fault(s *Stream, e Event, reason string) (*Result, error) {
	m := a.borrow()
	defer a.giveBack(m)
	return m.Fault(s, e, reason)
}

// borrow returns a machine with no state, at the present time.
func (a *App) borrow() *Machine {
	m, ok := a.idle.Get().(*Machine)
	if !ok {
		return a.Start(a.now())
	}
	m.space.Now = a.now().UnixMilli()
	return m
}

func (a *App) giveBack(m *Machine) {
	if !a.Stateful() {
		m.result, m.input = new(Result), state.Emptied(m.input)
		m.frame.Reset()
		a.idle.Put(m)
	}
}

// A budget keeps count of what the queries make of one batch or timer.
type budget struct {
	made, room        int
	held              int64 // the size of the state beforehand
	forTimer, widened bool
}

// begin makes ready for a batch from outside, and returns its rows.
func (m *Machine) begin(batch []Event) []state.Row {
	m.result.empty()
	if len(m.input) != len(batch) {
		m.input = slices.Grow(state.Emptied(m.input), len(batch))[:len(batch)]
	}
	for i, e := range batch {
		m.input[i].Values, m.input[i].Time = e, m.space.Now
	}
	m.beginStep(m.space.Now, false)
	return m.input
}

func (m *Machine) beginStep(now int64, forTimer bool) {
	m.frame.Now, m.frame.Allowance = now, expr.MaxExamined
	b := &m.budget
	b.made, b.room, b.forTimer, b.held, b.widened = 0, MaxGrowth, forTimer, m.space.Bytes, false
}

// affords reports whether the queries may make so many bytes more. Few steps come
// near the bound, so the part of it that takes work to find is added only then.
func (m *Machine) affords(size int) bool {
	b := &m.budget
	if b.made+size > b.room && !b.widened {
		each := int(b.held)
		for i := 0; i < len(m.input) && !b.forTimer; i++ {
			each += m.input[i].Values.Size()
		}
		b.room, b.widened = b.room+each*len(m.queries), true
	}
	return b.made+size <= b.room
}

// newEvent returns an event of nulls. Many share one allocation.
func (m *Machine) newEvent(columns int) Event {
	const slabSize = 128
	if len(m.slab)-m.cut < columns {
		m.slab, m.cut = make([]value.Value, max(columns, slabSize)), 0
	}
	m.cut += columns
	return m.slab[m.cut-columns : m.cut : m.cut]
}

// takeBack undoes the last newEvent. Nothing may use the event afterwards.
func (m *Machine) takeBack(e Event) {
	clear(e)
	m.cut -= len(e)
}

// A reader takes the batches of a stream: it is one input of a query, or a partition.
type reader struct {
	Query
	stream *Stream
	// take returns the rows that failed. The key is that of the partition in which the batch is, if any.
	take func(m *Machine, key string, batch []state.Row) []refusal
	// keyed, unless it is nil, stands for the stream in failures, because the event does not tell its key.
	keyed *Stream
	alone bool // set if the later readers get even the events that this one fails on
	// screen, unless it is nil, is the query's first filter, and cannot fail.
	screen *expr.Expr
}

// ignores reports whether a batch is a single event that the reader's query would drop at once.
// Most events end in this way, so it pays to find out before the query is set to work.
func (r *reader) ignores(f *expr.Frame, batch []state.Row) bool {
	if r.screen == nil || len(batch) > 1 {
		return false
	}
	f.In = batch[0].Values
	passes, _ := r.screen.Eval(f)
	return !passes.IsTrue()
}

func appendRecords(records []Record, s *Stream, batch []state.Row) []Record {
	for i := range batch {
		records = append(records, Record{s, batch[i].Values})
	}
	return records
}

func (m *Machine) enter(s *Stream, key string, batch []state.Row) {
	if s.window != nil {
		m.offer(s.window.inlet, key, batch)
		return
	}
	if s.Kind == Sink {
		m.result.Outputs = appendRecords(m.result.Outputs, s, batch)
	}
	m.offer(s.readers, key, batch)
}

// offer gives a batch to each reader of a stream, less the events that have
// failed in an earlier one.
func (m *Machine) offer(readers []*reader, key string, batch []state.Row) {
	for _, r := range readers {
		if len(batch) == 0 {
			return
		}
		if r.ignores(&m.frame, batch) {
			continue
		}
		earlier := len(m.result.Failures)
		if refused := r.take(m, key, batch); refused != nil {
			batch = m.reject(r, key, batch, refused, earlier)
		}
	}
}
