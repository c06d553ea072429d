package e2e

import (
	"testing"

	"github.com/sluice-engine/sluice/internal/ops"
)

func TestCSVFromASenderIsAllOrNothing(t *testing.T) {
	t.Parallel()
	lab := newPeer(t, "http", "ok")
	p := newProject(t, `
channels:
	beds:
		format: csv
		source:
			http: {listen: "127.0.0.1:0"}
		index: {patient: Patient ID, absent: nothing}
		destinations:
			lab:
				http: {url: "%s/{{ward}}"}
				queue: {order_by: ward}
				transform: return msg.json`, lab.URL())
	e := p.start()
	const good = "Patient ID;ward\n007;4B\n8;4B\n"
	contains(t, expect(t, 400, "POST", e.source("beds"), good+"9\n").body, "line 4")
	p.write("bad.csv", good+"9;4B;x\n")
	contains(t, p.refused(1, "send", "beds", "bad.csv"), "line 4", "nothing was stored")

	p.write("good.csv", good)
	contains(t, p.run("send", "beds", "good.csv"), "Accepted 2 messages")
	expect(t, 202, "POST", e.source("beds"), good)
	e.drained("beds/lab")
	first, second := `{"Patient ID":"007","ward":"4B"}`, `{"Patient ID":"8","ward":"4B"}`
	equal(t, "what came", lab.bodies(), []string{first, second, first, second})
	equal(t, "found by the index", len(lines[ops.Delivery](p, "list", "--where", "patient=007")), 2)
}
