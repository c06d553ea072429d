package mllp

import (
	"bufio"
	"net"
	"os/exec"
	"strings"
	"testing"

	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

// These tests have python-hl7, which shares no code with Sluice, as the peer.

const pythonSender = `
import sys, hl7, hl7.client
with hl7.client.MLLPClient(sys.argv[1], int(sys.argv[2])) as client:
    for text in sys.argv[3:]:
        ack = hl7.parse(client.send_message(text.encode()).strip(b"\x0b\x1c\r"))
        print(ack["MSH.F9.R1.C2"], ack["MSA.F1"], ack["MSA.F2"])
`

const pythonReceiver = `
import asyncio, hl7.mllp
async def answer(reader, writer):
    for code in "AA", "AE":
        writer.writemessage((await reader.readmessage()).create_ack(code))
        await writer.drain()
async def main():
    server = await hl7.mllp.start_hl7_server(answer, "127.0.0.1", 0, encoding="utf-8")
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
asyncio.run(main())
`

func TestPythonSender(t *testing.T) {
	python := testenv.PythonHL7(t)
	l := listen(t, SourceSettings{})
	host, port, _ := net.SplitHostPort(l.address)
	out, err := exec.CommandContext(t.Context(), python, "-c", pythonSender, host, port, sample(1), sample(2)).CombinedOutput()
	if want := "A01 AA 1\nA01 AA 2\n"; err != nil || string(out) != want {
		t.Fatalf("got %q and the error %v, want %q", out, err, want)
	}
	l.wantStored(sample(1), sample(2))
}

func TestPythonReceiver(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testenv.PythonHL7(t), "-c", pythonReceiver)
	stdout, err := cmd.StdoutPipe()
	ct.Must(t, err)
	ct.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	port, err := bufio.NewReader(stdout).ReadString('\n')
	ct.Must(t, err)

	d := newDestination(t, DestinationSettings{Address: "127.0.0.1:" + strings.TrimSpace(port)}, ct.NewInlet())
	defer d.Close()
	for n, want := range []message.Outcome{message.Success, message.Refusal} {
		if r := d.Send(t.Context(), ct.Request(n, ct.Sample(n))); r.Outcome != want {
			t.Errorf("got %s (%s), want %s", r.Outcome, r.Problem.Full(), want)
		}
	}
}
