package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sluice-engine/sluice/internal/base/link"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

// A shift is an operator's browser on an engine. Its stories each have a channel of their own,
// and share the rest because Chromium is costly to start.
type shift struct {
	*browser
	e *engine

	mu       sync.Mutex
	accepted []string // what the receiver has taken
}

const longName = "radiology_results_from_the_northern_campus_to_the_regional_archive"

const shiftConfiguration = `
alerts: {webhook: {url: %[1]s/refuse}}
interfaces: {Orders.Send~1.0: {max_runtime: 20s}}
channels:
	latin: {index: {patient: PID-3.1}, destinations: {out: {http: {url: %[1]s}}}}
	held: {destinations: {out: {http: {url: %[1]s}}}}
	coded: {destinations: {out: {http: {url: %[1]s}}}}
	group: {destinations: {out: {http: {url: %[1]s}}}}
	strict: {format: hl7, source: {file: {dir: in, poll: 50ms, stable_for: 20ms}}, destinations: {out: {log: {}}}}
	lossy: {destinations: {out: {http: {url: %[2]s}, errors: {on_error: log, alert_on_first: true}}}}
	patient: {destinations: {out: {http: {url: %[2]s}, interface: Orders.Send~1.0}}}
	%[3]s:
		index: {%[3]s: PID-3.1}
		destinations: {%[3]s: {http: {url: %[1]s/refuse/%[3]s}, queue: {mode: in_order}}}`

var errorCode = regexp.MustCompile(`E\d{3}`)

// ServeHTTP refuses a message that has an error code in it, and answers with that code.
func (s *shift) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A test fails on a message that is not whole.
	if code := errorCode.Find(body); code != nil || strings.HasPrefix(r.URL.Path, "/refuse") {
		http.Error(w, "not accepted, see "+string(code), http.StatusUnprocessableEntity)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accepted = append(s.accepted, string(body))
}

func (s *shift) lastAccepted() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accepted[len(s.accepted)-1]
}

func newShift(t *testing.T) *shift {
	s := &shift{browser: newBrowser(t)}
	receiver := httptest.NewServer(s)
	t.Cleanup(receiver.Close)
	p := newProject(t, shiftConfiguration, receiver.URL, "http://"+freeAddress(t), longName).volume()
	p.mkdir("in")
	s.e = p.start()
	s.signIn(s.e)
	return s
}

func (s *shift) goTo(path string) { s.t.Helper(); s.open(s.e.url + path) }

// failed sends a message that is refused, and returns its delivery.
func (s *shift) failed(channel, body string) message.ID {
	s.t.Helper()
	return s.e.await(s.e.send(channel, body), message.Failed).ID
}

func (b *browser) fill(selector, value string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf(`document.querySelector(%s).value = %s`, quoted(selector), quoted(value)))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector)))
	check(b.t, err)
}

func (b *browser) typed() string {
	b.t.Helper()
	return strings.ReplaceAll(evaluate[string](b, `document.querySelector("textarea").value`), "\n", "\r")
}

func TestAnOperatorsShiftInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newShift(t)
	s.seeARouteThatRefuses()
	s.uploadACorrection()
	s.correctInAStoppedQueue()
	s.correctWhatCannotBeRead()
	s.tellCausesApart()
	s.repairAGroup()
	s.searchWhatIsNotIndexed()
	s.seeAReceiverThatIsDown()
	s.seeAnOutrankedOverride()
	s.changeAQueueAfterAColleague()
	s.aimAtAButton()
	s.readLongNames()
	s.outlastASession()
}

func (s *shift) seeARouteThatRefuses() {
	s.goTo("/alerts")
	equal(s.t, "a route before any alert", s.text("#alerts .state"), "ok")
	s.press("Send a test alert")
	equal(s.t, "a route that refused a test", s.text("#alerts .state"), "failing")
	contains(s.t, s.e.run("status"), "Alerts are not all getting out by webhook")
}

func (s *shift) uploadACorrection() {
	latin := func(patient, name string) string {
		return strings.NewReplacer("2.5.1", "2.5.1||||||8859/1", "SAMPLE", name).Replace(admission(1, patient))
	}
	id := s.failed("latin", latin("E101", "M\xdcLLER"))
	upload := func(content string) {
		s.e.write("corrected.hl7", content)
		s.goTo(link.Delivery(id) + "/edit")
		s.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{s.e.path("corrected.hl7")}))
		s.click("#upload-start")
	}
	upload(latin("7002", "WAŁĘSA"))
	contains(s.t, s.text("#flash"), "does not fit the character set 8859/1")
	upload(latin("7002", "MÜLLER"))
	s.e.await(id, message.Delivered)
	equal(s.t, "what is sent", s.lastAccepted(), latin("7002", "M\xdcLLER"))

	for _, patient := range []string{"E101", "7002"} {
		s.goTo("/deliveries")
		s.fill("[name=key]", "patient")
		s.fill("[name=value]", patient)
		s.click("#search")
		contains(s.t, s.text("table"), "latin/out")
		equal(s.t, "found by "+patient, listedIDs(s.e.project, "--where", "patient="+patient), []message.ID{id})
	}
}

func (s *shift) correctInAStoppedQueue() {
	id := s.failed("held", admission(1, "E101"))
	editor := link.Delivery(id) + "/edit"
	s.goTo(editor)
	s.fill("textarea", admission(1, "7001"))
	s.press("Only save")
	s.press("Edit")
	s.e.run("queue", "stop", "held/out")
	s.press("Save and retry")
	contains(s.t, s.text("#flash"), "Queue held/out stays stopped")
	equal(s.t, "the delivery", s.e.show(id).State, message.Suspended)

	s.goTo(editor)
	s.press("Save and start the queue")
	s.e.await(id, message.Delivered)

	id = s.failed("held", admission(2, "E101"))
	s.e.write("corrected.hl7", admission(2, "7002"))
	s.e.run("edit", fmt.Sprint(id), "--file", "corrected.hl7")
	s.e.run("edit", fmt.Sprint(id), "--file", "corrected.hl7", "--start")
	equal(s.t, "versions", len(s.e.await(id, message.Delivered).Versions), 1)
}

func (s *shift) correctWhatCannotBeRead() {
	s.e.write("in/note.hl7", "not a message")
	eventually(s.t, "the file is taken", func() bool { return s.e.channel("strict").Unreadable == 1 })
	id := listedIDs(s.e.project, "--channel", "strict")[0]
	s.goTo(link.Delivery(id) + "/edit")
	s.fill("textarea", admission(1, "7001"))
	s.press("Save and retry")
	page := s.text("main")
	s.goTo("/deliveries?channel=strict")
	for _, text := range []string{page, s.text("table"), s.e.run("show", fmt.Sprint(id)), s.e.run("list", "--channel", "strict")} {
		contains(s.t, text, "resubmitted")
		lacks(s.t, strings.ToLower(text), "cancelled")
	}
}

func (s *shift) tellCausesApart() {
	s.failed("coded", admission(1, "E101"))
	s.failed("coded", admission(2, "E101"))
	other := s.failed("coded", admission(3, "E205"))
	s.goTo("/errors?channel=coded")
	contains(s.t, s.text("#causes"), "3 failed deliveries, 2 causes")
	s.press("Cancel…")
	s.pressTwice("#confirm")
	s.awaitText("#progress", "done")
	equal(s.t, "what is left", listedIDs(s.e.project, "--channel", "coded", "--state", "failed"), []message.ID{other})

	s.goTo(link.Delivery(other))
	s.pressTwice("#repairs button")
	contains(s.t, s.text("#flash.good"), "is retried")
	equal(s.t, "attempts after a double click", s.e.await(other, message.Failed).Attempts, 2)
	s.press("Reprocess…")
	equal(s.t, "the title", s.text("h1"), fmt.Sprintf("Reprocess delivery %d?", other))
	s.click("#confirm")
	contains(s.t, s.text("#flash"), "is reprocessed")
}

func (s *shift) repairAGroup() {
	s.e.send("group", strings.Repeat(admission(1, "E101"), 12))
	s.e.drained("group/out")
	s.goTo("/deliveries?channel=group&state=failed&until=" + time.Now().Add(time.Hour).Format("2006-01-02T15:04"))
	s.press("Retry…")
	contains(s.t, s.text(".facts"), "Accepted before")
	s.click("#confirm")
	s.awaitText("#progress", "none got through")
	lacks(s.t, s.text("main"), "--force")

	s.e.run("queue", "stop", "group/out")
	s.press("Force the rest")
	s.awaitText("#needs", "Queue group/out is stopped, with 2 waiting")
	lacks(s.t, s.text("main"), "sluice ")
	s.press("Start the queue")
	equal(s.t, "the queue", s.e.queue("group/out").State, message.Running)
}

func (s *shift) searchWhatIsNotIndexed() {
	s.goTo("/deliveries?channel=held")
	s.fill("[name=key]", "patient")
	s.fill("[name=value]", "7001")
	s.click("#search")
	contains(s.t, s.text("#flash"), "Nothing is indexed in channel held")
	for _, command := range []string{"list", "errors", "retry"} {
		contains(s.t, s.e.refused(1, command, "--where", "patient=7001", "--queue", "held/out"), "nothing is indexed in channel held")
	}
	contains(s.t, s.e.refused(1, "list", "--where", "patient=7001", "--channel", longName), "nothing is indexed as patient")
}

func (s *shift) seeAReceiverThatIsDown() {
	s.e.await(s.e.send("lossy", "one", "two"), message.Cancelled)
	s.e.awaitAttempts(s.e.send("patient", "one"), 1)
	s.goTo("/channels/lossy")
	contains(s.t, s.text("#needs"), "Messages to lossy/out are being dropped", "has cancelled 2 deliveries")
	lacks(s.t, s.text("main"), "nothing is lost")
	contains(s.t, s.e.run("status"), "Messages to lossy/out are being dropped")

	contains(s.t, s.e.show(listedIDs(s.e.project, "--channel", "@alerts", "--search", "lossy")[0]).Payload.Text, `"dropped":1`)

	since := "Since " + s.e.destination("patient/out").FailingSince.Local().Format("2 Jan 15:04:05")
	s.goTo("/channels/patient")
	contains(s.t, s.text("#needs"), since, "nothing is lost")
	contains(s.t, s.text(".lanes"), since)

	eventually(s.t, "an alert is refused", func() bool { return s.e.status().Alerts[0].Failed > 0 })
	s.goTo("/alerts")
	equal(s.t, "a route that refuses", s.text("#alerts .state"), "failing")
}

func (s *shift) seeAnOutrankedOverride() {
	s.e.run("override", "set", "Interface.MaxRuntime", "patient/out", "9s")
	s.e.run("override", "set", "Interface.MaxAttempts", "Orders.Send~1.0", "5000")
	s.goTo("/overrides")
	lacks(s.t, s.text("table"), "outranked")
	s.fill("[name=type]", "Interface.MaxRuntime")
	s.fill("[name=key]", "Orders.Send~1.0")
	s.fill("[name=value]", "5s")
	s.click("#set")
	contains(s.t, s.text("#flash"), "it has no effect on patient/out")
	contains(s.t, s.text("tr:has(.state)"), "5s", "outranked by patient/out")
	equal(s.t, "marks in the terminal", strings.Count(s.e.run("override", "list"), "(outranked by patient/out)"), 1)
}

func (s *shift) changeAQueueAfterAColleague() {
	s.goTo(link.Queue("held/out"))
	s.e.run("queue", "set", "held/out", "--mode", "in_sequence")
	s.fill("[name=priority]", "7")
	s.click("#set")
	contains(s.t, s.text("#flash"), "Someone has changed queue held/out")
	equal(s.t, "the queue", s.e.queue("held/out").Settings(), "in_sequence, 1 thread, with priority 4")

	const tooMany = "999999999999"
	evaluate[bool](s.browser, `document.querySelector("#set").form.noValidate = true`)
	s.fill("[name=thread_count]", tooMany)
	s.click("#set")
	contains(s.t, s.text("#flash"), "from 1 to 10,000")
	contains(s.t, s.e.refused(2, "queue", "set", "held/out", "--thread-count", tooMany), "from 1 to 10000")

	s.e.addConsoleUser("porter", "operator")
	s.goTo("/users/porter")
	s.e.run("user", "role", "porter", "viewer")
	s.fill("[name=channels]", "held")
	s.press("Set rights")
	contains(s.t, s.text("#flash"), "Someone has changed the rights of porter")
	s.press("Set rights")
	contains(s.t, s.text("#flash"), "has the new rights")
}

func (s *shift) aimAtAButton() {
	s.goTo(link.Queue("held/out"))
	s.do(chromedp.Focus(chromedp.CSS("#trend button")))
	s.e.run("queue", "stop", "held/out")
	s.awaitText("#trend .state", "stopped")
	equal(s.t, "the button that has the focus", s.text(":focus"), "Stop")
	s.do(chromedp.Focus(chromedp.CSS("#set")))
	s.awaitText("#trend button", "Start")
}

func (s *shift) readLongNames() {
	id, address := s.failed(longName, admission(1, longName)), longName+"/"+longName
	s.e.run("override", "set", "Interface.MaxRuntime", address, "9s")
	s.e.addConsoleUser(longName[:64], "viewer")
	const overflows = `document.documentElement.scrollWidth > document.documentElement.clientWidth ||
		[...document.querySelectorAll(".panel")].some(p => p.scrollWidth > p.clientWidth + 1)`
	for _, path := range []string{
		"/", link.Channel(longName), "/errors?destination=" + address, "/deliveries", link.Delivery(id), link.Delivery(id) + "/edit", "/alerts", "/queues",
		link.Queue(address), "/policies", "/policies/" + address, "/overrides", "/nodes", "/audit", "/users", "/users/" + longName[:64],
		fmt.Sprint("/repairs/new?verb=move&id=", id),
	} {
		s.goTo(path)
		for _, width := range []int64{360, 1000, 1280} {
			s.do(chromedp.EmulateViewport(width, 800))
			equal(s.t, fmt.Sprintf("%s overflows %d pixels", path, width), evaluate[bool](s.browser, overflows), false)
		}
	}
	s.do(chromedp.EmulateViewport(360, 800))
	if height := evaluate[int](s.browser, `document.querySelector(".side").offsetHeight`); height > 120 {
		s.t.Errorf("the header on a phone is %d pixels high", height)
	}
	s.do(chromedp.EmulateViewport(1280, 900))
}

func (s *shift) outlastASession() {
	id := s.failed("latin", admission(9, "E101"))
	s.e.addConsoleUser("night", "operator")
	s.goTo(link.Delivery(id) + "/edit")
	s.fill("textarea", admission(9, "7009"))
	s.endSession()
	s.press("Save and retry")
	evaluate[bool](s.browser, `sessionStorage.clear(), true`) // The node must have kept it.
	s.signInAs("night")
	equal(s.t, "the text after signing in", s.typed(), admission(9, "7009"))
	contains(s.t, s.text("main"), "is not saved yet")
	s.press("Save and retry")
	equal(s.t, "versions", len(s.e.await(id, message.Delivered).Versions), 1)
	equal(s.t, "what is sent", s.lastAccepted(), admission(9, "7009"))
	equal(s.t, "failed", len(lines[ops.Delivery](s.e.project, "list", "--channel", "latin", "--state", "failed")), 0)
}

// endSession signs out as another tab would.
func (b *browser) endSession() {
	b.t.Helper()
	b.do(chromedp.Poll[chromedp.Void](`fetch("/signout", {method: "POST", redirect: "manual"}).then(() => true)`))
}

func (b *browser) signInAs(user string) {
	b.t.Helper()
	b.write("#name", user)
	b.write("#password", consolePassword)
	b.press("Sign in")
}
