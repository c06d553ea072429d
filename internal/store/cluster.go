package store

import (
	"errors"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
)

// Several nodes may share a store. Each commit begins by reading what the others have
// changed in the [Partitions] that it holds, and adds that to its own [Effects]. So within
// a partition a node hears of everything in commit order, and IDs rise in commit order too.
// A node alone is a cluster of one.

// ErrUnavailable marks a commit that failed through no fault of its steps, such
// as a lost connection. It may have been applied all the same.
var ErrUnavailable = errors.New("the database is away")

// A Node is one running engine.
type Node struct {
	ID      string // given by the store, and different each time it is opened
	Self    bool   // given by the store
	Name    string
	URL     string // of its admin address
	Version string
	Config  string // a hash of its configuration
	Started time.Time
	// Offers names the leases that it is able and willing to hold.
	Offers []string
}

// A Lease is a node's sole right to run something.
type Lease struct {
	Name  string
	Node  string // the holder's ID
	Token Token
}

// A Token stands for one holding of one lease, and is never used again. The zero
// Token stands for none.
type Token int64

// A Cluster is the nodes that are alive, by ID, and their leases, by name.
type Cluster struct {
	Nodes  []Node
	Leases []Lease
}

// Heartbeat says that this node is alive, and which leases it wants. It also
// expels the nodes whose term has run out on the database's clock, which frees
// their leases. In a store that is not shared, every other node is long dead.
//
// A node that is itself late cannot tell whether the others have died or the
// database was away for all, so it gives each of them a new term instead.
type Heartbeat struct {
	Node Node
	// Hold names the leases to keep, or to take if they are free. The node's
	// other leases are released.
	Hold []string
	// Leave removes the node and frees its leases. It expels no other.
	Leave bool
	// ExpelsNone leaves the nodes whose term has run out to a later heartbeat.
	ExpelsNone bool
	// OnExpel, if not nil, is called for each node that is expelled from a shared
	// store, and its steps are applied in the same commit. It must not use the store.
	OnExpel func(Node) []Step

	// Result: for how long after this step was submitted the node cannot be
	// expelled. Zero is for ever, so that a node alone need not beat.
	Term time.Duration
}

// A Condition is what a node believed when it decided on a step. The zero
// Condition always holds.
type Condition struct {
	// Lease, unless it is zero, must still be held. One whose term has run out
	// counts until its node is expelled.
	Lease Token
	// No other node may have changed one of Records in a commit after Seen. They
	// must be records that belong to no channel; see [Put].
	Records []string
	Seen    Serial
	// State holds entries that must still be as [StateReader.State] gave them.
	State []StateEntry
	// Drained, unless it is zero, is a lane in which no delivery may be waiting.
	Drained schedule.Lane
	// Void, unless it is nil, must return false. It is called within the commit, when
	// no other node can come first any more, and must not block.
	Void func() bool
}

// A Serial numbers a commit. Of two commits that have a partition in common, the later has the higher.
type Serial int64

// Guard applies its steps only if a condition holds.
type Guard struct {
	Condition
	Steps []Step

	Passed bool // result
}

// Claim announces an attempt, before its bytes leave. It is granted only if the
// condition holds, the delivery has a ticket, its queue is running, and no other
// lease that is still held has a claim on it. The claim lasts until the delivery
// is settled or the lease is lost, and meanwhile no [Revise] is applied.
//
// Submit it with [Writer.Claim].
type Claim struct {
	ID message.ID
	// Lane, unless it is zero, is where the delivery must still be. Another node
	// may have moved it since its ticket was issued.
	Lane schedule.Lane
	Condition
	// Durable asks that the claim outlast a crash even of a store that is not shared.
	Durable bool
	// Followers asks that up to so many further deliveries be claimed for the same attempt:
	// those that come directly after this one in its line. The run ends at the first that is
	// in another lane, stands in several lines, is not waiting, has been tried, or is claimed.
	// Such a claim outlasts a crash, as a durable one does, unless Harmless is set.
	Followers int
	// Harmless says that the attempt has no effect besides its outcome, so a crash need not know of it.
	Harmless bool

	// Results.
	Granted bool
	// Recorded is false if the store had no need to look, which leaves the rest unset.
	Recorded bool
	Revision int
	// Begun is set if an earlier claim, under another lease, was never settled.
	// It stays so, for every claim, until the delivery is settled or revised.
	Begun bool
	// Following holds the followers that were claimed, in order.
	Following []Follower
}

// A Follower is a delivery that was claimed together with the head of its line.
type Follower struct {
	ID       message.ID
	Revision int
	Begun    bool // see [Claim]
}

// Release ends claims that were made under a lease, for deliveries whose bytes never left.
type Release struct {
	IDs   []message.ID
	Lease Token
	// Lane says where the deliveries probably are. If it is zero, the commit holds every partition.
	Lane schedule.Lane
}

// CatchUp changes nothing. Its commit brings the news from other nodes.
type CatchUp struct {
	Partitions Partitions // those whose news is wanted, or zero for all
}

// Reline puts the waiting and failed deliveries of a queue in another queue, or
// in other lines, and changes nothing else. They may be in flight. It takes time
// in proportion to their number, and every other commit waits.
type Reline struct {
	Destination message.Address // only its deliveries, unless this is zero
	From, To    string
	// Lines returns a delivery's lines in To, from its original and its stream event,
	// if it has one. An edited delivery also gets the lines of its correction. If Lines
	// is nil, there is one line.
	Lines func(m message.Message, event []byte) message.Lines
}

func (*Heartbeat) durable() bool { return true }
func (*Reline) durable() bool    { return true }
func (*CatchUp) durable() bool   { return false }
func (*Release) durable() bool   { return false }
func (c *Claim) durable() bool   { return c.Durable || c.Followers > 0 && !c.Harmless }

func (g *Guard) durable() bool {
	for _, step := range g.Steps {
		if step.durable() {
			return true
		}
	}
	return false
}

// Claim commits a claim. Where no other node could act on the delivery and no
// crash need know of it, that costs nothing.
func (w *Writer) Claim(c *Claim) error {
	if !c.durable() && !w.store.Shared() {
		c.Granted = true
		return nil
	}
	return w.Do(c)
}
