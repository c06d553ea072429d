package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sluice-engine/sluice/internal/message"
)

const workbenchChannels = `
channels:
	adt:
		destinations:
			lab: {log: {}, transform: 'msg.set("MSH-5", "LAB");'}
	orders:
		transform: split(msg.json.items.map(item => ({item})))
		destinations: {out: {log: {}}}
	imported:
		dialect: mirth
		transform: msg['PID']['PID.8']['PID.8.1'] = 'F';
		destinations: {out: {log: {}}}`

func TestTheWorkbenchRunsAScriptAsItIsTyped(t *testing.T) {
	t.Parallel()
	e := newProject(t, workbenchChannels).start()
	id := e.send("adt", admission(1, "7001"))
	e.await(id, message.Delivered)
	b := newBrowser(t)
	b.signIn(e)
	b.open(fmt.Sprint(e.url, "/deliveries/", id))
	b.press("Try in the workbench")
	b.awaitText("#outcome", "the same as what was sent")

	b.write("#text", `msg.set("PID-8", "F"); msg.meta.ward = "4B"; console.log("<b>", `)
	b.awaitText("#outcome", "does not compile")
	b.do(chromedp.Click(chromedp.CSS(`[data-path="PID-3.1"]`)))
	equal(t, "the path", evaluate[string](b, `document.getElementById("path").value`), "PID-3.1")
	b.do(chromedp.Click(chromedp.CSS("#insert")))
	b.write("#text", ");")
	b.awaitText("#log", "<b> 7001")
	contains(t, b.text("#outcome"), "differs from what was sent", "PID-8", "ward", "4B")
	contains(t, b.text("#outcome ins"), "LAB")
	equal(t, "what is stored", listedIDs(e.project), []message.ID{id})
	equal(t, "the browser's complaints", b.log.String(), "")
}

func TestOnlyAnAdminRunsAScriptOfTheirOwn(t *testing.T) {
	t.Parallel()
	e := newProject(t, workbenchChannels).start()
	try := func(v *visitor, script, text, pasted string) webPage {
		return v.post("/workbench", "script", script, "text_of", script, "text", text, "pasted", pasted)
	}
	admin := visit(t, e.run("console"))
	contains(t, try(admin, "orders transform", `split([{a: 1}, {a: 2}])`, `{"items": []}`).text, "$.items", "Output 2")
	contains(t, try(admin, "orders/out transform", `return "made " + msg.json.item`, `{"items": ["tape"]}`).text, "made tape")
	contains(t, try(admin, "imported transform", `logger.info('sex ' + msg['PID']['PID.3']['PID.3.1'])`, admission(1, "7001")).text, "sex 7001")
	contains(t, try(admin, "adt/lab transform", `throw new Error("no ward")`, admission(1, "7001")).text, "adt/lab fails", "script:1", "no ward")
	contains(t, admin.get("/workbench?delivery=99").text, "There is no delivery 99")

	e.addConsoleUser("oncall", "operator")
	operator := newVisitor(t, e.url)
	operator.post("/signin", "name", "oncall", "password", consolePassword)
	contains(t, try(operator, "adt/lab transform", `msg.set("MSH-5", "LAB");`, admission(1, "7001")).body, "<ins>LAB</ins>")
	equal(t, "the answer to an operator's own script", try(operator, "adt/lab transform", `return "x"`, admission(1, "7001")).status, http.StatusForbidden)
	contains(t, fmt.Sprint(e.audited(0)), "workbench a pasted message with adt/lab transform, edited")
	equal(t, "what is stored", len(listedIDs(e.project)), 0)
}
