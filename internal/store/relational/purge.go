package relational

import (
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

// A sweeper applies retention. That costs a delivery no index. Instead, a sweep passes each
// message once, in order of ID, when it is old enough. If the message must be kept, it is looked
// at again only as a straggler: when it has been finished for long enough, or, if it has an
// unfinished delivery, after that one finishes.
type sweeper struct{ *openCommit }

// Bounds on one step. A delivery's rows weigh about as much as purgeOverhead.
const (
	purgeMessages = 500
	purgeBytes    = 4 << 20
	purgeOverhead = 4 << 10
)

var insertStraggler = insertingIfNew("stragglers", "message_id, since")

// A candidate is a message that cannot expire until Keep after since.
type candidate struct {
	id    message.ID
	since time.Time
}

// selectCandidates returns a query for the ID, time, size and number of further deliveries of messages m.
func (w sweeper) selectCandidates(since, from string) statement {
	return w.sql("SELECT m.id, " + since + ", length(m.bytes), (SELECT count(*) FROM history" + w.dialect.Using("further_deliveries") +
		" WHERE message_id <> id AND message_id = m.id) FROM " + from + " LIMIT ?")
}

func (w sweeper) purge(s *store.Purge) {
	w.need(housekeeping)
	cutoff := s.Now.Add(-s.Keep)
	stragglers := w.selectCandidates("s.since", "stragglers s CROSS JOIN messages m WHERE m.id = s.message_id ORDER BY s.since")
	due, next := candidates(stragglers, func(c candidate) bool { return !c.since.After(cutoff) })
	if len(due) > 0 {
		w.sql("DELETE FROM stragglers WHERE message_id" + w.dialect.InList).list(due).run()
	} else {
		// A time in the future is from a wrong clock, and must not hold the sweep up.
		var unswept time.Time
		query := w.selectCandidates("m.received", "messages m WHERE m.id > ? ORDER BY m.id").id(w.counters.swept)
		due, unswept = candidates(query, func(c candidate) bool { return !c.since.After(cutoff) || c.since.After(s.Now) })
		if next.IsZero() || !unswept.IsZero() && unswept.Before(next) {
			next = unswept
		}
		if len(due) > 0 {
			w.sweepTo(message.ID(due[len(due)-1]))
		}
	}

	switch s.Removed, s.Next = 0, (time.Time{}); {
	case len(due) > 0:
		s.Removed, s.Next = w.removeExpired(due, cutoff), s.Now
	case !next.IsZero():
		s.Next = next.Add(s.Keep)
	}
}

// sweepTo moves the sweep on. Beyond the horizon, a commit that is still in progress may
// hold a lower ID, which the sweep would then never see. While this commit holds every
// partition there can be none, so it moves the horizon to the present.
func (w sweeper) sweepTo(id message.ID) {
	if id > w.counters.horizon && w.need(store.AllPartitions) {
		w.counters.horizon = w.ids.highest(w.openCommit)
	}
	w.counters.swept = id
}

// candidates returns the IDs that a query gives, up to the first that is not due, and
// no more than one step can remove. It also returns the time of that first one.
func candidates(query statement, due func(candidate) bool) (ids []int64, next time.Time) {
	room := purgeBytes
	for r := range query.int(purgeMessages).rows() {
		c := candidate{r.id(), r.time()}
		if !due(c) {
			return ids, c.since
		}
		ids = append(ids, int64(c.id))
		if room -= r.int() + purgeOverhead*(1+r.int()); room <= 0 {
			break
		}
	}
	return ids, time.Time{}
}

// A removal names a row of the table removed.
type removal struct {
	lane  int64
	state message.State
}

// A fate is how all of a message's deliveries stand.
type fate struct {
	deliveries []int64
	removals   []removal
	// unfinishedIn holds the partitions of those that are not finished.
	unfinishedIn store.Partitions
	changed      time.Time // when the last of them did
}

func (w sweeper) fates(messages []int64) map[int64]fate {
	fates := make(map[int64]fate, len(messages))
	for _, table := range deliveryTables {
		for _, which := range []string{" WHERE id", w.dialect.Using(furtherIndexes[table]) + " WHERE message_id <> id AND message_id"} {
			for r := range w.sql("SELECT message_id, id, lane, state, updated FROM " + table + which + w.dialect.InList).list(messages).rows() {
				of, id, at, updated := r.int64(), r.int64(), removal{r.int64(), message.State(r.text())}, r.time()
				f := fates[of]
				f.deliveries, f.removals = append(f.deliveries, id), append(f.removals, at)
				if l := w.laneIDs[at.lane]; l != nil && !finished(at.state) {
					f.unfinishedIn |= l.partition.bit
				}
				if updated.After(f.changed) {
					f.changed = updated
				}
				fates[of] = f
			}
		}
	}
	return fates
}

// removeExpired removes those of the messages that had finished by cutoff, and
// returns how many that is.
func (w sweeper) removeExpired(ids []int64, cutoff time.Time) int {
	var messages, deliveries []int64
	var kept store.Partitions
	counts, fates := map[removal]int{}, w.fates(ids)
	for _, id := range ids {
		switch f, found := fates[id]; {
		case !found: // the store is damaged, which is for verify to report
		case f.unfinishedIn != 0:
			kept |= f.unfinishedIn
		case f.changed.After(cutoff):
			w.straggle(message.ID(id), f.changed)
		default:
			messages, deliveries = append(messages, id), append(deliveries, f.deliveries...)
			for _, at := range f.removals {
				counts[at]++
			}
		}
	}
	// A delivery that finishes must know whether the sweep has passed it, so none may finish meanwhile.
	if !w.need(kept) || len(messages) == 0 {
		return 0
	}

	w.removeIndexValues(messages)
	stager(w).loosen("messages", "id", messages)
	stager(w).loosen("versions", "delivery_id", deliveries)
	w.sql("DELETE FROM messages WHERE id" + w.dialect.InList).list(messages).run()
	w.sql("DELETE FROM history WHERE id" + w.dialect.InList).list(deliveries).run()
	for _, table := range []string{"further_lines", "versions", "attempts", "predecessors", "annexes"} {
		w.sql("DELETE FROM " + table + " WHERE delivery_id" + w.dialect.InList).list(deliveries).run()
	}
	for at, n := range counts {
		w.sql("INSERT INTO removed VALUES (?1, ?2, ?3) ON CONFLICT (lane, state) DO UPDATE SET deliveries = removed.deliveries + ?3").
			int64(at.lane).text(string(at.state)).int(n).run()
	}
	return len(messages)
}

func (w sweeper) removeIndexValues(messages []int64) {
	for id, index := range indexesOf(&w.conn, messages) {
		for _, v := range index {
			for _, key := range w.vault.keyForms(v.Value) {
				w.sql(deleteIndexValue).text(key).text(v.Name).id(id).run()
			}
		}
	}
}

// straggle has the sweep look again at a message that it has passed. If the message is a
// straggler already, its earlier time stays, since each look works the right one out.
func (w sweeper) straggle(id message.ID, since time.Time) {
	w.need(housekeeping)
	w.write(insertStraggler).id(id).time(since).run()
}
