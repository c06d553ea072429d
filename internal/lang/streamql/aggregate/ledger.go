package aggregate

import (
	"encoding/binary"

	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// An Origin has the IDs of the rows, one for each side of a join, whose leaving takes something
// out of the aggregates. An ID is zero if there is no such row.
type Origin [2]uint64

// A Ledger stores what each row has added to the aggregates, so that just that is taken out again. It
// is needed where that cannot be worked out a second time, as when a joined table has changed meanwhile.
type Ledger struct {
	groups *Groups
	slot   state.Slot
	all    state.List[*entry]
	sides  [2]state.Index[*entry]
}

type entry struct {
	state.Item
	origin Origin
	group  string
	args   value.Event
	link   state.Link[*entry]
	sides  [2]state.Link[*entry]
}

func (e *entry) AppendState(dst []byte) []byte {
	dst = appendInts(dst, int64(e.origin[0]), int64(e.origin[1]))
	return e.args.AppendBinary(value.AppendBinaryText(dst, e.group))
}

// NewLedger puts an empty ledger on the groups' shelf.
func (gs *Groups) NewLedger() *Ledger {
	l := &Ledger{groups: gs}
	l.slot = gs.shelf.Add(l)
	return l
}

// Add is [Groups.Add] for a row that leaves with its origin.
func (l *Ledger) Add(g *Group, origin Origin, args []value.Value) {
	e := &entry{origin: origin, group: g.Key, args: value.Event(args).Detach()}
	l.keep(e)
	l.groups.Add(g, e.ID, e.args)
}

func (l *Ledger) keep(e *entry) {
	const entrySize = 256
	l.groups.shelf.Keep(e, l.slot, entrySize+e.args.Size()+state.IndexSize)
	l.all.Add(&e.link, e, e.ID)
	for side, id := range e.origin {
		if id != 0 {
			var key [binary.MaxVarintLen64]byte
			l.sides[side].Add(binary.AppendUvarint(key[:0], id), &e.sides[side], e, e.ID)
		}
	}
}

// Release takes out all that was added with a row as its origin on one side.
func (l *Ledger) Release(side int, id uint64) {
	var key [binary.MaxVarintLen64]byte
	l.release(l.sides[side].Get(binary.AppendUvarint(key[:0], id)))
}

// Reset takes out everything.
func (l *Ledger) Reset() { l.release(&l.all) }

func (l *Ledger) release(list *state.List[*entry]) {
	for list.First() != nil {
		e := list.First().Item
		g := l.groups.Get([]byte(e.group))
		if l.groups.Remove(g, e.ID, e.args); g.Visit == 0 {
			l.groups.Tidy(g)
		}
		l.drop(e)
	}
}

func (l *Ledger) drop(e *entry) {
	e.link.Remove()
	e.sides[0].Remove()
	e.sides[1].Remove()
	l.groups.shelf.Drop(e)
}

// Clear implements [state.Holder].
func (l *Ledger) Clear() {
	for l.all.First() != nil {
		l.drop(l.all.First().Item)
	}
}

// Load implements [state.Holder].
func (l *Ledger) Load(r *value.Reader) {
	e := &entry{origin: Origin{uint64(r.Int()), uint64(r.Int())}, group: r.Text(), args: r.Event()}
	if len(e.args) != len(l.groups.specs) {
		r.Fail()
	}
	l.keep(e)
}

// Resume rebuilds the aggregates after a load.
func (l *Ledger) Resume() {
	for link := l.all.First(); link != nil; link = link.Next() {
		e := link.Item
		l.groups.Add(l.groups.Get([]byte(e.group)), e.ID, e.args)
	}
}
