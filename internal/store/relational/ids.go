package relational

import (
	"context"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

// A Sequencer is a [Tx] whose database gives out IDs without a lock, so that partitions
// need not wait for each other. An ID that a transaction takes and does not use is lost.
// In any other database, writing transactions must run one at a time.
type Sequencer interface {
	// ReserveIDs has n IDs fetched along with the next query, unless the catalog's
	// serial is no longer the given one.
	ReserveIDs(n int, catalog store.Serial)
	// TakeIDs returns the IDs that were reserved, or else n new ones, the lowest first.
	TakeIDs(n int) ([]int64, error)
	// RestartIDs makes the next ID follow the given one.
	RestartIDs(last int64) error
}

// An idSource numbers the new deliveries of one commit. It takes IDs only while the
// commit holds its partitions, so they rise in commit order within each of those.
type idSource struct {
	sequencer Sequencer // nil if the database has none
	expected  int       // how many deliveries the steps that are still to be applied may make
	taken     []int64   // from the sequencer, and not yet used
	last      message.ID
}

// plan counts the IDs that steps may need, and has them reserved if that is sure to be right.
func (ids *idSource) plan(w *openCommit, steps []store.Step) {
	if ids.sequencer, _ = w.tx.(Sequencer); ids.sequencer == nil {
		return
	}
	var sure bool
	if ids.expected, sure = countDrafts(steps); sure && ids.expected > 0 && w.loaded {
		ids.sequencer.ReserveIDs(ids.expected, w.told)
	}
}

// pass notes that steps will make no deliveries after all.
func (ids *idSource) pass(steps []store.Step) {
	n, _ := countDrafts(steps)
	ids.expected -= n
}

func (ids *idSource) next(w *openCommit) message.ID {
	if ids.sequencer == nil {
		ids.last = 1 + ids.highest(w)
		return ids.last
	}
	if len(ids.taken) == 0 && w.err == nil {
		ids.taken, w.err = ids.sequencer.TakeIDs(max(ids.expected, 1))
	}
	if w.err != nil {
		return 0
	}
	ids.last, ids.taken, ids.expected = message.ID(ids.taken[0]), ids.taken[1:], ids.expected-1
	return ids.last
}

// highest returns an ID that no delivery which this commit can see is above.
func (ids *idSource) highest(w *openCommit) (id message.ID) {
	switch {
	case ids.last != 0 && ids.sequencer == nil:
		return ids.last
	case w.in != w.all:
		return max(ids.last, w.totals().lastID)
	}
	for _, p := range w.holding {
		id = max(id, p.lastID)
	}
	return id
}

// awaitHorizon returns the highest ID that is stored, once no commit can still add a lower one.
func (s *Store) awaitHorizon(ctx context.Context) (id message.ID, err error) {
	var outOfOrder bool
	err = s.read(ctx, Inspect, func(c *conn) {
		id = c.totals().lastID
		_, outOfOrder = c.tx.(Sequencer)
	})
	if err == nil && outOfOrder {
		err = s.read(ctx, Write, func(*conn) {}) // it gets every partition only after the commits in progress have ended
	}
	return id, err
}

// countDrafts returns how many deliveries steps would make. It is not sure of that
// if one of them depends on what the store holds, as a step with a key does.
func countDrafts(steps []store.Step) (n int, sure bool) {
	sure = true
	count := func(messages ...*message.Routed) {
		for m := range message.WithEmitted(messages...) {
			n += len(m.Deliveries)
		}
	}
	for _, step := range steps {
		switch s := step.(type) {
		case *store.Guard:
			inner, innerSure := countDrafts(s.Steps)
			n, sure = n+inner, sure && innerSure
		case *store.Accept:
			count(s.Messages...)
			sure = sure && s.Idempotency == nil && (s.Bookmark == nil || s.Bookmark.From == nil)
		case *store.Settle:
			count(s.Successors...)
			count(s.Extension)
		case *store.Produce:
			count(s.Successors...)
			count(s.Extension)
		case *store.Revise:
			count(s.Successor)
			sure = false
		case *store.Replay:
			n, sure = n+len(s.Drafts), false
		}
	}
	return n, sure
}
