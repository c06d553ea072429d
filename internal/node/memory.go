package node

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/sluice-engine/sluice/internal/setting"
)

// returnMemory gives unused memory back to the system when a spell of work has
// ended. By itself the runtime of an idle process takes several minutes over that.
func returnMemory(ctx context.Context) error {
	const (
		interval = 2 * time.Second
		spell    = 64 * setting.MB // allocated since the last time
		quiet    = 4 * setting.MB  // allocated in one interval
	)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	const lastRound = 16
	rounds := lastRound // quiet ones since the last busy spell
	for last, returned := setting.Size(0), setting.Size(0); ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
		metrics.Read(allocated)
		now := setting.Size(allocated[0].Value.Uint64())
		if now-returned > spell {
			returned, rounds = now, 0
		}
		// A slow attempt may still hold its payload, so it is done again, ever less often.
		if now-last < quiet && rounds < lastRound {
			if rounds++; rounds&(rounds-1) == 0 {
				debug.FreeOSMemory()
			}
		}
		last = now
	}
}
