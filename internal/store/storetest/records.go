package storetest

import (
	"slices"
	"strconv"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

func (f *fixture) records() map[string]store.Record {
	f.Helper()
	records, err := f.store.Records(f.Context())
	f.check(err)
	return keyed(records, func(r store.Record) string { return r.Key })
}

func testRecords(f *fixture) {
	put := func(key string, version int64, value string) *store.Put {
		return &store.Put{Record: store.Record{Key: key, Version: version, Value: []byte(value)}}
	}
	newest, empty := put("a", 5, "newest\x00\xff"), put("b", 1, "")
	f.do(put("a", 1, "first"), newest, empty)
	f.do(put("a", 4, "late"))
	f.reopen()
	equal(f, "records", f.records(), map[string]store.Record{"a": newest.Record, "b": empty.Record})
}

func testNotices(f *fixture) {
	const total = store.LatestNotices + 3
	var (
		steps  []store.Step
		latest []message.Notice
	)
	for i := range total {
		n := message.Notice{Time: f.tick(), Peer: "127.0.0.1:9", Problem: message.Problemf("a bad frame").With("\xff" + strconv.Itoa(i))}
		steps, latest = append(steps, &store.Note{Channel: "adt", Notice: n}), slices.Insert(latest, 0, n)
	}
	f.do(append(steps, &store.Note{Channel: "orders", Notice: latest[0]})...)
	f.reopen()

	for channel, want := range map[string]int{"adt": total, "orders": 1, "quiet": 0} {
		notices, n, err := f.store.Notices(f.Context(), channel)
		f.check(err)
		equal(f, "count on "+channel, n, want)
		equal(f, "notices on "+channel, notices, latest[:min(want, store.LatestNotices)])
	}
}
