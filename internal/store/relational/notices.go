package relational

import (
	"context"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

func (w *writer) note(s *store.Note) {
	number := w.sql("SELECT max(number) FROM notices WHERE channel = ?").text(s.Channel).scalar() + 1
	w.sql("INSERT INTO notices VALUES (?, ?, ?, ?, ?, ?, ?)").
		text(s.Channel).int64(number).time(s.Notice.Time).text(s.Notice.Peer).problem(s.Notice.Problem).run()
	w.sql("DELETE FROM notices WHERE channel = ? AND number <= ?").text(s.Channel).int64(number - store.LatestNotices).run()
}

// Notices implements [store.Inspector].
func (s *Store) Notices(ctx context.Context, channel string) (notices []message.Notice, total int, err error) {
	err = s.read(ctx, Inspect, func(c *conn) {
		for r := range c.sql("SELECT number, time, peer, cause, detail, location FROM notices WHERE channel = ? ORDER BY number DESC").text(channel).rows() {
			total = max(total, r.int())
			notices = append(notices, message.Notice{Time: r.time(), Peer: r.text(), Problem: r.problem()})
		}
	})
	return notices, total, err
}
