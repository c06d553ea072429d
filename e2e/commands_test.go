package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/tools/demo"
)

const logProject = `
channels:
	help:
		destinations:
			out:
				log:`

func TestDemoAccountsForEveryMessage(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.env = append(p.env, "TMPDIR="+p.dir)
	r := p.try("demo", "--for", "2s", "--json")
	equal(t, "exit status", r.status, 0)
	contains(t, r.stderr, "The lab goes down", "The lab is back", "The lab refuses delivery 100")

	var tally demo.Tally
	check(t, json.Unmarshal([]byte(r.stdout), &tally))
	equal(t, "the outage repeats at most the one in flight", tally.Repeated <= 1, true)
	equal(t, "tally", tally, demo.Tally{Accepted: 120, Delivered: 119, Failed: 1, ErrorQueue: 1, Repeated: tally.Repeated})
	equal(t, "files left behind", len(must(t, func() ([]os.DirEntry, error) { return os.ReadDir(p.dir) })), 0)
}

func TestInitProjectsRun(t *testing.T) {
	t.Parallel()
	for template, c := range map[string]struct{ channel, sample, scheme, want string }{
		"hl7":    {"admissions", "admission.hl7", "mllp", "|LAB|"},
		"http":   {"orders", "order.json", "http", `{"order":1001,`},
		"stream": {"Vitals", "vitals.json", "http", "fever of 38.5"},
	} {
		t.Run(template, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "")
			contains(t, p.run("init", template), "sluice run")
			lacks(t, p.run("check"), "warning")

			source, destination := freeAddress(t), freeAddress(t)
			ports := strings.NewReplacer("127.0.0.1:2575", source, "127.0.0.1:8080", source, "127.0.0.1:2576", destination, "127.0.0.1:8081", destination)
			edited := ports.Replace(p.read("sluice.yaml"))
			p.write("sluice.yaml", edited)
			if template == "stream" {
				p.write("fevers.sql", ports.Replace(p.read("fevers.sql")))
			}
			contains(t, p.refused(1, "init", template), "already exists")
			equal(t, "the file after a second init", p.read("sluice.yaml"), edited)

			e := p.start()
			contains(t, p.run("send", c.channel, c.sample), "Accepted message 1")
			e.awaitAttempts(1, 1)
			p.spawn(p.fast, "listen", c.scheme+"://"+destination).awaitOutput(c.want)
			e.await(1, message.Delivered)
			e.stop()
		})
	}
}

func TestConfigurationErrorsGiveTheirPlace(t *testing.T) {
	t.Parallel()
	p := newProject(t, "channels:\n\tadt:\n\t\tdestinatons:\n\t\t\tout: {log: }")
	for _, command := range []string{"check", "run"} {
		equal(t, command, p.try(command), result{stderr: `sluice.yaml:3:5: unknown key "destinatons"; did you mean "destinations"?` + "\n", status: 1})
	}
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	p := newProject(t, logProject)
	for command, hint := range map[string]string{
		"stauts": `did you mean "status"?`, "list --stat failed": `did you mean "--state"?`, "list --state faild": `did you mean "failed"?`,
		"show": "missing", "show x": "not a delivery's id", "retry": "say which", "send": "missing", "run a b": "unexpected",
		"queue": "say what to do", "queue stp x": `did you mean "stop"?`, "demo --for 5": "needs a unit", "listen ftp://x": "mllp://",
		"init hl8": `did you mean "hl7"?`, "help nothing": "nothing", "explain adt": "CHANNEL/DESTINATION",
		"explain out": "such as help/out", "simulate help": "such as help/out", "help queue stp": `did you mean "stop"?`,
		"list --limit x": `--limit takes a whole number, not "x"`, "list --limit": "--limit needs a value",
		"list --limit -1": "--limit: it must be at least 0", "list --json=maybe": "--json stands alone",
	} {
		contains(t, p.refused(2, strings.Fields(command)...), hint)
	}
	contains(t, p.refused(1, "status"), "sluice run")
}

func TestEveryCommandHasExamples(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	listed := regexp.MustCompile(`(?m)^ {3,5}([a-z]+)  +[A-Z]`)
	var walk func(command ...string) int
	walk = func(command ...string) (n int) {
		help := p.run(append(command, "--help")...)
		contains(t, help, "Examples:")
		_, commands, _ := strings.Cut(help, "COMMANDS:")
		for _, m := range listed.FindAllStringSubmatch(commands, -1) {
			if m[1] != "completion" {
				n += 1 + walk(append(command, m[1])...)
			}
		}
		return n
	}
	if n := walk(); n < 30 {
		t.Errorf("only %d commands were found in the help", n)
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		contains(t, p.run("completion", shell), "sluice")
	}
	contains(t, p.run("--generate-shell-completion"), "retry")
	contains(t, p.run("version"), "sluice ")
	equal(t, "help on a command's command", p.run("help", "queue", "set"), p.run("queue", "set", "--help"))
}

func TestCommandsFindTheEngine(t *testing.T) {
	t.Parallel()
	p := newProject(t, logProject)
	e := p.start()
	equal(t, "the data folder's mode", must(t, func() (os.FileInfo, error) { return os.Stat(p.path(".sluice")) }).Mode().Perm(), 0o700)
	if !onPostgres {
		contains(t, p.refused(1, "run"), "already running")
	}

	p.mkdir("a/b")
	below, elsewhere := *p, newProject(t, "")
	below.dir = p.path("a/b")
	below.run("send", "help", "--body", "one")
	elsewhere.stdin = "two"
	elsewhere.run("send", "help", "--data", p.path(".sluice"))
	elsewhere.env = append(elsewhere.env, "SLUICE_URL="+e.url, "SLUICE_TOKEN="+e.token)
	elsewhere.write("three.txt", "three\x1b[2J")
	elsewhere.run("send", "help", "three.txt")
	e.drained("help/out")
	contains(t, e.output.String(), "one", "two", "three")
	lacks(t, e.output.String()+p.run("show", "3"), "\x1b")
	contains(t, elsewhere.refused(1, "send", "hlep", "three.txt"), `did you mean "help"?`)

	r := p.try("list", "--limit", "2", "--json")
	equal(t, "lines", strings.Count(r.stdout, "\n"), 2)
	contains(t, r.stderr, "There are more. Add --after 2")
	entries := len(lines[ops.AuditEntry](p, "audit"))
	contains(t, p.try("audit", "--limit", "1").stderr, fmt.Sprint("There are more. Add --before ", entries))
	lacks(t, p.try("audit", "--limit", fmt.Sprint(entries)).stderr+p.try("list", "--limit", "3").stderr, "There are more")
	contains(t, p.refused(1, "list", "--where", "patient=7001"), "no channel has an index", "--search")
	equal(t, "the channels", lines[ops.Channel](p, "channel", "list"), lines[ops.Status](p, "status")[0].Channels)
	contains(t, r.stdout, `"id":1,"message_id":1,"channel":"help","destination":"out","queue":"help/out","state":"delivered","attempts":1,"error":""`)

	e.stop()
	contains(t, p.refused(1, "status"), "no engine is running")
}

func TestAPIIsBehindItsToken(t *testing.T) {
	t.Parallel()
	e := newProject(t, logProject).start("--log-format", "json")
	token := "Authorization: Bearer " + e.token
	expect(t, 200, "GET", e.url+"/healthz", "")

	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	check(t, json.Unmarshal([]byte(expect(t, 200, "GET", e.url+"/api/v1/openapi.json", "", token).body), &description))
	equal(t, "deliveries are described", len(description.Paths["/api/v1/deliveries"]), 1)
	for path, operations := range description.Paths {
		for method := range operations {
			url := e.url + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1")
			expect(t, 401, strings.ToUpper(method), url, "")
			expect(t, 401, strings.ToUpper(method), url, "", token+"x")
		}
	}

	large := strings.Repeat("x", 3<<20) // over the framework's own limit
	expect(t, 202, "POST", e.url+"/api/v1/channels/help/messages", large, token)
	equal(t, "size", len(expect(t, 200, "GET", e.url+"/api/v1/deliveries/1/payload", "", token).body), len(large))
	e.await(1, message.Delivered)
	var listing ops.Listing
	check(t, json.Unmarshal([]byte(expect(t, 200, "GET", e.url+"/api/v1/deliveries?state=delivered,failed", "", token).body), &listing))
	equal(t, "listed", len(listing.Deliveries), 1)
	expect(t, 422, "GET", e.url+"/api/v1/deliveries?stat=failed", "", token)
	for _, path := range []string{"/deliveries/9", "/delivery"} {
		equal(t, path, expect(t, 404, "GET", e.url+"/api/v1"+path, "", token).header.Get("Content-Type"), "application/problem+json")
	}
	wrong := expect(t, 405, "GET", e.url+"/api/v1/reload", "", token).header
	equal(t, "a wrong method", []string{wrong.Get("Allow"), wrong.Get("Content-Type")}, []string{"POST", "application/problem+json"})
	contains(t, expect(t, 409, "POST", e.url+"/api/v1/deliveries/retry", `{"ids": [1]}`, token).body, "is delivered")
	contains(t, e.output.String(), `"msg":"ready"`)
}

func TestSendTakesAnMLLPChannelForHL7(t *testing.T) {
	t.Parallel()
	e := newProject(t, `channels: {adt: {source: {mllp: {listen: "127.0.0.1:0"}}, destinations: {out: {log: {}}}}}`).start()
	contains(t, e.refused(1, "send", "adt", "--body", "hello"), "MSH", "nothing was stored")
	contains(t, e.run("send", "adt", "--body", admission(1, "7001")), "Accepted message 1")
}
