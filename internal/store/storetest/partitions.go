package storetest

import (
	"errors"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// twoChannels gives the lab and the archive a lane each in an unordered queue, and tells both nodes.
func twoChannels(a, b *fixture) {
	a.define("q", parallel)
	a.accept(draft(lab, "q", ""), draft(archive, "q", ""))
	b.catchUp()
}

// meanwhile commits steps, and calls during in the middle of that commit.
func (f *fixture) meanwhile(during func(), steps ...store.Step) {
	f.Helper()
	f.commit(append(steps, &store.Guard{Condition: store.Condition{Void: func() bool { during(); return false }}})...)
}

// With one lock for the cluster, the inner commits would wait for the outer one, which waits for them.
func testPartitionsOverlap(a, b *fixture) {
	twoChannels(a, b)
	held := b.lease("q")
	a.catchUp()
	outer, inner := accepting(a.routed(draft(lab, "q", ""))), accepting(b.routed(draft(archive, "q", "")))
	a.meanwhile(func() {
		b.commit(inner)
		b.commit(&store.Claim{ID: inner.First, Lane: schedule.Lane{Address: archive, Queue: "q"}, Condition: held})
		b.commit(b.settling(b.parcel(inner.First).Delivery, message.Delivered))
		b.hold("q")
		b.commit(&store.Audit{}, &store.Purge{Now: epoch.Add(keep / 2), Retention: store.KeepFor(keep)})
		equal(b, "visible before the outer commit ends", b.findIDs(store.Filter{}), ids{1, 2, 4})
	}, outer)
	equal(a, "IDs", ids{outer.First, inner.First}, ids{3, 4})
	a.do(&store.CatchUp{})
	a.verify()
}

func testNewsByPartition(a, b *fixture) {
	twoChannels(a, b)
	behind := func() store.Partitions {
		found, err := b.store.Behind(b.Context())
		b.check(err)
		return found
	}
	equal(b, "behind at rest", behind(), 0)

	step := accepting(a.routed(draft(lab, "q", "")))
	a.commit(step)
	equal(b, "behind after a message", behind(), b.store.Partitions([]store.Step{step}))
	b.wantStale(b.commit(&store.CatchUp{Partitions: behind()}), lab, "q")
	equal(b, "behind after catching up", behind(), 0)

	// A commit in any partition must hear of a change that concerns them all.
	a.setStatus("q", message.Stopped)
	equal(b, "behind after a stop", behind(), store.AllPartitions)
	claim := &store.Claim{ID: 2, Lane: schedule.Lane{Address: archive, Queue: "q"}}
	b.commit(claim)
	equal(b, "granted in a queue that another node has stopped", claim.Granted, false)
}

func testTooFewPartitions(a, b *fixture) {
	twoChannels(a, b)
	toLab, toArchive := accepting(a.routed(draft(lab, "q", ""))), accepting(a.routed(draft(archive, "q", "")))
	_, err := a.store.Commit(a.store.Partitions([]store.Step{toLab}), []store.Step{toLab, toArchive}, true)
	wider, tooNarrow := errors.AsType[*store.NeedsPartitionsError](err)
	equal(a, "it is refused", tooNarrow, true)
	equal(a, "what it needs", wider.Partitions, a.store.Partitions([]store.Step{toLab, toArchive}))
	a.wantKept(1, 2)
	equal(a, "accepted afterwards", len(a.do(toLab, toArchive).Accepted), 2)
	a.verify()
}

// Lanes of two channels come to share lines, and so a partition, when their queue becomes ordered.
func testPartitionsFollowTheMode(a, b *fixture) {
	twoChannels(a, b)
	b.accept(draft(archive, "q", ""))
	a.define("q", fifo)
	b.wantIssued(b.accept(draft(archive, "q", ""), draft(lab, "q", "")))
	b.wantIssued(b.settle(1, message.Delivered), 2)
	a.wantIssued(a.settle(2, message.Delivered), 3)
	b.define("q", parallel)
	a.catchUp()
	a.wantTickets("q", 3, 4, 5)
	equal(a, "tallies", a.tallies, b.tallies)
}

// A sweep that passed a message before that was committed would never remove it.
func testSweepWaitsForLowerIDs(a, b *fixture) {
	finished := func(f *fixture, to message.Address) *store.Accept {
		d := draft(to, "q", "")
		d.State = message.Cancelled
		return accepting(f.routed(d))
	}
	twoChannels(a, b)
	b.settle(1, message.Delivered)
	b.settle(2, message.Delivered)
	b.now = b.now.Add(2 * keep)
	b.purge()
	a.catchUp()
	a.meanwhile(func() {
		b.commit(finished(b, archive))
		purge := []store.Step{&store.Purge{Now: b.now.Add(keep), Retention: store.KeepFor(keep)}}
		_, err := b.store.Commit(b.store.Partitions(purge), purge, false)
		_, tooNarrow := errors.AsType[*store.NeedsPartitionsError](err)
		equal(b, "the sweep asks to wait for every partition", tooNarrow, true)
	}, finished(a, lab))
	b.now = b.now.Add(keep)
	b.purge()
	b.wantKept()
}

// A repair acts on the IDs up to the highest that was counted, so none below that may appear afterwards.
func testCountWaitsForLowerIDs(a, b *fixture) {
	twoChannels(a, b)
	var (
		n       int
		last    message.ID
		err     error
		counted = make(chan struct{})
	)
	a.meanwhile(func() {
		b.commit(accepting(b.routed(draft(archive, "q", ""))))
		go func() {
			defer close(counted)
			n, last, err = b.store.Count(b.Context(), store.Filter{})
		}()
		select {
		case <-counted:
		case <-time.After(200 * time.Millisecond): // nothing tells that it has begun to wait
		}
	}, accepting(a.routed(draft(lab, "q", ""))))
	<-counted
	b.check(err)
	equal(b, "the highest ID", last, 4)
	equal(b, "the count", n, len(b.find(store.Filter{UpTo: last})))
}

// Any commit may look up a lane's partition. Only the race detector sees if that is written meanwhile.
func testNewsBesideAnotherCommit(a, b *fixture) {
	const rounds = 20
	twoChannels(a, b)
	ofLab, ofArchive := b.store.Partitions([]store.Step{&store.Note{Channel: lab.Channel}}), b.store.Partitions([]store.Step{&store.Note{Channel: archive.Channel}})
	for range rounds {
		a.commit(accepting(a.routed(draft(lab, "q", ""))))
		var errs [2]error
		together([]*fixture{b, b}, func(i int, f *fixture) {
			if i == 0 {
				_, errs[i] = f.store.Commit(ofLab, []store.Step{&store.CatchUp{}}, false)
			} else {
				_, errs[i] = f.store.Commit(ofArchive, []store.Step{&store.Claim{ID: 1}}, false)
			}
		})
		b.check(errs[0])
		_, tooNarrow := errors.AsType[*store.NeedsPartitionsError](errs[1])
		equal(b, "the claim asks for the lab's partition", tooNarrow, true)
	}
}
