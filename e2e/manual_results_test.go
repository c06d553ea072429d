package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
)

// runJavaScript gives a script the messages that it was written for.
func runJavaScript(t *testing.T, b block, page []block) {
	p := pageProject(t, page)
	transforms := func(input, want string) {
		p.configure("tables: {tests: tests.csv}\nchannels: {in: {destinations: {out: {log: {}, transform: {file: %s}}}}}", b.file)
		p.write("tests.csv", "local,loinc\nNA,2951-2\n")
		p.write("input", input)
		p.start()
		p.run("send", "in", "input")
		got := strings.ReplaceAll(strings.TrimSpace(p.run("show", "1", "--payload")), "\r", "\n")
		if !shows(got, want) || strings.Count(got, "\n") != strings.Count(want, "\n") {
			t.Errorf("the script gave:\n%s\nwant:\n%s", got, want)
		}
	}
	switch b.file {
	case "tidy.js":
		transforms("MSH|^~\\&|||||||ORU^R01|1|P|2.5\rPID|||7001~88\rPV1||I\rZZZ|1\rOBX|1||NA\rOBX|2||K||||||||X\rOBX|3||CL\r",
			"MSH|…\nPID|||7001~88|7001~88\nPV1||I\nOBX|1||2951-2\nOBX|3||UNKNOWN\nNTE|1||I")
	case "register.js":
		transforms(`{"id": 5, "mrn": "7001", "family": "A|B"}`, "MSH|…|ADT^A04|5|P|2.5.1|…|UNICODE UTF-8\nPID|||7001||A\\F\\B")
	case "lab-ack.js":
		echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
		t.Cleanup(echo.Close)
		p.configure(`channels: {in: {destinations: {out: {http: {url: "%s"}, queue: DEFAULT, ack_script: {file: %s}}}}}`, echo.URL, b.file)
		e := p.start()
		e.await(e.send("in", `{}`), message.Delivered)
		e.await(e.send("in", `{"error": "no such patient"}`), message.Failed)
		e.awaitAttempts(e.send("in", `{"error": "busy"}`), 2)
	default:
		t.Fatalf("no test has a message for the script %q", b.file)
	}
}

// compareAlert causes the outage that the block tells of. Only numbers and times may differ.
func compareAlert(t *testing.T, b block, _ []block) {
	hook, clinic := newPeer(t, "http", "ok"), newPeer(t, "http", "503")
	newProject(t, `
console_url: https://sluice.example.org
alerts: {webhook: {url: "http://%s"}}
channels: {results: {destinations: {clinic: {http: {url: "http://%s"}, errors: {alert_after: 50ms}}}}}`, hook.address, clinic.address).start().send("results", "a")
	shape := func(text string) (members map[string]any) {
		text = strings.ReplaceAll(text, clinic.address, "clinic.example.org")
		text = regexp.MustCompile(`(: |, )\d+|(for )[\d.]+m?s?|(")\d{4}-[\d-]+T[\d:.]+Z`).ReplaceAllString(text, "${1}${2}${3}0")
		check(t, json.Unmarshal([]byte(text), &members))
		return members
	}
	var sent any
	check(t, json.Unmarshal(hook.await(1)[0].Payload.Bytes, &sent))
	equal(t, "the alert", shape(string(must(t, func() ([]byte, error) { return json.MarshalIndent(sent, "", " ") }))), shape(b.text))
}

// compareStates requires a diagram to have the states that sluice list knows, and no others.
func compareStates(t *testing.T, b block, _ []block) {
	words := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`\w+`).FindAllString(text, -1))))
	}
	arrows := strings.Join(regexp.MustCompile(`\S+ --> \w+`).FindAllString(b.text, -1), " ")
	known := regexp.MustCompile(`in this STATE: (.*) or (\w+)`).FindStringSubmatch(newProject(t, "").run("list", "--help"))
	if known == nil {
		t.Fatal("the help lists no states")
	}
	equal(t, "the states", words(arrows), words(known[1]+" "+known[2]))
}
