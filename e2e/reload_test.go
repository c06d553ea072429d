package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

func TestReloadKeepsTheConnectionsOfAnUnchangedChannel(t *testing.T) {
	t.Parallel()
	lab := newPeer(t, "mllp", "ok")
	steady := fmt.Sprintf(`
channels:
	wards:
		source: {mllp: {listen: %q}}
		destinations: {lab: {mllp: {address: %q}}}`, freeAddress(t), lab.address)
	p := newProject(t, "%s", steady)
	e := p.start()
	sender, sent := newMLLPSender(t, e.source("wards")), 0
	exchange := func() {
		t.Helper()
		sent++
		sender.admit(t, admission(sent, "P1"))
		got := lab.await(sent)
		equal(t, "the connection to the receiver", got[sent-1].Peer, got[0].Peer)
	}
	exchange()

	added, g := tollgateChannel(t, "added", "")
	p.configure("%s", steady+strings.Replace(added, "http:", "htpp:", 1))
	contains(t, p.refused(1, "reload"), "sluice.yaml:5:", "htpp", "Nothing was changed")
	p.configure("%s", strings.Replace(steady, "wards", "renamed", 1)+"\nworkers: many")
	e.signal(syscall.SIGHUP)
	e.awaitOutput("many")
	equal(t, "channels after bad files", len(e.status().Channels), 1)
	exchange()

	p.configure("%s", steady+added)
	e.signal(syscall.SIGHUP)
	e.awaitOutput("msg=reloaded")
	e.await(e.admitRange("added", 1, 1), message.Delivered)
	g.sawOnce(1)
	exchange()

	p.configure("# Every line has moved.\n%s", steady)
	contains(t, p.run("reload"), "1 channel")
	contains(t, p.refused(1, "send", "added", "--body", "x"), "unknown channel")
	exchange()
}

func TestReloadSendsABacklogToTheNewAddress(t *testing.T) {
	t.Parallel()
	p, old := labProject(t, "")
	e := p.start()
	old.hold()
	e.admitRange("wards", 1, 4)
	old.awaitHeld(1)
	moved := newTollgate(t)
	p.configureLab(moved, "")
	p.run("reload")
	old.open()
	e.drained("wards/lab")
	equal(t, "the attempt in flight ends where it began", old.numbers(), []int{1})
	equal(t, "the rest", moved.numbers(), numbered(2, 4))
}

func TestBacklogOfARemovedDestinationIsRescued(t *testing.T) {
	t.Parallel()
	p, old := labProject(t, "queue: {mode: in_order}")
	old.turnAway(http.StatusBadRequest)
	e := p.start()
	first := e.admitRange("wards", 1, 250)
	e.queueBlocks("wards/lab")

	g := newTollgate(t)
	p.configure(`
channels:
	clinics: {destinations: {ris: {http: {url: %q}, transform: 'msg.set("PID-3.1", "for ris")'}}}`, g.url)
	const rescue = "sluice move --channel wards --destination lab --to-destination CHANNEL/DESTINATION"
	contains(t, p.run("reload"), "249 waiting and 1 failed", rescue)
	e.stop()
	e = p.start()
	contains(t, p.run("status"), rescue)
	equal(t, "listed", len(lines[ops.Delivery](p, "list", "--destination", "wards/lab", "--limit", "0")), 250)
	contains(t, p.run("show", idText(first+1)), "wards/lab is not in the configuration", "--to-destination")
	contains(t, p.refused(1, "retry", idText(first)), "not in the configuration")
	contains(t, p.refused(1, "move", idText(first), "--to-destination", "clinics/rsi"), "ris")

	out := p.run(strings.Fields(strings.Replace(rescue, "CHANNEL/DESTINATION", "clinics/ris", 1))[1:]...)
	equal(t, "what it says", out, "250 deliveries moved.\n")
	e.drained("clinics/ris")
	equal(t, "what came", g.numbers(), numbered(1, 250))
	equal(t, "the new destination's transform ran", g.all()[249].patient, "for ris")
	equal(t, "removed destinations", e.status().Removed, nil)
}

// requeuings are ways to queue one destination that all keep each patient's order.
var requeuings = []string{"queue: keyed", "queue: {mode: fifo}", "queue: {mode: fifo, order_by: PID-3.1}", "queue: single", "queue: {mode: in_order}"}

func (p *project) configureRequeuing(g *tollgate, keys string) {
	p.t.Helper()
	p.configure(`
queues:
	keyed: {mode: in_order, order_by: PID-3.1}
	single: {mode: fifo}
channels:
	wards: {destinations: {lab: {http: {url: %q}, %s}}}`, g.url, keys)
}

func TestBacklogFollowsAChangeOfQueueInOrder(t *testing.T) {
	t.Parallel()
	p, g := newProject(t, ""), newTollgate(t)
	p.configureRequeuing(g, requeuings[0])
	e := p.start()
	widths := []int{3, 1, 3, 1, 1}
	g.hold()
	e.admitPatients("wards", 1, 30, amongPatients(3))
	answered := 0
	for i, width := range widths[:len(widths)-1] {
		g.awaitHeld(width)
		p.configureRequeuing(g, requeuings[i+1])
		p.run("reload")
		e.admitPatients("wards", 31+3*i, 33+3*i, amongPatients(3))
		equal(t, "in flight after the change to "+requeuings[i+1], e.destination("wards/lab").Sending, width)
		g.release(width)
		answered += width
		g.awaitHeld(widths[i+1])
		equal(t, "requests under "+requeuings[i+1], len(g.all()), answered+widths[i+1])
	}
	g.open()
	e.drained("wards/lab")
	g.sawOnce(42)
	g.sawPatientsInOrder()
}

func TestBlockedBacklogStaysBlockedInItsNewQueue(t *testing.T) {
	t.Parallel()
	p, g := newProject(t, ""), newTollgate(t)
	p.configureRequeuing(g, "queue: {mode: in_order}")
	g.turnAway(http.StatusBadRequest, 1)
	e := p.start()
	first := e.admitPatients("wards", 1, 6, amongPatients(2))
	e.queueBlocks("wards/lab")
	g.accept()

	e.stop()
	p.configureRequeuing(g, "queue: keyed")
	e = p.start()
	e.await(first+5, message.Delivered)
	equal(t, "only the other patient goes", g.numbers(), []int{1, 2, 4, 6})
	e.obey(first+2, "its line is blocked")
	e.drained("wards/lab")
	equal(t, "the freed line", g.numbers()[4:], []int{1, 3, 5})
}

func TestOrderHoldsThroughReloadsUnderLoad(t *testing.T) {
	t.Parallel()
	p, g := newProject(t, ""), newTollgate(t)
	p.configureRequeuing(g, requeuings[0])
	e := p.volume().start()
	// Some are turned away once, which gives an overtaker time to show.
	seen := map[int]bool{}
	g.decide(func(p passage) int {
		if again := seen[p.number]; p.number%97 == 0 && !again {
			seen[p.number] = true
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})

	var sender sync.WaitGroup
	sent, rounds := 0, make(chan struct{})
	sender.Go(func() {
		for range rounds {
			for range 40 {
				sent++
				if _, err := e.api.Send(t.Context(), "wards", ops.Submission{}, []byte(admission(sent, amongPatients(5)(sent)))); err != nil {
					t.Error(err)
				}
			}
		}
	})
	for _, keys := range slices.Repeat(requeuings, 5) {
		p.configureRequeuing(g, keys)
		rounds <- struct{}{}
		if _, err := e.api.Reload(t.Context()); err != nil {
			t.Error(err)
		}
	}
	close(rounds)
	sender.Wait()

	equal(t, "delivered", e.drained("wards/lab").Delivered, sent)
	equal(t, "requests", len(g.all()), sent+sent/97)
	g.sawPatientsInOrder()
}
