package ops

import (
	"hash/maphash"
	"net"
	"net/netip"
	"sync"
	"time"
)

// An allowance is so many at once, and then one in each interval.
type allowance struct {
	burst    int
	interval time.Duration
}

var (
	accountGuesses  = allowance{5, time.Minute}
	peerGuesses     = allowance{20, 10 * time.Second}
	auditedRefusals = allowance{100, time.Minute}
)

// A throttle gives each key an allowance. Keys share a fixed number of slots,
// so a flood of new ones neither takes memory nor makes it forget an old one.
type throttle struct {
	allowance
	seed maphash.Seed

	mu    sync.Mutex
	whole [1 << 12]time.Time // when each slot has its whole allowance again
}

func newThrottle(a allowance) *throttle { return &throttle{allowance: a, seed: maphash.MakeSeed()} }

func (t *throttle) slot(key string) *time.Time {
	return &t.whole[maphash.String(t.seed, key)%uint64(len(t.whole))]
}

// take uses one of a key's allowance and returns 0, or returns the wait until it could.
func (t *throttle) take(key string, now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	whole := t.slot(key)
	owed := max(whole.Sub(now), 0) + t.interval
	if wait := owed - time.Duration(t.burst)*t.interval; wait > 0 {
		return wait
	}
	*whole = now.Add(owed)
	return 0
}

// giveBack undoes a take.
func (t *throttle) giveBack(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	whole := t.slot(key)
	*whole = whole.Add(-t.interval)
}

// origin returns what stands for one machine in a peer's address: no port, and
// of IPv6 only the network, since a machine may use any address in that.
func origin(peer string) string {
	if host, _, err := net.SplitHostPort(peer); err == nil {
		peer = host
	}
	ip, err := netip.ParseAddr(peer)
	switch ip = ip.Unmap().WithZone(""); {
	case err != nil:
		return "an unknown address"
	case ip.Is4() || ip.IsLoopback():
		return ip.String()
	default:
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
}
