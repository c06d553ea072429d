package sqlite

import (
	"context"
	"maps"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

const (
	selectDelivery = `SELECT d.id, d.message_id, l.channel, l.destination, d.queue, d.line, d.state, d.key, d.cause, d.detail,
		d.created, d.updated, d.attempts, d.tries, d.resends, d.failing_since, d.tried, d.marks, d.successor, d.revision,
		d.in_line AND NOT d.behind, `
	// CROSS JOIN keeps deliveries the outer loop, so that they come in order of id.
	fromDeliveries = " FROM deliveries d CROSS JOIN lanes l ON l.id = d.lane "
)

func scanDelivery(r *row) message.Delivery {
	d := message.Delivery{
		ID: r.id(), MessageID: r.id(), Address: r.address(), Queue: r.text(), Line: r.text(),
		State: message.State(r.text()), Key: r.text(), Problem: r.problem(), Created: r.time(), Updated: r.time(),
		Progress: message.Progress{Attempts: r.int(), Tries: r.int(), Resends: r.int(), FailingSince: r.time(), Tried: r.time()},
		Marks:    decodeMarks(r.int()), Successor: r.id(), Revision: r.int(),
	}
	d.Blocking = r.bool() && d.State == message.Failed
	return d
}

// Parcel implements [store.Reader].
func (s *Store) Parcel(ctx context.Context, id message.ID) (p message.Parcel, err error) {
	err = s.engine.read(ctx, func(c *conn) {
		var version int64
		for r := range c.sql(selectDelivery + "d.version_id" + fromDeliveries + "WHERE d.id = ?").id(id).rows() {
			p.Delivery, version = scanDelivery(r), r.int64()
		}
		for r := range c.sql("SELECT id, channel, received, format, content_type, charset, bytes, meta FROM messages WHERE id = ?").id(p.MessageID).rows() {
			p.Message = message.Message{ID: r.id(), Channel: r.text(), Received: r.time(), Payload: r.payload(), Meta: maps.Collect(c.pairs(r.text()))}
		}
		if p.Message.ID == 0 {
			c.check(store.ErrNotFound)
		}
		if version == 0 {
			p.Payload = p.Message.Payload
			return
		}
		found := collect(c.sql("SELECT format, content_type, charset, bytes FROM versions WHERE id = ?").int64(version), (*row).payload)
		if len(found) == 0 {
			c.check(store.ErrNotFound)
			return
		}
		p.Payload = found[0]
		for r := range c.sql("SELECT event FROM versions WHERE delivery_id = ? ORDER BY id LIMIT 1").id(id).rows() {
			p.Event = r.blob()
		}
	})
	return p, err
}

// Position implements [store.Reader].
func (s *Store) Position(ctx context.Context, channel, key string) (position string, err error) {
	err = s.engine.read(ctx, func(c *conn) {
		for r := range c.sql("SELECT position FROM marks WHERE channel = ? AND key = ?").text(channel).text(key).rows() {
			position = r.text()
		}
	})
	return position, err
}

// Queues implements [store.Reader].
func (s *Store) Queues(ctx context.Context) (queues []store.Queue, err error) {
	err = s.engine.read(ctx, func(c *conn) { queues = c.readQueues() })
	return queues, err
}

func (c *conn) readQueues() []store.Queue {
	query := c.sql("SELECT name, mode, thread_count, priority, order_by, status, since, blocker, blocker_channel, blocker_destination FROM queues ORDER BY name")
	return collect(query, func(r *row) store.Queue {
		return store.Queue{
			Name:     r.text(),
			Settings: schedule.Settings{Mode: schedule.Mode(r.text()), ThreadCount: r.int(), Priority: r.int(), OrderBy: r.text()},
			Status:   message.Status(r.text()), Since: r.time(), Blocker: r.id(), BlockerTo: r.address(),
		}
	})
}

// Tallies implements [store.Reader].
func (s *Store) Tallies(ctx context.Context) (tallies []store.Tally, err error) {
	err = s.engine.read(ctx, func(c *conn) {
		for _, l := range c.readLanes() {
			tallies = append(tallies, l.Tally)
		}
	})
	return tallies, err
}

func (c *conn) readLanes() []*lane {
	query := c.sql("SELECT id, channel, destination, queue, waiting, retrying, failed, blocking, delivered, cancelled, filtered FROM lanes ORDER BY id")
	return collect(query, func(r *row) *lane {
		return &lane{id: r.int64(), Tally: store.Tally{
			Lane:    schedule.Lane{Address: r.address(), Queue: r.text()},
			Waiting: r.int(), Retrying: r.int(), Failed: r.int(), Blocking: r.int(), Delivered: r.int(), Cancelled: r.int(), Filtered: r.int(),
		}}
	})
}

// Records implements [store.Reader].
func (s *Store) Records(ctx context.Context) (records []store.Record, err error) {
	err = s.engine.read(ctx, func(c *conn) {
		records = collect(c.sql("SELECT key, version, value FROM records ORDER BY key"), func(r *row) store.Record {
			return store.Record{Key: r.text(), Version: r.int64(), Value: r.blob()}
		})
	})
	return records, err
}
