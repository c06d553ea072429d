package sqlite

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

func (w *writer) queue(name string) *store.Queue {
	q := w.queues[name]
	if q == nil {
		w.check(fmt.Errorf("queue %q is not defined", name))
		return &store.Queue{}
	}
	return q
}

func (w *writer) saveQueue(q *store.Queue) {
	w.sql("INSERT OR REPLACE INTO queues VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)").
		text(q.Name).text(string(q.Mode)).int(q.ThreadCount).int(q.Priority).text(q.OrderBy).
		text(string(q.Status)).time(q.Since).id(q.Blocker).text(q.BlockerTo.Channel).text(q.BlockerTo.Destination).run()
	w.effects.Queues = append(w.effects.Queues, *q)
}

// block blocks a single-line queue whose head has failed. It returns that head, or 0.
func (w *writer) block(q *store.Queue) message.ID {
	if !q.SingleLine() {
		return 0
	}
	front := w.front(q.Name, "")
	if len(front) == 0 || !front[0].blocking() {
		return 0
	}
	p := front[0]
	if q.Status == message.Running {
		q.Since = time.Now()
	}
	q.Status, q.Blocker, q.BlockerTo = message.Blocked, p.id, p.lane.Lane.Address
	w.saveQueue(q)
	return p.id
}

func (w *writer) setQueueStatus(s *store.SetQueueStatus) {
	q := w.queue(s.Name)
	s.Blocker = 0
	if s.Status == message.Running {
		if s.Blocker = w.block(q); s.Blocker != 0 {
			return
		}
	}
	if q.Status != s.Status {
		q.Status, q.Since, q.Blocker, q.BlockerTo = s.Status, s.Time, 0, message.Address{}
		w.saveQueue(q)
	}
}

func (w *writer) defineQueue(s *store.DefineQueue) {
	q := w.queues[s.Name]
	if q == nil {
		q = &store.Queue{Name: s.Name, Settings: s.Settings, Status: message.Running, Since: s.Time}
		w.queues[s.Name] = q
	}
	old := q.Mode
	q.Settings = s.Settings
	w.saveQueue(q)
	if old.Ordered() != q.Mode.Ordered() || old.Blocks() != q.Mode.Blocks() {
		w.formLines(q, old.Ordered())
	}
	if q.Status == message.Running {
		w.doubtful = append(w.doubtful, q.Name)
	}
}

// formLines lines a queue's deliveries up for a new mode.
func (w *writer) formLines(q *store.Queue, wasOrdered bool) {
	run := func(sql string) { w.sql(sql).text(q.Name).run() }
	const lanes = "lane IN (SELECT id FROM lanes WHERE queue = ?1)"
	switch {
	case !q.Mode.Ordered():
		run("UPDATE deliveries SET in_line = 0, behind = 0 WHERE queue = ?1 AND in_line")
	case !wasOrdered:
		run("UPDATE deliveries SET in_line = 1, behind = 1 WHERE state = 'queued' AND " + lanes)
	default:
		run("UPDATE deliveries SET in_line = 0, behind = 0 WHERE state = 'failed' AND " + lanes)
	}
	run("UPDATE deliveries SET behind = 0 WHERE id IN (SELECT min(id) FROM deliveries WHERE queue = ?1 AND in_line GROUP BY line)")
	if q.Mode.Blocks() {
		run(`UPDATE deliveries AS d SET in_line = 1, behind = 1 WHERE state = 'failed' AND ` + lanes + `
			AND id > (SELECT min(id) FROM deliveries WHERE queue = ?1 AND line = d.line AND in_line)`)
	}
	for _, id := range slices.Sorted(maps.Keys(w.laneIDs)) {
		if l := w.laneIDs[id]; l.Lane.Queue == q.Name {
			l.Blocking = 0 // every head is now a waiting delivery
			w.touch(l)
			w.stale(l)
		}
	}
}
