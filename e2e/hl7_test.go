package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

var wrapper = regexp.MustCompile(`^(FHS|BHS|BTS|FTS)`)

// wireMessages says, without Sluice's own parser, what a file's messages look like over MLLP.
func wireMessages(file []byte) (messages []string) {
	for _, segment := range strings.FieldsFunc(string(bytes.TrimPrefix(file, []byte("\ufeff"))), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if strings.HasPrefix(segment, "MSH") {
			messages = append(messages, "")
		}
		if !wrapper.MatchString(segment) {
			messages[len(messages)-1] += segment + "\r"
		}
	}
	return messages
}

func TestPublicSamplesGoFromAFolderToMLLPIntact(t *testing.T) {
	t.Parallel()
	files := must(t, func() ([]string, error) {
		return filepath.Glob(filepath.Join(testenv.Shared(t, "samples/hl7"), "*.hl7"))
	})
	equal(t, "samples", len(files), 60)
	lab := newPeer(t, "mllp", "ok")
	p := newProject(t, `
channels:
	drop:
		source:
			file: {dir: in, poll: 50ms}
		destinations:
			lab:
				mllp: {address: %q}`, lab.address)

	var want []string
	for i, file := range files {
		content, name := must(t, func() ([]byte, error) { return os.ReadFile(file) }), "in/"+filepath.Base(file)
		want = append(want, wireMessages(content)...)
		p.write(name, string(content))
		check(t, os.Chtimes(p.path(name), time.Time{}, time.Now().Add(time.Duration(i)*time.Second-time.Hour)))
	}
	e := p.start()
	lab.await(len(want))
	eventually(t, "every file is done", func() bool {
		done, _ := os.ReadDir(p.path("in/done"))
		return len(done) == len(files)
	})

	equal(t, "messages", lab.bodies(), want)
	equal(t, "delivered", e.drained("drop/lab").Delivered, len(want))
	equal(t, "unreadable", e.channel("drop").Unreadable, 0)
	t.Logf("%d messages in %d files", len(want), len(files))
}

const pythonServer = `
import asyncio, json, sys, hl7.mllp
async def serve(reader, writer):
    try:
        while True:
            message = await reader.readmessage()
            print(json.dumps(str(message)), flush=True)
            writer.writemessage(message.create_ack())
            await writer.drain()
    except asyncio.IncompleteReadError:
        writer.close()
async def main():
    server = await hl7.mllp.start_hl7_server(serve, sys.argv[1], int(sys.argv[2]), encoding="utf-8")
    print("listening", flush=True)
    await server.serve_forever()
asyncio.run(main())
`

func TestPythonHL7SendsAndReceives(t *testing.T) {
	t.Parallel()
	python, mllpSend, address := testenv.PythonHL7(t), testenv.Program(t, "mllp_send", "python3-hl7"), freeAddress(t)
	p := newProject(t, `
channels:
	adt:
		source:
			mllp: {listen: "127.0.0.1:0"}
		destinations:
			lab:
				mllp: {address: %q}`, address)
	host, port, _ := net.SplitHostPort(address)
	server := p.spawn(python, "-c", pythonServer, host, port)
	server.awaitOutput("listening")
	e := p.start()

	sent := []string{admission(1, "7001"), admission(2, "7002"), admission(3, "7003")}
	p.write("three.hl7", strings.ReplaceAll(strings.Join(sent, ""), "\r", "\n"))
	host, port, _ = net.SplitHostPort(strings.TrimPrefix(e.source("adt"), "mllp://"))
	acks := must(t, p.command(context.Background(), mllpSend, "--loose", "--file", "three.hl7", "--port", port, host).CombinedOutput)
	contains(t, string(acks), "MSA|AA|1", "MSA|AA|2", "MSA|AA|3")

	equal(t, "delivered", e.drained("adt/lab").Delivered, 3)
	server.awaitOutput("7003")
	var got []string
	for _, line := range strings.Split(strings.TrimSpace(server.output.String()), "\n")[1:] {
		var text string
		check(t, json.Unmarshal([]byte(line), &text))
		got = append(got, text)
	}
	equal(t, "what Python got", got, sent)
}

func TestBadFramesAreRefusedAndTheirNeighboursGoOn(t *testing.T) {
	t.Parallel()
	lab := newPeer(t, "mllp", "ok")
	p := newProject(t, `
channels:
	adt:
		source:
			mllp: {listen: "127.0.0.1:0"}
		max_message_size: 1KB
		errors: {stop_after_receive_errors: 1}
		destinations:
			lab:
				mllp: {address: %q}`, lab.address)
	e := p.start()

	cut := newMLLPSender(t, e.source("adt"))
	fmt.Fprint(cut, "\x0b"+admission(9, "7009"))
	check(t, cut.Close())
	s := newMLLPSender(t, e.source("adt"))
	s.admit(t, admission(1, "7001"))
	contains(t, must(t, func() (string, error) { return s.exchange("private words") }), "MSA|AR|", "200")
	contains(t, must(t, func() (string, error) { return s.exchange(admission(2, strings.Repeat("7", 2000))) }), "MSA|AE|2", "max_message_size")
	s.admit(t, admission(3, "7003"))

	e.drained("adt/lab")
	equal(t, "messages", lab.bodies(), []string{admission(1, "7001"), admission(3, "7003")})
	eventually(t, "all three are recorded", func() bool { return e.channel("adt").NoticeCount == 3 })
	equal(t, "state", e.channel("adt").State, message.Running)
	contains(t, p.run("status"), "private words", s.LocalAddr().String())
	lacks(t, e.output.String(), "private words")
}

func TestUnreadableRecordIsKeptAndCanBeCorrected(t *testing.T) {
	t.Parallel()
	lab := newPeer(t, "mllp", "ok")
	p := newProject(t, `
channels:
	drop:
		source:
			file: {dir: in, poll: 20ms, stable_for: 20ms}
		destinations:
			lab:
				mllp: {address: %q}`, lab.address)
	const damaged = "MSH\rPID|1||7002\r"
	p.write("in/batch.hl7", admission(1, "7001")+damaged+admission(3, "7003"))
	e := p.start()

	lab.await(2)
	d := e.await(2, message.Failed)
	equal(t, "destination", d.Destination, "")
	equal(t, "bytes", p.run("show", "2", "--payload"), damaged)
	contains(t, p.refused(1, "retry", "2"), "still cannot be read")

	p.write("fixed.hl7", admission(2, "7002"))
	p.run("edit", "2", "--file", "fixed.hl7", "--start")
	lab.await(3)
	equal(t, "messages", lab.bodies(), []string{admission(1, "7001"), admission(3, "7003"), admission(2, "7002")})
	equal(t, "successor", e.await(2, message.Cancelled).Successor > 3, true)
}
