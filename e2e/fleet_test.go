package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/ops"
)

// A fleet is three nodes on one database, each behind its own relay.
type fleet struct {
	t        *testing.T
	projects [3]*project
	nodes    [3]*engine
	relays   [3]*connectortest.Relay
	sources  [3]string
}

// newFleet starts nodes named 0, 1 and 2, in whose configuration ${SOURCE} is an address of their own.
func newFleet(t *testing.T, database, format string, args ...any) *fleet {
	t.Helper()
	f := &fleet{t: t}
	store := must(t, func() (*url.URL, error) { return url.Parse(database) })
	server := store.Host
	var starting [3]*process
	for i := range f.nodes {
		f.relays[i], f.sources[i] = connectortest.NewRelay(t, server), freeAddress(t)
		store.Host = f.relays[i].Address
		p := newProject(t, format, args...)
		p.env = append(p.env, "SLUICE_STORE="+store.String(), "SOURCE="+f.sources[i], fmt.Sprint("SLUICE_NODE=", i))
		f.projects[i], starting[i] = p, p.spawn(p.binary, "run") // all at once, on an empty database
	}
	for i, r := range starting {
		f.nodes[i] = r.ready()
	}
	f.settle(0, 3)
	return f
}

// settle waits until the given node sees n nodes, which share the destinations evenly.
func (f *fleet) settle(node, n int) {
	f.t.Helper()
	eventually(f.t, fmt.Sprintf("%d nodes share the work", n), func() bool {
		status, err := f.nodes[node].api.Status(f.t.Context())
		if err != nil || len(status.Nodes) != n {
			return false
		}
		load := map[string]int{}
		for _, c := range status.Channels {
			for _, d := range c.Destinations {
				load[d.Node]++
			}
		}
		return load[""] == 0 && len(load) == n
	})
}

// runner returns the node that runs CHANNEL/DESTINATION.
func (f *fleet) runner(address string) int {
	f.t.Helper()
	i := slices.Index([]string{"0", "1", "2"}, f.nodes[0].destination(address).Node)
	if i < 0 {
		f.t.Fatalf("no node runs %s", address)
	}
	return i
}

// A witness receives for several destinations at once, told apart by path, and
// notes the order of first arrivals and the most requests open at once.
type witness struct {
	*httptest.Server

	mu       sync.Mutex
	arrivals map[string][]arrival // first ones, by destination
	seen     map[string]bool
	repeats  int
	open     map[string]int // by queue
	widest   map[string]int
}

type arrival struct {
	id   int
	body string
}

func newWitness(t testing.TB) *witness {
	w := &witness{arrivals: map[string][]arrival{}, seen: map[string]bool{}, open: map[string]int{}, widest: map[string]int{}}
	w.Server = httptest.NewServer(http.HandlerFunc(w.serve))
	t.Cleanup(w.Close)
	return w
}

// serve takes /QUEUE/DESTINATION/ID.
func (w *witness) serve(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	var (
		queue, destination string
		id                 int
	)
	if _, scanErr := fmt.Sscan(strings.ReplaceAll(r.URL.Path, "/", " "), &queue, &destination, &id); err != nil || scanErr != nil {
		panic(http.ErrAbortHandler)
	}
	w.mu.Lock()
	if key := r.URL.Path; w.seen[key] {
		w.repeats++
	} else {
		w.seen[key], w.arrivals[destination] = true, append(w.arrivals[destination], arrival{id, string(body)})
	}
	w.open[queue]++
	w.widest[queue] = max(w.widest[queue], w.open[queue])
	w.mu.Unlock()

	// The receiver takes a moment over each, so that attempts can overlap. One
	// whose sender has hung up is no longer open.
	select {
	case <-time.After(2 * time.Millisecond):
	case <-r.Context().Done():
	}
	w.mu.Lock()
	w.open[queue]--
	w.mu.Unlock()
}

func (w *witness) count(destination string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.arrivals[destination])
}

// A crowd is concurrent senders, two for each node.
type crowd struct {
	stopped  atomic.Bool
	sending  sync.WaitGroup
	accepted [3]atomic.Int64
	refused  [3]atomic.Int64 // with 503

	mu           sync.Mutex
	acknowledged []string
}

// startCrowd starts senders that slow down while w is far behind, so that a
// busy machine is not left with a long backlog.
func (f *fleet) startCrowd(w *witness) *crowd {
	c := &crowd{}
	client := &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{}}
	for sender := range 2 * len(f.nodes) {
		c.sending.Go(func() {
			node, pace := sender%len(f.nodes), time.NewTicker(100*time.Millisecond)
			defer pace.Stop()
			for n := 0; n < 5000 && !c.stopped.Load(); n++ {
				for i := 0; i == 0 || i < 10 && c.total()-w.count("ordered") > 20; i++ {
					<-pace.C
				}
				body := fmt.Sprintf(`{"key":"k%d","sender":%d,"n":%d}`, n%5, sender, n)
				resp, err := client.Post("http://"+f.sources[node], "application/json", strings.NewReader(body))
				if err != nil {
					continue
				}
				resp.Body.Close()
				switch resp.StatusCode {
				case http.StatusAccepted:
					c.accepted[node].Add(1)
					c.mu.Lock()
					c.acknowledged = append(c.acknowledged, body)
					c.mu.Unlock()
				case http.StatusServiceUnavailable:
					c.refused[node].Add(1)
				default:
					f.t.Errorf("node %d answered %s", node, resp.Status)
				}
			}
		})
	}
	f.t.Cleanup(c.stop)
	return c
}

func (c *crowd) total() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.acknowledged)
}

func (c *crowd) stop() {
	c.stopped.Store(true)
	c.sending.Wait()
}

// awaitFlow waits until each of the given nodes has accepted more, and every
// destination has received more.
func (f *fleet) awaitFlow(c *crowd, w *witness, destinations []string, nodes ...int) {
	f.t.Helper()
	const more = 3
	for _, node := range nodes {
		before := c.accepted[node].Load()
		eventually(f.t, fmt.Sprintf("node %d accepts", node), func() bool { return c.accepted[node].Load() >= before+more })
	}
	for _, name := range destinations {
		before := w.count(name)
		eventually(f.t, name+" receives", func() bool { return w.count(name) >= before+more })
	}
}

func nodeNames(s ops.Status, pick func(ops.ClusterNode) bool) (names []string) {
	for _, n := range s.Nodes {
		if pick(n) {
			names = append(names, n.Name)
		}
	}
	return names
}
