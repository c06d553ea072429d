package e2e

import (
	"net/http"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
)

func TestIFSExampleWalkThrough(t *testing.T) {
	t.Parallel()
	books := newPeer(t, "http", "ok,503,ok")
	p := vendorExample(t, "ifs", "RECEIVER_URL="+books.URL())
	e := p.start()
	e.send("ledger", "posting 1")
	e.await(e.send("ledger", "posting 2"), message.Failed)
	e.queueBlocks("LEDGER")
	p.run("send", "ledger", "--body", "posting 3")

	contains(t, p.run("status"), "Queue LEDGER is blocked by delivery 2")
	contains(t, p.run("show", "2"), "HTTP 503", "sluice retry 2 --start")
	p.run("retry", "2", "--start")
	e.queueEmpties("LEDGER")
	equal(t, "what came", books.bodies(), []string{"posting 1", "posting 2", "posting 2", "posting 3"})
}

func TestIFSExampleGoesOnPastAFailureInOtherModes(t *testing.T) {
	t.Parallel()
	g := newTollgate(t)
	g.turnAway(http.StatusServiceUnavailable, 2)
	e := vendorExample(t, "ifs", "RECEIVER_URL="+g.url).start()
	for _, row := range []struct {
		channel, queue string
		width          int
	}{{"reports", "REPORTS", 3}, {"labels", "DEFAULT", 10}} {
		g.hold()
		e.admitRange(row.channel, 1, 10)
		g.awaitHeld(row.width)
		g.open()
		q := e.queueEmpties(row.queue)
		equal(t, row.queue+": most at once, delivered and failed", []int{g.most(), q.Delivered, q.Failed}, []int{row.width, 9, 1})
	}
	equal(t, "requests, with none repeated", len(g.all()), 20)
}
