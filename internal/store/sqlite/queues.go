package sqlite

import (
	"fmt"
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

// block blocks p's queue, unless p holds up only one of several lines.
func (w *writer) block(p place) {
	q := w.queue(p.lane.Lane.Queue)
	if !q.SingleLine() {
		return
	}
	if q.Status == message.Running {
		q.Since = time.Now()
	}
	q.Status, q.Blocker, q.BlockerTo = message.Blocked, p.id, p.lane.Lane.Address
	w.saveQueue(q)
}

// blocker returns the failed delivery at the head of a single-line queue.
func (w *writer) blocker(q *store.Queue) (place, bool) {
	if front := w.front(q.Name, ""); q.SingleLine() && len(front) > 0 && front[0].blocking() {
		return front[0], true
	}
	return place{}, false
}

func (w *writer) setQueueStatus(s *store.SetQueueStatus) {
	q := w.queue(s.Name)
	if p, ok := w.blocker(q); ok && s.Status == message.Running {
		s.Blocker = p.id
		w.block(p)
		return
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
	if p, ok := w.blocker(q); ok && q.Status == message.Running {
		w.block(p)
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
	for _, l := range w.lanes {
		if l.Lane.Queue == q.Name {
			l.Blocking = 0 // every head is now a waiting delivery
			w.touch(l)
			w.stale(l)
		}
	}
}
