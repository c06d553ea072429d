package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

func TestEraseLeavesNothingOfAPatient(t *testing.T) {
	onEachStore(t, func(t *testing.T, h *hospital) {
		e := h.start()
		gone, kept := h.plant(e, "GONE"), h.plant(e, "KEPT")
		patient := []string{"erase", "--where", "patient=GONEPATIENT"}
		contains(t, h.refused(2, "erase", "--yes"), "say which messages to erase")
		contains(t, h.refused(1, append(patient, "--yes")...), "2 unfinished deliveries", "--cancel")
		contains(t, h.run(append(patient, "--dry-run")...), "Would erase 3 messages with 5 deliveries, in archive, letters, wards")
		h.stdin = "n\n"
		contains(t, h.refused(1, append(patient, "--cancel")...), "wards/lab", "cannot be undone", "nothing was erased")
		equal(t, "the state so far", e.show(gone).State, message.Failed)
		equal(t, "what is stored so far", found(h.stored(), "GONE"), places)

		h.stdin = "y\n"
		said := h.run(append(patient, "--cancel")...)
		contains(t, said, "Cancelled 2 deliveries, and erased 3 messages", "Backups are untouched", "keep in state is untouched")
		equal(t, "it speaks of the server", strings.Contains(said, "PostgreSQL server may keep"), h.database != "")
		contains(t, h.run("erase", "--search", "GONEPOSTED", "--channel", "archive", "--dry-run"), "came from other messages")
		h.run("erase", "--search", "GONEPOSTED", "--yes")
		equal(t, "what is left", found(h.stored(), "GONE"), []string{"STATEKEY", "STATEVALUE"})
		contains(t, h.run(append(patient, "--yes")...), "No message matches")

		h.showsAll("KEPT", kept)
		equal(t, "removed", h.verify().Removed, 7)
		audit := h.run("audit")
		contains(t, audit, "erase", "--where patient=… --cancel")
		lacks(t, audit+e.output.String(), "GONE")
	})
}

func TestEraseMindsAttemptsInFlight(t *testing.T) {
	t.Parallel()
	p, g := labProject(t, "queue: {mode: in_order}")
	e := p.start()
	g.hold()
	e.admitPatients("wards", 1, 4, amongPatients(2))
	g.awaitHeld(1)
	contains(t, p.refused(1, "erase", "--where", "patient=P1", "--cancel", "--yes"), "1 message could not be erased", "sluice erase 1 --cancel")
	equal(t, "what is left", listedIDs(p), []message.ID{1, 2, 4})
	g.open()
	e.drained("wards/lab")
	equal(t, "what was sent", g.numbers(), []int{1, 2, 4})
	p.run("erase", "1", "--yes")
	equal(t, "what is left then", listedIDs(p), []message.ID{2, 4})
	p.run("erase", "--all", "--yes")
	equal(t, "what is left at last", len(listedIDs(p)), 0)
	p.run("verify")
}

func TestEachChannelHasItsOwnRetention(t *testing.T) {
	t.Parallel()
	const project = `
retention: 1ms
channels:
	wards:
		retention: %s
		payload_retention: %s
		index: {patient: PID-3.1}
		destinations:
			lab: {http: {url: %q}, transform: 'msg.set("PID-5", "TRANS" + "FORMED"); console.log("PRIN" + "TED")'}
			onward: {channel: brief}
	brief:
		destinations:
			onward: {channel: archive}
	archive:
		retention: off
		destinations:
			shelf: {javascript: "return"}`
	g := newTollgate(t)
	g.turnAway(http.StatusBadRequest, 2)
	p := newProject(t, project, "1h", "off", g.url)
	e := p.start()
	done := e.send("wards", admission(1, "7001")+"NTE|1||"+strings.Repeat("PIECE", 300_000)+"\r")
	failed := e.send("wards", admission(2, "7002"))
	e.await(failed, message.Failed)
	channels := func() (names []string) {
		for _, d := range lines[ops.Delivery](p, "list") {
			names = append(names, d.Channel)
		}
		return slices.Sorted(slices.Values(names))
	}
	eventually(t, "only the brief channel is empty", func() bool {
		return slices.Equal(channels(), []string{"archive", "archive", "wards", "wards", "wards", "wards"})
	})

	p.configure(project, "1h", "1ms", g.url)
	p.run("reload")
	eventually(t, "the payload has gone", func() bool { return e.show(done).PayloadGone })
	id := idText(done)
	contains(t, p.run("show", id), "is delivered", "patient=7001", "payload has been removed")
	contains(t, p.run("list", "--where", "patient=7001"), "delivered (payload removed)")
	contains(t, p.refused(1, "show", id, "--original")+p.refused(1, "replay", id), "cannot be shown", "cannot be sent again")
	console := visit(t, p.run("console"))
	page := console.get("/deliveries/" + id).text
	contains(t, page, "The payload has been removed")
	lacks(t, page, "Replay", "Download")
	search := p.try("list", "--search", "PIECE", "--channel", "wards")
	contains(t, search.stdout+search.stderr, "No delivery matches", "are not searched")
	contains(t, p.run("show", idText(failed)), "TRANSFORMED", "was turned away")
	p.run("verify")

	// The message in between has expired, and the archive's copy must be found all the same.
	contains(t, p.run("erase", "--where", "patient=7002", "--cancel", "--yes"), "2 messages", "in archive, wards")
	p.run("erase", "--channel", "archive", "--yes")
	lacks(t, p.dataFolder(), "PIECE", "TRANSFORMED", "PRINTED", "was turned away")

	p.configure(project, "2ms", "1ms", g.url)
	p.run("reload")
	e.awaitRemoved(done)
	p.run("verify")
	p.configure(project, "1h", "2h", g.url)
	contains(t, p.refused(1, "check"), "payload_retention is longer than retention")
}
