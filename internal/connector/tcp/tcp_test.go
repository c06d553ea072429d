package tcp

import (
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/wire"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

var framings = map[string]Frames{"marks": {Start: "02", End: "03"}, "length": {LengthPrefix: 4}, "none": {}}

func newSource(t *testing.T, s SourceSettings, in *ct.Inlet) connector.Source {
	ct.Must(t, s.Check())
	source, err := s.NewSource(in.Env())
	ct.Must(t, err)
	return source
}

func TestSourceConforms(t *testing.T) {
	for name, frames := range framings {
		t.Run(name, ct.SourceSuite{New: func(t *testing.T, in *ct.Inlet) ct.SourceRig {
			address := testenv.FreeAddress(t)
			return ct.SourceRig{
				Source: newSource(t, SourceSettings{Listener: wire.Listener{Listen: address}, Frames: frames, Ack: "OK"}, in),
				Send: func(ctx context.Context, body []byte) error {
					d := ct.Open(t, &DestinationSettings{Address: address, Frames: frames, Expect: "OK"}, connector.Env{})
					defer d.Close()
					if r := d.Send(ctx, ct.Request(1, message.Payload{Bytes: body})); r.Outcome != message.Success {
						return r.Problem
					}
					return nil
				},
				Obstruct: func() func() {
					listener := ct.Listen(t, address)
					return func() { listener.Close() }
				},
			}
		}}.Run)
	}
}

func TestDestinationConforms(t *testing.T) {
	for name, frames := range framings {
		t.Run(name, ct.DestinationSuite{Answers: true, New: func(t *testing.T, r *ct.Receiver) ct.DestinationRig {
			address := testenv.FreeAddress(t)
			framing, err := frames.framing()
			ct.Must(t, err)
			return ct.DestinationRig{
				Destination: ct.Open(t, &DestinationSettings{Address: address, Frames: frames, Expect: "OK"}, connector.Env{}),
				Up:          func() { go serve(ct.Listen(t, address), framing, r) },
			}
		}}.Run)
	}
}

func serve(listener net.Listener, framing wire.Framing, r *ct.Receiver) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer conn.Close()
			frames := framing.NewReader(conn, 1<<20)
			for body, err := frames.ReadFrame(); err == nil; body, err = frames.ReadFrame() {
				answer, answers := map[ct.Answer]string{ct.Accept: "OK", ct.Refuse: "NO " + ct.Private}[r.Take(body)]
				if !answers {
					return
				}
				frame, _ := framing.Frame([]byte(answer))
				_, _ = conn.Write(frame) // The destination's report shows a failure.
			}
		}()
	}
}

// listen starts a source, and returns its inlet and its address.
func listen(t *testing.T, s SourceSettings) (*ct.Inlet, string) {
	in := ct.NewInlet()
	s.Listen = "127.0.0.1:0"
	ct.Start(t, newSource(t, s, in), in)
	return in, strings.TrimPrefix(in.AwaitReady(t, 1), "tcp://")
}

func write(t *testing.T, address, text string) *net.TCPConn {
	conn, err := net.Dial("tcp", address)
	ct.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	ct.Must(t, conn.SetDeadline(time.Now().Add(ct.Patience)))
	_, err = io.WriteString(conn, text)
	ct.Must(t, err)
	return conn.(*net.TCPConn)
}

func wantStored(t *testing.T, in *ct.Inlet, want ...string) {
	t.Helper()
	if got := in.Bodies(); !slices.Equal(got, want) {
		t.Errorf("stored %q, want %q", got, want)
	}
}

func TestACutFrameIsNoMessage(t *testing.T) {
	in, address := listen(t, SourceSettings{Frames: Frames{End: "0A"}})
	write(t, address, "one\n\ntwo\nthr").Close()
	if cause := in.AwaitNotices(t, 1)[0].Problem.Cause; !strings.Contains(cause, "cut short") {
		t.Errorf("got the notice %q", cause)
	}
	wantStored(t, in, "one", "two")
}

func TestSilenceEndsAMessage(t *testing.T) {
	in, address := listen(t, SourceSettings{Frames: Frames{EndAfterSilence: 20 * time.Millisecond, HangUp: true}, Ack: "OK"})
	if answer, err := io.ReadAll(write(t, address, "<a/>")); string(answer) != "OK" || err != nil {
		t.Errorf("got the answer %q and the error %v", answer, err)
	}
	wantStored(t, in, "<a/>")
}

func TestSilenceEndsAnAnswer(t *testing.T) {
	frames := Frames{EndAfterSilence: 20 * time.Millisecond}
	_, address := listen(t, SourceSettings{Frames: frames, Ack: "OK"})
	d := ct.Open(t, &DestinationSettings{Address: address, Frames: frames, Expect: "OK"}, connector.Env{})
	ct.WantReport(t, d.Send(t.Context(), ct.Request(1, ct.Sample(1))), message.Success, "")
}

func TestMessagesWithNoFrameAndNoAnswerKeepTheirOrder(t *testing.T) {
	in, address := listen(t, SourceSettings{})
	d := ct.Open(t, &DestinationSettings{Address: address, Ack: AckNone}, connector.Env{})
	sent := []string{"a", strings.Repeat("b", 3*wire.ReadSize), "c"}
	for n, body := range sent {
		ct.WantReport(t, d.Send(t.Context(), ct.Request(n, message.Payload{Bytes: []byte(body)})), message.Success, "")
	}
	in.AwaitMessages(t, len(sent))
	wantStored(t, in, sent...)
}

func TestCheck(t *testing.T) {
	for key, s := range map[string]SourceSettings{
		"start":             {Frames: Frames{Start: "STX"}},
		"length_prefix":     {Frames: Frames{End: "03", LengthPrefix: 2}},
		"end_after_silence": {Frames: Frames{End: "03", EndAfterSilence: time.Second}},
		"ack":               {Frames: Frames{End: "0A"}, Ack: "OK\n"},
		"charset":           {Listener: wire.Listener{Charset: "runes"}},
	} {
		s.Listen = "127.0.0.1:5000"
		ct.WantBlame(t, s.Check(), key, ";")
	}
}
