package node

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-engine/sluice/internal/base/setting"
)

// The live heap is usually so small that the collector would run every thousand
// messages, and now and then so large that doubling it would be too much. So the
// garbage that may gather is a fixed amount, and a small share of what is live.
const (
	headroom     = 32 * setting.MB
	garbageShare = 10 // per cent
)

// streamRoom is the further garbage that may gather because of the state of stream scripts. That state
// is many small objects, all of which each collection visits, so collections must grow rarer as it grows.
var streamRoom atomic.Int64

// roomForState returns the streamRoom for so many bytes of state. A small state needs none.
func roomForState(bytes int64) int64 { return min(2*max(bytes-int64(headroom), 0), int64(setting.GB)) }

// paceCollector holds the garbage collector to these amounts for the rest of the process's life,
// unless GOGC is set.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
})

// pace sets the collector's goal, and has itself called again after the next collection.
func pace(last int) {
	const leastLive = 4 * setting.MB // the runtime scales its own smallest goal by the percentage too
	percent := garbageShare + int(100*(headroom+setting.Size(streamRoom.Load()))/max(heapMetric("/gc/heap/live:bytes"), leastLive))
	// Small changes are skipped, since each one stops the world for a moment.
	if change := percent - last; max(change, -change) > last/8 {
		debug.SetGCPercent(percent)
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(backstop(percent))
		}
		last = percent
	}
	runtime.AddCleanup(new([64]byte), pace, last)
}

// backstop returns the memory limit that goes with a percentage. On a busy machine pace can be
// called late. If the live heap has grown meanwhile, a percentage that suited a small one would
// let hundreds of megabytes of garbage gather, so the limit starts a collection before that.
func backstop(percent int) int64 {
	if percent <= 100 || streamRoom.Load() > 0 {
		return math.MaxInt64 // This means no limit.
	}
	heap := heapMetric("/memory/classes/heap/objects:bytes") + heapMetric("/memory/classes/heap/free:bytes") + heapMetric("/memory/classes/heap/released:bytes")
	return int64(max(heapMetric("/memory/classes/total:bytes")-heap, 0) + 3*headroom)
}

// tendMemory gives unused memory back to the system when a spell of work has ended. By itself the
// runtime of an idle process takes several minutes to do so. streamBytes says how much state stream scripts hold.
func tendMemory(ctx context.Context, streamBytes func() int64) error {
	paceCollector()
	const (
		interval = 2 * time.Second
		// spell is how much must be allocated to count as work. Reading one large payload may be
		// all the work.
		spell     = 32 * setting.MB
		quiet     = 4 * setting.MB  // An interval that allocates less than this is quiet.
		modest    = 32 * setting.MB // With less than this still live, there is no more to give back.
		lastRound = 16
	)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	rounds := lastRound // the quiet intervals since the last spell of work
	returned := heapMetric("/gc/heap/allocs:bytes")
	for last := returned; ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
		streamRoom.Store(roomForState(streamBytes()))
		allocated := heapMetric("/gc/heap/allocs:bytes")
		if allocated-returned > spell {
			returned, rounds = allocated, 0
		}
		// A slow attempt may still hold its payload, so memory is given back again later, at ever
		// longer intervals. Beside a large state only the last time is taken: each costs a visit to
		// all of the state, and the next spell of work would have to ask for its room again.
		if allocated-last < quiet && rounds < lastRound {
			if rounds++; rounds == lastRound || rounds&(rounds-1) == 0 && streamRoom.Load() == 0 {
				debug.FreeOSMemory()
			}
			if heapMetric("/gc/heap/live:bytes") < modest {
				rounds = lastRound
			}
		}
		last = allocated
	}
}

func heapMetric(name string) setting.Size {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return setting.Size(sample[0].Value.Uint64())
}
