package storetest

import "github.com/sluice-engine/sluice/internal/store"

func (f *fixture) auditLog(before int64, limit int) []store.AuditEntry {
	f.Helper()
	entries, err := f.store.AuditLog().Entries(f.Context(), store.AuditFilter{Before: before, Limit: limit})
	f.check(err)
	return entries
}

func testAudit(f *fixture) {
	equal(f, "an empty log", f.auditLog(0, 10), nil)
	first := store.AuditEntry{ID: 1, Time: f.tick(), Node: "a", Actor: "oncall", Role: "operator", Action: "retry", Subject: "any\x00\xff"}
	second := store.AuditEntry{ID: 2, Time: f.tick(), Action: "sign in refused"}
	third := store.AuditEntry{ID: 3, Time: first.Time, Node: "b", Actor: "@local", Role: "admin", Action: "send"}
	adding := func(e store.AuditEntry) *store.Audit {
		e.ID = 99 // it is the store's to give
		return &store.Audit{Entry: e, Unsynced: e.Action == "send"}
	}
	f.do(adding(first), adding(second))
	f.fail(adding(first))
	f.reopen()
	f.do(adding(third))

	all := []store.AuditEntry{third, second, first}
	equal(f, "the log", f.auditLog(0, 10), all)
	equal(f, "the newest", f.auditLog(0, 2), all[:2])
	equal(f, "the next page", f.auditLog(2, 2), all[2:])
	equal(f, "before the first", f.auditLog(1, 2), nil)

	restored := newFixture(f.T, f.create)
	restored.check(f.openBackup(f.backup()).Restore(f.Context(), restored.store))
	restored.do(adding(first))
	first.ID = 4
	equal(restored, "a restored log", restored.auditLog(0, 10), append([]store.AuditEntry{first}, all...))

	restored.do(&store.Audit{Continues: 3, Entry: store.AuditEntry{Tags: []string{"0a", "1b"}}})
	restored.do(&store.Audit{Continues: 3, Entry: store.AuditEntry{Outcome: "failed", Result: "partly", Tags: []string{"2c"}}})
	third.Outcome, third.Result = "failed", "partly"
	tagged, err := restored.store.AuditLog().Entries(f.Context(), store.AuditFilter{Tags: []string{"1b", "2c"}, Limit: 10})
	restored.check(err)
	equal(restored, "a continued entry", tagged, []store.AuditEntry{third})
	trim := &store.Audit{Entry: store.AuditEntry{Time: f.tick()}, RemoveBefore: second.Time}
	restored.do(trim)
	found, err := restored.store.AuditLog().Verify(f.Context(), "")
	restored.check(err)
	equal(restored, "after retention", found, store.AuditVerification{Entries: 4, Removed: 1, Anchor: found.Anchor})
}
