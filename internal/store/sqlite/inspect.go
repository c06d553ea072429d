package sqlite

import (
	"context"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

const suspended = "(d.state = 'queued' AND d.queue IN (SELECT name FROM queues WHERE status <> 'running'))"

func scanInspected(r *row) message.Delivery {
	d := scanDelivery(r)
	if r.bool() {
		d.State = message.Suspended
	}
	return d
}

// Deliveries implements [store.Inspector].
func (s *Store) Deliveries(ctx context.Context, f store.Filter) (found []message.Delivery, err error) {
	if f.Limit == 0 {
		f.Limit = -1
	}
	err = s.operators.read(ctx, func(c *conn) {
		found = collect(c.filtered(selectDelivery+suspended, f, "ORDER BY d.id LIMIT ?").int(f.Limit), scanInspected)
	})
	return found, err
}

// Count implements [store.Inspector].
func (s *Store) Count(ctx context.Context, f store.Filter) (n int, last message.ID, err error) {
	err = s.operators.read(ctx, func(c *conn) {
		for r := range c.filtered("SELECT count(*), max(d.id)", f, "").rows() {
			n, last = r.int(), r.id()
		}
	})
	return n, last, err
}

// Causes implements [store.Inspector].
func (s *Store) Causes(ctx context.Context, f store.Filter) (causes []store.Cause, err error) {
	f.States = []message.State{message.Failed}
	err = s.operators.read(ctx, func(c *conn) {
		query := c.filtered("SELECT d.cause_id, count(*), min(d.updated), max(d.updated), min(d.id)", f, "GROUP BY d.cause_id ORDER BY 2 DESC, 5")
		causes = collect(query, func(r *row) store.Cause {
			return store.Cause{ID: r.text(), Count: r.int(), First: r.time(), Last: r.time(), Example: c.delivery(r.id())}
		})
	})
	return causes, err
}

func (c *conn) delivery(id message.ID) message.Delivery {
	for r := range c.sql(selectDelivery + suspended + fromDeliveries + "WHERE d.id = ?").id(id).rows() {
		return scanInspected(r)
	}
	c.check(store.ErrNotFound)
	return message.Delivery{}
}

// Head implements [store.Inspector].
func (s *Store) Head(ctx context.Context, queue, line string) (head message.Delivery, err error) {
	err = s.operators.read(ctx, func(c *conn) {
		id := c.sql("SELECT min(id) FROM deliveries WHERE queue = ? AND line = ? AND in_line").text(queue).text(line).scalar()
		head = c.delivery(message.ID(id))
	})
	return head, err
}

// History implements [store.Inspector].
func (s *Store) History(ctx context.Context, id message.ID) (h store.History, err error) {
	err = s.operators.read(ctx, func(c *conn) {
		for r := range c.sql("SELECT terms FROM messages WHERE id = ?").id(c.delivery(id).MessageID).rows() {
			for name, value := range c.pairs(r.text()) {
				h.Terms = append(h.Terms, message.Term{Name: name, Value: value})
			}
		}
		h.Attempts = collect(c.sql(`SELECT number, started, duration, outcome, unanswered, cause, detail, status, format, content_type, charset, bytes
			FROM attempts WHERE delivery_id = ? ORDER BY number`).id(id), scanAttempt)
		h.Versions = collect(c.sql("SELECT time, reason, format, content_type, charset, bytes FROM versions WHERE delivery_id = ? ORDER BY id").id(id),
			func(r *row) store.Version {
				return store.Version{Time: r.time(), Reason: r.text(), Payload: r.payload()}
			})
	})
	return h, err
}

func scanAttempt(r *row) message.Attempt {
	a := message.Attempt{
		Number: r.int(), Started: r.time(), Duration: time.Duration(r.int64()),
		Report: message.Report{Outcome: message.Outcome(r.text()), Unanswered: r.bool(), Problem: r.problem()},
	}
	if reply := (message.Reply{Status: r.text(), Payload: r.payload()}); reply.Status != "" || len(reply.Payload.Bytes) > 0 {
		a.Reply = &reply
	}
	return a
}

// Oldest implements [store.Inspector].
func (s *Store) Oldest(ctx context.Context) (map[schedule.Lane]time.Time, error) {
	oldest := map[schedule.Lane]time.Time{}
	err := s.operators.read(ctx, func(c *conn) {
		for _, l := range c.readLanes() {
			if l.Waiting > 0 {
				oldest[l.Lane] = c.delivery(c.firstWaiting(l)).Created
			}
		}
	})
	return oldest, err
}

// firstWaiting returns the lowest ID that waits in a lane. It reads the index
// entries of the retries, and only the first of the untried.
func (c *conn) firstWaiting(l *lane) message.ID {
	const first = "SELECT min(id) AS id FROM deliveries INDEXED BY waiting WHERE state = 'queued' AND lane = ?1 AND "
	return message.ID(c.sql("SELECT min(id) FROM (" +
		first + "behind = 0 AND due = 0 UNION ALL " +
		first + "behind = 1 AND due = 0 UNION ALL " +
		first + "behind IN (0, 1) AND due > 0)").int64(l.id).scalar())
}

// Notices implements [store.Inspector].
func (s *Store) Notices(ctx context.Context, channel string) (notices []message.Notice, total int, err error) {
	err = s.operators.read(ctx, func(c *conn) {
		for r := range c.sql("SELECT number, time, peer, cause, detail FROM notices WHERE channel = ? ORDER BY number DESC").text(channel).rows() {
			total = max(total, r.int())
			notices = append(notices, message.Notice{Time: r.time(), Peer: r.text(), Problem: r.problem()})
		}
	})
	return notices, total, err
}
