package sqlite

import (
	"fmt"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// A writer is the writing connection, with a copy of the small tables that
// nearly every step needs. The copy is read again after a commit has failed.
type writer struct {
	*conn
	loaded  bool
	lastID  message.ID
	queues  map[string]*store.Queue
	lanes   map[schedule.Lane]*lane
	laneIDs map[int64]*lane

	// Of the commit in progress.
	effects store.Effects
	changed []*lane
	// doubtful names the queues whose head may have failed. They are blocked only
	// at the end, since a backlog that is half relocated has heads that do not last.
	doubtful []string
}

type lane struct {
	id int64
	store.Tally
	changed bool
}

// Commit implements [store.Committer].
func (s *Store) Commit(steps []store.Step, durable bool) (store.Effects, error) {
	w := &s.writer
	if w.conn == nil {
		return store.Effects{}, store.ErrClosed
	}
	// SQLite lowers the level by itself on first writing to a WAL, so it is
	// set for every transaction and never remembered.
	if durable {
		w.script("PRAGMA synchronous = FULL")
	} else {
		w.script("PRAGMA synchronous = NORMAL")
	}
	err := w.transact("BEGIN IMMEDIATE", func() {
		w.load()
		lastID := w.lastID
		for _, step := range steps {
			if w.err == nil {
				w.apply(step)
			}
		}
		for _, name := range w.doubtful {
			w.block(w.queue(name))
		}
		for i := range w.effects.Pages {
			w.fill(&w.effects.Pages[i])
		}
		w.saveTallies()
		if durable || w.lastID != lastID {
			w.sql("UPDATE counters SET last_id = ?, syncs = syncs + 1").id(w.lastID).run()
		}
	})
	effects := w.effects
	w.effects, w.changed, w.doubtful, w.loaded = store.Effects{}, w.changed[:0], nil, err == nil
	if err != nil {
		return store.Effects{}, err
	}
	return effects, nil
}

func (w *writer) apply(step store.Step) {
	switch s := step.(type) {
	case *store.Accept:
		w.accept(s)
	case *store.Replay:
		for i := range s.Drafts {
			w.insertDelivery(&s.Drafts[i])
		}
	case *store.Begin:
		w.sql("UPDATE deliveries SET marks = marks | ? WHERE id = ?").int(markBegun).id(s.ID).run()
	case *store.Settle:
		w.settle(s)
	case *store.Revise:
		w.revise(s)
	case *store.Relocate:
		w.relocate(s)
	case *store.DefineQueue:
		w.defineQueue(s)
	case *store.SetQueueStatus:
		w.setQueueStatus(s)
	case *store.Suspect:
		w.suspect(s)
	case *store.Fetch:
		w.effects.Pages = append(w.effects.Pages, s.Page)
	case *store.Put:
		w.sql(`INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE
			SET version = excluded.version, value = excluded.value WHERE version <= excluded.version`).
			text(s.Record.Key).int64(s.Record.Version).blob(s.Record.Value).run()
	case *store.Note:
		w.note(s)
	default:
		w.check(fmt.Errorf("unknown step %T", step))
	}
}

func (w *writer) load() {
	if w.loaded {
		return
	}
	w.lastID = message.ID(w.sql("SELECT last_id FROM counters").scalar())
	w.queues, w.lanes, w.laneIDs = map[string]*store.Queue{}, map[schedule.Lane]*lane{}, map[int64]*lane{}
	for _, q := range w.readQueues() {
		w.queues[q.Name] = &q
	}
	for _, l := range w.readLanes() {
		w.lanes[l.Lane], w.laneIDs[l.id] = l, l
	}
}

func (w *writer) lane(to message.Address, queue string) *lane {
	name := schedule.Lane{Address: to, Queue: queue}
	l := w.lanes[name]
	if l == nil {
		w.sql("INSERT INTO lanes (channel, destination, queue) VALUES (?, ?, ?)").text(to.Channel).text(to.Destination).text(queue).run()
		l = &lane{id: w.db.LastInsertRowID(), Tally: store.Tally{Lane: name}}
		w.lanes[name], w.laneIDs[l.id] = l, l
	}
	return l
}

func (w *writer) touch(l *lane) {
	if !l.changed {
		l.changed = true
		w.changed = append(w.changed, l)
	}
}

func (w *writer) saveTallies() {
	for _, l := range w.changed {
		l.changed = false
		w.sql("UPDATE lanes SET waiting = ?, retrying = ?, failed = ?, blocking = ?, delivered = ?, cancelled = ?, filtered = ? WHERE id = ?").
			int(l.Waiting).int(l.Retrying).int(l.Failed).int(l.Blocking).int(l.Delivered).int(l.Cancelled).int(l.Filtered).int64(l.id).run()
		w.effects.Tallies = append(w.effects.Tallies, l.Tally)
	}
}

func (w *writer) note(s *store.Note) {
	number := w.sql("SELECT max(number) FROM notices WHERE channel = ?").text(s.Channel).scalar() + 1
	w.sql("INSERT INTO notices VALUES (?, ?, ?, ?, ?, ?)").
		text(s.Channel).int64(number).time(s.Notice.Time).text(s.Notice.Peer).problem(s.Notice.Problem).run()
	w.sql("DELETE FROM notices WHERE channel = ? AND number <= ?").text(s.Channel).int64(number - store.LatestNotices).run()
}
