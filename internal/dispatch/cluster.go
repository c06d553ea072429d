package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/alert"
	"github.com/sluice-engine/sluice/internal/lease"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// A destination's lease is the right to send for it and to keep its counts. The
// destinations of a queue that limits or orders its deliveries go to one node
// together, so the same scheduler serves a cluster and a node alone. A channel's
// lease is the right to poll for it and to time its restart.
const destinationPrefix = "destination "

func destinationLease(to message.Address) string { return destinationPrefix + to.String() }
func channelLease(name string) string            { return "channel " + name }

// beatsPerTerm is how many heartbeats fit in a term. A node counts on one beat
// less than the store grants, so its attempts have ended before another's begin.
const beatsPerTerm = 6

var errLapsed = errors.New("cut off because this node could not renew its lease")

// member is a dispatcher's place in its cluster.
type member struct {
	beating sync.Mutex // held through a heartbeat; taken before mu
	nudge   chan struct{}

	node      store.Node
	joined    bool
	fences    []schedule.Fence
	cluster   store.Cluster
	wanted    map[string]bool        // the leases that should be this node's
	held      map[string]store.Token // those that are
	releasing []string               // those that a heartbeat is giving up

	interval time.Duration // between heartbeats; zero if none is needed
	ctx      context.Context
	cancel   context.CancelCauseFunc
	until    time.Time // when ctx ends unless it is renewed; zero for never
	lapse    *time.Timer
}

// term returns a context that ends before the node's leases can, or nil if they
// may have ended already. It reads the clock, since a process that was frozen
// may get here before its timers fire.
func (m *member) term() context.Context {
	if m.ctx == nil || m.ctx.Err() != nil || !m.until.IsZero() && !time.Now().Before(m.until) {
		return nil
	}
	return m.ctx
}

// offer sets the leases that this node is willing to hold.
func (d *Dispatcher) offer(leases []string) {
	d.member.node.Offers = slices.Sorted(slices.Values(leases))
	d.assign()
	nudge(d.member.nudge)
}

// assign works out which leases should be this node's, and what it may run with
// those that it has. The caller must then refresh every channel.
func (d *Dispatcher) assign() {
	m := &d.member
	var (
		nodes   []lease.Node
		offered = map[string]bool{}
	)
	for _, n := range m.cluster.Nodes {
		if n.Self {
			m.node.ID, n.Offers = n.ID, m.node.Offers
		}
		node := lease.Node{ID: n.ID, Offers: map[string]bool{}}
		for _, name := range n.Offers {
			node.Offers[name], offered[name] = true, true
		}
		nodes = append(nodes, node)
	}
	m.held, m.wanted = map[string]store.Token{}, map[string]bool{}
	for _, l := range m.cluster.Leases {
		if l.Node == m.node.ID && !slices.Contains(m.releasing, l.Name) {
			m.held[l.Name] = l.Token
		}
	}

	active, live := map[string]bool{}, m.term() != nil
	for _, groups := range d.groups(offered) {
		for i, holder := range lease.Assign(groups, nodes) {
			if holder == "" || holder != m.node.ID {
				continue
			}
			whole := live && !slices.ContainsFunc(groups[i], func(name string) bool { return m.held[name] == 0 })
			for _, name := range groups[i] {
				m.wanted[name], active[name] = true, whole
			}
		}
	}
	for _, c := range d.channels {
		name := channelLease(c.Name)
		if c.lease = m.held[name]; c.Elsewhere == active[name] {
			c.Elsewhere = !active[name]
			c.announceGate()
		}
		for _, dest := range c.destinations {
			own := name // for the one that stands for unreadable messages
			if dest.Name != "" {
				own = destinationLease(dest.address)
			}
			if active[own] && !dest.active {
				d.forget(dest.address) // another node has been at work on it
			}
			dest.lease, dest.active, dest.Elsewhere = m.held[own], active[own], !live || m.held[own] == 0
		}
	}
	if !slices.Equal(d.toHold(), slices.Sorted(maps.Keys(m.held))) {
		nudge(m.nudge)
	}
}

// groups returns the leases that must stay together. Those of users'
// destinations come apart from the rest, so that they are spread evenly.
func (d *Dispatcher) groups(offered map[string]bool) [2][][]string {
	var work, chores lease.Groups
	tie := func(queue string) string {
		if d.queues[queue].Mode == schedule.InParallel {
			return ""
		}
		return queue
	}
	for name := range offered {
		address, ok := strings.CutPrefix(name, destinationPrefix)
		to, _ := message.ParseAddress(address)
		if !ok || to.Channel == alert.Channel {
			chores.Add(name, "")
			continue
		}
		work.Add(name, tie(d.stored.homeQueues[address]))
		for queue, t := range d.tallies[to] {
			if t.Waiting > 0 {
				work.Add(name, tie(queue))
			}
		}
	}
	return [...][][]string{work.All(), chores.All()}
}

// toHold returns the leases that are wanted, and those that attempts in flight still need.
func (d *Dispatcher) toHold() []string {
	hold := maps.Clone(d.member.wanted)
	for _, c := range d.channels {
		for _, dest := range c.destinations {
			if dest.inFlight > 0 && dest.lease != 0 {
				hold[destinationLease(dest.address)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(hold))
}

func (d *Dispatcher) holders() map[message.Address]string {
	holders := map[message.Address]string{}
	for _, l := range d.member.cluster.Leases {
		if address, ok := strings.CutPrefix(l.Name, destinationPrefix); ok {
			to, _ := message.ParseAddress(address)
			holders[to] = l.Node
		}
	}
	return holders
}

// beat renews this node's term, and takes and releases leases as the cluster
// changes. A node alone has nothing to renew, and so is idle.
func (d *Dispatcher) beat() {
	const afterFailure = 250 * time.Millisecond
	var next <-chan time.Time
	for away := false; ; {
		nudged := d.member.nudge
		if away {
			nudged = nil // a release that fails asks for another heartbeat at once
		}
		select {
		case <-nudged:
		case <-next:
		case <-d.work.Done():
			return
		}
		err := d.heartbeat()
		if err != nil && !away {
			d.log.Error("cannot renew this node's leases; trying until it works", "error", err)
		} else if err == nil && away {
			d.log.Info("the store works again")
		}
		d.mu.Lock()
		wait := d.member.interval
		d.mu.Unlock()
		if away, next = err != nil, nil; away {
			wait = afterFailure
		}
		if wait != 0 {
			next = time.After(wait)
		}
	}
}

func (d *Dispatcher) heartbeat() error {
	m := &d.member
	m.beating.Lock()
	defer m.beating.Unlock()
	d.mu.Lock()
	if !m.joined {
		d.mu.Unlock()
		return nil
	}
	step := &store.Heartbeat{Node: m.node, Hold: d.toHold()}
	for name := range m.held {
		if _, kept := slices.BinarySearch(step.Hold, name); !kept {
			m.releasing = append(m.releasing, name)
		}
	}
	pending := d.takeOutbox()
	if len(m.releasing) > 0 {
		d.reassign()
	}
	d.mu.Unlock()

	sent := time.Now()
	err := d.writeWith(pending, step)

	d.mu.Lock()
	defer d.mu.Unlock()
	changed := len(m.releasing) > 0
	if m.releasing = nil; err == nil {
		changed = d.renew(sent, step.Term) || changed
	}
	if changed {
		d.reassign()
	}
	return err
}

// reassign assigns, and acts on the result.
func (d *Dispatcher) reassign() {
	d.assign()
	d.refreshAll(time.Now())
}

// renew extends the term that a heartbeat sent at the given time was granted,
// and reports whether that began a new one.
func (d *Dispatcher) renew(sent time.Time, term time.Duration) (began bool) {
	m := &d.member
	if began = m.term() == nil; began {
		if m.cancel != nil {
			m.cancel(errLapsed)
		}
		m.ctx, m.cancel = context.WithCancelCause(d.work)
	}
	if m.interval = term / beatsPerTerm; term != 0 {
		m.until = sent.Add(term - m.interval)
		setTimer(&m.lapse, m.until, d.lapse)
	}
	return began
}

// lapse cuts off the attempts in flight, since another node may soon repeat them.
func (d *Dispatcher) lapse() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if m := &d.member; m.term() == nil && m.ctx.Err() == nil {
		d.log.Warn("this node's leases may have lapsed; it sends nothing until it has renewed them")
		m.cancel(errLapsed)
		d.reassign()
	}
}

// followHints catches up whenever the store hints that another node has
// committed. A hint that is lost is made up for by the next heartbeat.
func (d *Dispatcher) followHints() {
	for hints := d.store.Hints(); ; {
		select {
		case <-hints:
			_ = d.writer.CatchUp() // the beat reports a store that is away
		case <-d.work.Done():
			return
		}
	}
}
