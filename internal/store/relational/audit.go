package relational

import (
	"cmp"
	"context"
	"math"

	"github.com/sluice-engine/sluice/internal/store"
)

func (w *writer) audit(e store.AuditEntry) {
	w.sql("INSERT INTO audit VALUES ((SELECT coalesce(max(id), 0) + 1 FROM audit), ?, ?, ?, ?, ?, ?)").
		time(e.Time).text(e.Node).text(e.Actor).text(e.Role).text(e.Action).text(e.Subject).run()
}

// AuditLog implements [store.Inspector].
func (s *Store) AuditLog(ctx context.Context, before int64, limit int) (entries []store.AuditEntry, err error) {
	err = s.read(ctx, Inspect, func(c *conn) {
		query := c.sql("SELECT id, time, node, actor, role, action, subject FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?").
			int64(cmp.Or(before, math.MaxInt64)).int(limit)
		entries = collect(query, func(r *row) store.AuditEntry {
			return store.AuditEntry{ID: r.int64(), Time: r.time(), Node: r.text(), Actor: r.text(), Role: r.text(), Action: r.text(), Subject: r.text()}
		})
	})
	return entries, err
}
