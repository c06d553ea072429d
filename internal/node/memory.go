package node

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/sluice-engine/sluice/internal/setting"
)

// headroom is garbage that may gather before it is collected. The live heap is so
// small that the collector would otherwise run every thousand messages.
const headroom = 24 * setting.MB

// tendMemory keeps the collector's work low while the node is busy, and gives
// unused memory back to the system when a spell of work has ended. By itself the
// runtime of an idle process takes several minutes over that.
func tendMemory(ctx context.Context) error {
	// The collector counts it as live. It is never touched, so it takes no real memory.
	defer runtime.KeepAlive(make([]byte, headroom))
	const (
		interval  = 2 * time.Second
		spell     = 32 * setting.MB // allocated since the last time; one reading of a large payload may be all
		quiet     = 4 * setting.MB  // allocated in one interval
		modest    = 32 * setting.MB // live
		lastRound = 16
	)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	rounds := lastRound // quiet ones since the last busy spell
	returned := heapMetric("/gc/heap/allocs:bytes")
	for last := returned; ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
		allocated := heapMetric("/gc/heap/allocs:bytes")
		if allocated-returned > spell {
			returned, rounds = allocated, 0
		}
		// While a slow attempt may still hold its payload, it is done again, ever less often.
		if allocated-last < quiet && rounds < lastRound {
			if rounds++; rounds&(rounds-1) == 0 {
				debug.FreeOSMemory()
			}
			if heapMetric("/gc/heap/live:bytes") < headroom+modest {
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
