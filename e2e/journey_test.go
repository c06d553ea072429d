package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

// signedInAs adds a user, and returns a visitor who has signed in as that one.
func signedInAs(e *engine, name string, flags ...string) *visitor {
	e.t.Helper()
	e.stdin = consolePassword + "\n"
	e.run(append([]string{"user", "add", name}, flags...)...)
	v := newVisitor(e.t, e.url)
	v.post("/signin", "name", name, "password", consolePassword)
	return v
}

func TestAJourneyRunsFromTheSourceToEachDelivery(t *testing.T) {
	t.Parallel()
	e := newProject(t, `
channels:
	intake:
		index: {patient: PID-3.1}
		transform: 'split([msg.text, msg.text.replace("SAMPLE", "SECOND")])'
		destinations:
			onward: {channel: wards}
	wards:
		index: {patient: PID-3.1}
		destinations:
			lab: {mllp: {address: %q}}
			spare: {log: {}, filter: "false"}
	bulk:
		transform: 'split(Array.from({length: 10000}, (_, i) => "part " + i))'
		destinations:
			held: {log: {}, queue: {mode: fifo}}`, newPeer(t, "mllp", "AE").address).volume().start()
	e.send("intake", admission(1, "QZ7001"))
	var failed []message.ID
	eventually(t, "both parts fail", func() bool {
		failed = listedIDs(e.project, "--state", "failed")
		return len(failed) == 2
	})
	moved := fmt.Sprint(failed[0])
	oncall := signedInAs(e, "oncall", "--role", "operator")
	e.run("move", moved, "--to-destination", "wards/spare")
	e.run("cancel", fmt.Sprint(failed[1]))
	oncall.post("/repairs?verb=replay&id=1&as_of=2100-01-01T00:00:00Z")

	path := oncall.get("/deliveries/" + moved).target("Journey of the message")
	contains(t, oncall.get(path).text,
		"Journey of message 1", "From the source api", "ADT^A01 patient QZ7001", "Transformed by the channel", "Split into 2 parts",
		"Handed over by intake/onward", "Attempt 1: refusal (AE)", "Moved from wards/lab to wards/spare by ", "Cancelled by ",
		"Replayed from delivery 1 by oncall", "replay of 1")
	equal(t, "splits", strings.Count(oncall.get(path).text, "Split into"), 1)
	contains(t, e.run("audit", "--where", "patient=QZ7001", "--action", "journey"), "oncall")
	contains(t, oncall.get("/deliveries").text, "ADT^A01 patient QZ7001")
	contains(t, e.run("list"), "ADT^A01", "patient=QZ7001")
	equal(t, "the labels", lines[ops.Delivery](e.project, "list")[0].Labels,
		ops.Labels{Type: "ADT^A01", Index: []message.IndexValue{{Name: "patient", Value: "QZ7001"}}})

	helpdesk := signedInAs(e, "helpdesk", "--role", "viewer")
	contains(t, helpdesk.get(path).text, "Replayed from delivery 1")
	lacks(t, helpdesk.get(path).body+helpdesk.get("/deliveries").body, "QZ7001", "ADT^A01", "oncall")

	ward := signedInAs(e, "nurse", "--role", "operator", "--channel", "wards")
	contains(t, ward.get(path).text, "Handed over by (hidden)", "Moved from wards/lab")
	lacks(t, ward.get(path).text, "intake", "onward", "Replayed", "Split")
	equal(t, "another channel's journey", ward.get("/deliveries/1/journey").status, http.StatusNotFound)
	desk := signedInAs(e, "clerk", "--role", "operator", "--channel", "intake")
	lacks(t, desk.get("/deliveries/1/journey").text, "wards", "refusal", "Handed over")

	e.run("queue", "stop", "bulk/held")
	first := e.send("bulk", "all")
	page := oncall.get(fmt.Sprintf("/deliveries/%d/journey", first))
	contains(t, page.text, "Split into 10,000 parts", "10,000 to held")
	equal(t, "the deliveries that are drawn", strings.Count(page.body, `<li id="delivery-`), 50)
	later := oncall.get(page.target("Later deliveries"))
	equal(t, "the later ones", strings.Count(later.body, `<li id="delivery-`), 50)
	lacks(t, later.body, fmt.Sprintf(`<li id="delivery-%d"`, first))
}
