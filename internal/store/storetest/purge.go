package storetest

import (
	"errors"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

const keep = time.Hour

// purge purges until nothing more is due, and returns when more may be.
func (f *fixture) purge() (next time.Time) {
	f.Helper()
	for {
		step := &store.Purge{Now: f.now, Retention: store.KeepFor(keep)}
		if f.commit(step); step.Next.IsZero() || step.Next.After(f.now) {
			f.verify()
			return step.Next
		}
	}
}

// verify requires that the store finds no fault in itself.
func (f *fixture) verify() store.Verification {
	f.Helper()
	found, err := f.store.Verify(f.Context())
	f.check(err)
	equal(f, "faults", found.Faults, nil)
	return found
}

func (f *fixture) wantKept(want ...message.ID) {
	f.Helper()
	equal(f, "deliveries kept", f.findIDs(store.Filter{}), want)
}

func unwanted() message.Draft {
	return message.Draft{Delivery: message.Delivery{Address: message.Address{Channel: "adt"}, State: message.Filtered}}
}

func testPurge(f *fixture) {
	equal(f, "when an empty store has more to do", f.purge(), time.Time{})
	f.define("q", parallel)
	transformed := draft(billing, "q", "")
	transformed.Payload = new(text("HELLO"))
	both := f.routed(draft(lab, "q", ""), transformed)
	both.Index = []message.IndexValue{patient("7001"), patient(strings.Repeat("long", 100))}
	f.do(accepting(both))                                                               // 1 and 2
	f.accept(draft(lab, "q", ""), draft(lab, "q", ""), draft(lab, "q", ""), unwanted()) // 3 to 6
	f.settle(1, message.Delivered)
	f.settle(2, message.Queued)
	f.settle(3, message.Failed)
	f.revise(4, cancel)
	f.settle(5, message.Delivered)
	finished := f.now

	equal(f, "when the first may expire", f.purge(), both.Received.Add(keep))
	f.wantKept(1, 2, 3, 4, 5, 6)
	f.now = finished.Add(keep - time.Second)
	equal(f, "when the last to finish expires", f.purge(), finished.Add(keep))
	f.wantKept(1, 2, 3, 5)

	f.now = f.now.Add(1000 * keep)
	equal(f, "when there is more to do with only the unfinished left", f.purge(), time.Time{})
	f.wantKept(1, 2, 3)

	f.commit(f.settling(f.parcel(2).Delivery, message.Delivered), f.revising(3, cancel))
	f.now = f.now.Add(keep / 2)
	replay := firstAgain(f.now)
	replay.Lines = message.Lines{}
	f.commit(&store.Replay{Drafts: []message.Draft{replay}})
	f.now = f.now.Add(keep)
	f.purge()
	f.wantKept(1, 2, 7)

	f.commit(f.settling(f.parcel(7).Delivery, message.Delivered))
	f.reopen()
	f.now = f.purge()
	f.wantKept(1, 2, 7)
	f.purge()
	equal(f, "the verification", f.verify(), store.Verification{LastID: 7, Removed: 7})
}

func testOutlives(f *fixture) {
	f.define("q", fifo)
	step := accepting(f.routed(draft(lab, "q", "")))
	step.Idempotency = &store.Idempotency{Channel: "adt", Key: "k", Time: f.now}
	step.Bookmark = &store.Bookmark{Channel: "adt", Key: "a", Position: "9"}
	f.do(step, &store.Audit{Entry: store.AuditEntry{Time: f.now, Action: "send"}})
	f.settle(1, message.Delivered)
	f.now = f.now.Add(keep)
	f.purge()
	f.wantKept()

	restored := f.restored()
	f.reopen()
	for _, g := range []*fixture{f, restored} {
		equal(g, "delivered for all time", g.tallies[schedule.Lane{Address: lab, Queue: "q"}].Delivered, 1)
		equal(g, "the position", g.position("adt", "a"), "9")
		equal(g, "stored again under its key", g.commit(step).Accepted, nil)
		equal(g, "the key's answer", step.First, 1)
		entries, err := g.store.AuditLog().Entries(g.Context(), store.AuditFilter{Limit: 9})
		g.check(err)
		equal(g, "audit entries", len(entries), 1)
		g.wantIssued(g.commit(accepting(g.routed(draft(lab, "q", "")))), 2)
		equal(g, "the verification", g.verify(), store.Verification{LastID: 2, Messages: 1, Waiting: 1, Removed: 1})
	}
}

func testPurgeSteps(f *fixture) {
	const large, small = 3, 600
	step := accepting()
	for i := range large + small {
		m := f.routed(unwanted())
		if i < large {
			m.Payload.Bytes = make([]byte, 2<<20)
		}
		step.Messages = append(step.Messages, m)
	}
	f.commit(step)
	var removed []int
	for range 4 {
		purge := &store.Purge{Now: f.now.Add(keep), Retention: store.KeepFor(keep)}
		f.commit(purge)
		removed = append(removed, purge.Removed)
	}
	equal(f, "removed by each step", removed, []int{2, 500, 101, 0})
}

func testPurgeClock(f *fixture) {
	right := f.now
	f.now = right.AddDate(10, 0, 0)
	f.accept(unwanted())
	f.now = right
	f.accept(unwanted())

	f.now = right.AddDate(-10, 0, 0)
	f.purge()
	f.now = right.Add(keep / 2)
	f.purge()
	f.wantKept(1, 2)
	f.now = right.Add(2 * keep)
	f.commit(accepting(f.routed(unwanted())))
	f.now = right.Add(4 * keep)
	f.purge()
	f.wantKept(1)
}

func testAfterPurge(f *fixture) {
	f.fill("q", fifo, "")
	settle := f.settling(f.parcel(1).Delivery, message.Delivered)
	f.do(settle)
	revise, replay := f.revising(1, retry), &store.Replay{Drafts: []message.Draft{firstAgain(f.now)}}
	claim := &store.Claim{ID: 1}

	e := f.commit(&store.Purge{Now: f.now.Add(keep), Retention: store.KeepFor(keep)}, revise, replay, claim, settle)
	equal(f, "revised, replayed, claimed", []bool{revise.Applied, replay.Applied, claim.Granted}, []bool{false, false, false})
	equal(f, "settled", e.Settled, ids{1})
	equal(f, "the verification", f.verify(), store.Verification{LastID: 1, Removed: 1})
	_, parcelErr := f.store.Parcel(f.Context(), 1)
	_, messageErr := f.store.Message(f.Context(), 1)
	equal(f, "not found", errors.Is(parcelErr, store.ErrNotFound) && errors.Is(messageErr, store.ErrNotFound), true)
}

func testAbridged(f *fixture) {
	f.define("q", fifo)
	event, failed := draft(lab, "q", ""), unscripted(unwanted())
	event.Payload, event.Event = new(text("one event")), []byte(`{"n":1}`)
	failed.Payload, failed.Event = event.Payload, event.Event
	m := f.routed(event, failed)
	f.do(accepting(m))

	want := m.Parcel(0)
	want.Message.Payload.Bytes = nil
	equal(f, "an event on its way", f.parcel(1), want)
	equal(f, "an event with no destination", f.parcel(2), m.Parcel(1))
	whole, err := f.store.Message(f.Context(), 1)
	f.check(err)
	equal(f, "the message", whole, m.Message)
}
