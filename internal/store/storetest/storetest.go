// Package storetest is the conformance suite that every [store.Store] passes.
//
// It holds a store to its contract step by step, and then drives it together
// with the scheduler through random histories, against a model of what each
// queue mode promises.
package storetest

import (
	"runtime/debug"
	"slices"
	"testing"

	"github.com/sluice-engine/sluice/internal/store"
)

// An Opener opens one store, and opens it again after it has been closed.
type Opener func() (store.Store, error)

// Run runs the suite. create returns the opener of a new, empty store.
func Run(t *testing.T, create func(*testing.T) Opener) {
	for _, c := range []struct {
		name string
		test func(*fixture)
	}{
		{"an empty store", testEmpty},
		{"accept", testAccept},
		{"ids rise", testIDs},
		{"a commit is all or nothing", testAtomicity},
		{"idempotency keys", testOnce},
		{"source marks", testPosition},
		{"bytes are exact", testExactBytes},
		{"the largest payload", testLargestPayload},
		{"replay", testReplay},
		{"records", testRecords},
		{"notices", testNotices},

		{"settle", testSettle},
		{"attempts kept", testAttemptsKept},
		{"successors", testSuccessors},
		{"revise", testRevise},
		{"versions", testVersions},
		{"delivery marks", testMarks},
		{"suspects", testSuspects},

		{"unordered queues", testUnordered},
		{"fifo", testFIFO},
		{"in_order", testInOrder},
		{"a blocked queue runs again", testUnblock},
		{"a failed script blocks in its turn", testUnscripted},
		{"keyed lines", testKeyed},
		{"stop and start", testStop},
		{"mode changes", testModeChange},
		{"relocation", testRelocate},
		{"a new order_by", testReorder},
		{"pages", testPages},

		{"filters", testFilters},
		{"causes", testCauses},
		{"oldest", testOldest},
		{"cancelled reads", testCancelledRead},
		{"reads during commits", testConcurrentReads},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(newFixture(t, create(t))) })
	}
	t.Run("promises", func(t *testing.T) { testPromises(t, create) })
}

// racing reports whether the race detector is on, which slows a store tenfold.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
