package store

import (
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
)

// A Step is one change to a store. The fields that a comment calls a result are
// filled in by the commit, and hold only if it succeeded.
type Step interface {
	// durable reports whether someone is told that the step is safe, so that it
	// must be synced before the commit returns.
	durable() bool
}

// Durable reports whether a commit that includes a step must be synced before it returns.
func Durable(step Step) bool { return step.durable() }

// Accept stores messages with their deliveries, and numbers them.
type Accept struct {
	Messages    []*message.Routed
	Idempotency *Idempotency
	Bookmark    *Bookmark
	// Extends, unless it is zero, is a stored message whose deliveries were too many for
	// one step. Messages then holds it alone, without its bytes, with further deliveries.
	Extends message.ID

	// Results. First is the first message's ID, or the one that Idempotency's key got
	// before. KeyReused is set, and nothing is stored, if that was for other bytes.
	First     message.ID
	KeyReused bool
	Remaining int // how much of Idempotency's request is still to be stored, counted as its After is
	// BookmarkMoved is set, and nothing is stored, if the stored position is not Bookmark's From.
	BookmarkMoved bool
}

// Idempotency makes an [Accept] store nothing if its channel has seen the key within [KeyLifetime].
//
// A large request is stored by several steps. Each stores its messages only if they
// are just those that come next, so a repeat goes on where the first was cut short.
type Idempotency struct {
	Channel string
	Key     string
	Digest  []byte // of the bytes that came with the key
	Time    time.Time
	// After is how many of the request's messages follow those of this step, or how
	// many deliveries follow to extend its one message.
	After int
	// Transient has the key forgotten as soon as nothing follows.
	Transient bool
}

// A Bookmark is how far a source that fetches has got.
type Bookmark struct {
	Channel  string
	Key      string
	Position string
	From     *string // If it is not nil, the stored position must be this one, or absent if this is "".
}

// Replay stores new deliveries of messages that are already stored, and numbers them.
type Replay struct {
	Drafts []message.Draft
	By     Signature

	// Result: false if a message has been removed meanwhile, so nothing was stored.
	Applied bool
}

// Settle is the one way in which an attempt ends. It stores the attempt, what that made
// of the delivery, and all that it produced. It also ends the claim, and passes the outcome on
// to the deliveries that come after this one. It never changes the delivery's queue or lines.
//
// Storing an attempt again changes nothing, but counts as settled and makes the lane stale.
// One commit may settle several deliveries of a line, if it does so in their order.
type Settle struct {
	Delivery message.Delivery
	Attempt  message.Attempt
	Due      time.Time // of the next attempt, if the delivery stays queued
	Products
	// Dependents says where the deliveries that come after this one probably are.
	Dependents []schedule.Lane

	// Result: an entry in Changes.Read has changed meanwhile, so nothing was stored. The
	// later settles of the same [Guard] are then outdated too, so that none overtakes this one.
	Outdated bool
}

// Revise stores a person's change to a delivery that is not in flight.
type Revise struct {
	// Delivery is as it should be, with the Revision that it was read at.
	Delivery message.Delivery
	// Payload, if not nil, becomes what the delivery sends, for Reason. Original
	// makes that the delivery's original again, and discards any input.
	Payload  *message.Payload
	Reason   string
	Original bool
	// Input, if not nil, becomes the delivery's [message.Draft.Input].
	Input *message.Payload
	// Index holds values by which the delivery's message is to be found too.
	Index []message.IndexValue
	// Workings and Runs are as in [Products].
	Workings *message.Workings
	Runs     []message.Run
	// Successor, if not nil, is accepted in the same step and linked to.
	Successor *message.Routed
	By        Signature

	// Result: false if the delivery had changed meanwhile or is claimed, so nothing was stored.
	Applied bool
}

// DefineQueue creates a queue, running, or changes its settings. A change of
// mode forms the lines anew, in time that grows with the backlog. A failed
// delivery comes to block only if a waiting one is ahead of it in one of its lines.
// A blocked queue stays so, whatever its new mode, until someone starts it.
type DefineQueue struct {
	Name     string
	Settings schedule.Settings
	Time     time.Time
}

// SetQueueStatus stops or starts a queue.
type SetQueueStatus struct {
	Name   string
	Status message.Status // Running or Stopped
	Time   time.Time

	// Result: the failed delivery because of which the queue was not started.
	Blocker message.ID
}

// Suspect marks as possible duplicates the deliveries of a lane that may have
// been in flight when the process died: of those with a ticket that were
// created by Before, if that is set, the retries and the first Fresh of the untried. It must come
// before this node's first [Heartbeat]. It does nothing if the last process left
// in order, or in a shared store, which has a claim for every attempt.
type Suspect struct {
	Lane   schedule.Lane
	Fresh  int
	Before time.Time

	Unclean bool // result: it had cause to act
}

// Fetch fills in a page, which comes back in [Effects].
type Fetch struct {
	Page schedule.Page
}

// Put stores a record.
type Put struct {
	Record Record
	// Channel, unless it is empty, is the one channel that the record is about, and must be
	// the same in every put of it. Storing a record of no channel holds every partition.
	Channel string
	// Version orders this node's puts, which may be committed out of turn: one is
	// passed over if the node has stored a higher version under its key.
	Version int64
	// Durable asks for a sync, for a change that a person made.
	Durable bool
	// TellIfApplied asks that, if its commit seems to fail but was applied, the record be
	// treated as another node's change: it comes in [Effects], and fails a [Condition].
	TellIfApplied bool
}

// Note records a notice on a channel.
type Note struct {
	Channel string
	Notice  message.Notice
}

func (*Accept) durable() bool         { return true }
func (*Replay) durable() bool         { return true }
func (*Revise) durable() bool         { return true }
func (*DefineQueue) durable() bool    { return true }
func (*SetQueueStatus) durable() bool { return true }
func (*Suspect) durable() bool        { return true }
func (*Fetch) durable() bool          { return false }
func (*Note) durable() bool           { return false }
func (p *Put) durable() bool          { return p.Durable }

// Others act on what an attempt has produced, and on the outcome of a predecessor, so a power
// cut must not take that back.
func (s *Settle) durable() bool { return s.Matter() || s.Delivery.Awaited }
