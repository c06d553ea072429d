package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

// vendorExample returns a copy of a project under examples, which as it stands
// must pass sluice check with no warning, and then sets variables.
func vendorExample(t *testing.T, name string, env ...string) *project {
	t.Helper()
	p, dir := newProject(t, ""), filepath.Join("..", "examples", name)
	for _, f := range must(t, func() ([]os.DirEntry, error) { return os.ReadDir(dir) }) {
		if !f.IsDir() {
			p.write(f.Name(), string(must(t, func() ([]byte, error) { return os.ReadFile(filepath.Join(dir, f.Name())) })))
		}
	}
	lacks(t, p.run("check"), "warning")
	p.env = append(p.env, env...)
	return p
}

func startQIEExample(t *testing.T) (e *engine, lab, billing, hook *peer) {
	t.Helper()
	lab, billing, hook = newPeer(t, "mllp", "ok"), newPeer(t, "http", "ok"), newPeer(t, "http", "ok")
	p := vendorExample(t, "qie", "PAUSE=1ms", "RESTART_AFTER=20ms", "LAB_ADDRESS="+lab.address, "BILLING_URL="+billing.URL(), "ALERTS_URL="+hook.URL())
	return p.start("--log-format", "json"), lab, billing, hook
}

func TestQIEExample1NeverFailsAMessage(t *testing.T) {
	t.Parallel()
	e, lab, _, hook := startQIEExample(t)
	story, _ := e.playTimeline("persist/lab", lab, 2, "hangup*8,AE*12,AR*12,ok")

	equal(t, "attempts before each alert", story.attemptsBefore("alert send_error"), []int{1, 11, 21, 31})
	equal(t, "attempts before each restart", story.attemptsBefore("channel_restarted"), []int{15, 30})
	equal(t, "failed", story.count("failed"), 0)
	equal(t, "delivered", story.only("delivered"), timeline{"delivered 1", "delivered 2"})
	equal(t, "the webhook's alerts", hook.hookedTimeline("persist", 9), timeline{
		"alert send_error 1", "alert send_error 11", "alert channel_halted 15", "alert channel_restarted 15",
		"alert send_error 21", "alert channel_halted 30", "alert channel_restarted 30", "alert send_error 31", "alert recovered 32",
	})

	e.run("send", "persist", "admission.hl7")
	equal(t, "delivered with the example's own message", e.drained("persist/lab").Delivered, 3)
}

func TestQIEExample2FailsTwoMessagesAndHalts(t *testing.T) {
	t.Parallel()
	e, _, billing, hook := startQIEExample(t)
	story, ids := e.playTimeline("give-up/billing", billing, 3, "500*3,401,hangup,400*2,422*3,ok")

	equal(t, "attempts", story.only("attempt"), slices.Concat(slices.Repeat(timeline{"attempt 1"}, 5), slices.Repeat(timeline{"attempt 2"}, 5)))
	equal(t, "the end", story[len(story)-3:], timeline{"failed 2", "channel_halted", "alert channel_halted 10"})
	equal(t, "failed", story.only("failed"), timeline{"failed 1", "failed 2"})
	equal(t, "the webhook's alerts", hook.hookedTimeline("give-up", 3), story.only("alert"))
	equal(t, "the third message's attempts", e.show(ids[2]).Attempts, 0)
	contains(t, e.run("status"), "halted", "stop_after_send_errors: 10", "sluice channel start give-up")

	e.run("channel", "start", "give-up")
	e.await(ids[2], message.Delivered)
	equal(t, "requests", len(billing.all()), 11)
}

func TestQIEExample3HaltsAtTheFifthNegativeACK(t *testing.T) {
	t.Parallel()
	e, lab, _, hook := startQIEExample(t)
	story, _ := e.playTimeline("set-aside/lab", lab, 6, "AE,AR,CE,CR,AE,ok")

	equal(t, "events", story, timeline{
		"attempt 1", "failed 1", "alert delivery_failed 1", "attempt 2", "failed 2", "attempt 3", "failed 3", "attempt 4", "failed 4",
		"attempt 5", "failed 5", "channel_halted", "alert channel_halted 5", "channel_restarted", "alert channel_restarted 5",
		"attempt 6", "delivered 6",
	})
	equal(t, "the webhook's alerts", hook.hookedTimeline("set-aside", 3), story.only("alert"))
	equal(t, "the error queue", len(lines[ops.Delivery](e.project, "list", "--state", "failed")), 5)
}

func TestUPPSExample(t *testing.T) {
	t.Parallel()
	broker := newPeer(t, "http", "ok")
	e := vendorExample(t, "upps", "PAUSE=1ms", "BROKER_URL="+broker.URL()).start("--log-format", "json")
	story, _ := e.playTimeline("orders/peoplesoft", broker, 2, "(20;158;505),(20;2;606),(10;158;707),ok,(20;158;707),ok")
	equal(t, "events", story, timeline{"attempt 1", "attempt 1", "attempt 1", "attempt 1", "delivered 1", "attempt 2", "failed 2", "alert delivery_failed 1"})
	contains(t, e.run("errors"), "(20;158;707)")

	e.run("send", "orders", "order.xml")
	equal(t, "the example's own message", string(broker.await(6)[5].Payload.Bytes), e.read("order.xml"))
}

func TestOneNetworkExample(t *testing.T) {
	t.Parallel()
	partner := newPeer(t, "http", "503")
	e := vendorExample(t, "one-network", "MAX_RETRY_DELAY=1ms", "PARTNER_URL="+partner.URL()).start()
	attempts := func() map[string]int {
		e.send("stock", `{"item": "GLOVES-M", "count": 40}`)
		e.drained("stock/warehouse")
		e.drained("stock/shop")
		latest := map[string]int{}
		for _, d := range lines[ops.Delivery](e.project, "list", "--state", "failed") {
			latest[d.Destination] = d.Attempts
		}
		return latest
	}
	equal(t, "attempts by the interface", attempts(), map[string]int{"warehouse": 8, "shop": 8})
	for _, to := range []string{"stock/warehouse", "stock/shop"} {
		equal(t, "simulated attempts before "+to+" fails", e.simulatedTimeline(to, 1, "503").attemptsBefore("failed"), []int{8})
	}
	contains(t, e.run("override", "import", "overrides.csv"), "Imported 3 overrides.")
	equal(t, "attempts by the overrides", attempts(), map[string]int{"warehouse": 2, "shop": 3})
}

// Each spelling of a list is a destination, and each message asks the broker for one triple.
func TestUPPSEquivalences(t *testing.T) {
	t.Parallel()
	triples := []string{"(20;158;505)", "(20;7;606)", "(20;158;707)", "(20;158;40)", "(20;3;15)", "(10;158;505)", "(10;158;707)", "(10;20;30)", "(30;158;505)"}
	groups := []struct{ spellings, retried []string }{
		{[]string{`505`, `"(20; *; 505)"`}, triples[:1]},
		{[]string{`505,606,707`, `(20;*;505;606;707)`, `(20;*;505),(20;*;606),(20;*;707)`}, triples[:3]},
		{[]string{`(20;*;*)`, `*`, `(20; *; *)`}, triples[:5]},
		{[]string{`"(10;20;30), 40"`, `(10;20;30), (20;*;40)`}, []string{"(20;158;40)", "(10;20;30)"}},
		{[]string{`(10; 158; 505)`}, triples[5:6]},
		{[]string{`(20; *; 15)`}, triples[4:5]},
		{[]string{`(10; 158; 505; 606; 707)`}, triples[5:7]},
		{[]string{`none`}, nil},
	}
	broker := serveBroker(t, func(request string) brokerReply {
		codes := strings.Split(strings.Trim(request, "()"), ";")
		return brokerReply{200, "text/xml", fmt.Sprintf(`<IBResponse type="error"><StatusCode>%s</StatusCode><MessageID MessageSet="%s">%s</MessageID></IBResponse>`, codes[0], codes[1], codes[2])}
	})
	var destinations strings.Builder
	for g, group := range groups {
		for s, spelling := range group.spellings {
			fmt.Fprintf(&destinations, "\n\t\t\tlist-%d-%d: {http: {url: %q}, errors: {appl_retry_msg_ids: '%s'}}", g, s, broker, spelling)
		}
	}
	e := newProject(t, `
channels:
	orders:
		errors: {pause: 1ms, max_attempts: 2}
		destinations:%s`, destinations.String()).volume().start()
	e.send("orders", triples...)

	for g, group := range groups {
		var want []int
		var replies []string
		for _, triple := range triples {
			n := 1
			if slices.Contains(group.retried, triple) {
				n = 2
			}
			want, replies = append(want, n), append(replies, fmt.Sprintf("%s*%d", triple, n))
		}
		for s, spelling := range group.spellings {
			to := fmt.Sprintf("orders/list-%d-%d", g, s)
			e.drained(to)
			simulation := e.simulatedTimeline(to, len(triples), strings.Join(replies, ","))
			var got, simulated []int
			for i, d := range lines[ops.Delivery](e.project, "list", "--destination", to, "--state", "failed") {
				got, simulated = append(got, d.Attempts), append(simulated, simulation.count(fmt.Sprintf("attempt %d", i+1)))
			}
			equal(t, "attempts under "+spelling, got, want)
			equal(t, "simulated attempts under "+spelling, simulated, want)
		}
	}
}
