package mllp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/wire"
	"github.com/sluice-engine/sluice/internal/format/hl7"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

// reply returns a framed message with the given segments after MSH.
func reply(segments string) string {
	return frame("MSH|^~\\&|||||2026||ACK|1|P|2.5\r" + segments + "\r")
}

func newDestination(t testing.TB, settings DestinationSettings, in *ct.Inlet) *destination {
	ct.Must(t, settings.Check())
	d, err := settings.NewDestination(in.Env())
	ct.Must(t, err)
	return d.(*destination)
}

// A sending rig is a destination whose receiver the test plays.
type sending struct {
	*destination
	t        *testing.T
	notices  *ct.Inlet
	listener net.Listener
	sent     int
	dialled  *wire.Link // the latest
}

func sendTo(t *testing.T, settings DestinationSettings) *sending {
	s := &sending{t: t, notices: ct.NewInlet(), listener: ct.Listen(t, "127.0.0.1:0")}
	ct.Must(t, s.listener.(*net.TCPListener).SetDeadline(time.Now().Add(ct.Patience)))
	settings.Address = s.listener.Addr().String()
	s.destination = newDestination(t, settings, s.notices)
	var err error
	s.Pool, err = wire.NewPool(s.Receiver, s.env, func(l *wire.Link) *link {
		s.dialled = l
		return s.newLink(l)
	})
	ct.Must(t, err)
	s.grace, s.Probation = ct.Patience, 0
	t.Cleanup(func() { ct.Must(t, s.Close()) })
	return s
}

// An attempt is a Send in progress.
type attempt struct {
	t      *testing.T
	cancel context.CancelCauseFunc
	report <-chan message.Report
}

func (s *sending) start(payload string) attempt {
	s.sent++
	req := ct.Request(s.sent, message.Payload{Bytes: []byte(payload)})
	ctx, cancel := context.WithCancelCause(s.t.Context())
	return attempt{s.t, cancel, ct.Go(func() message.Report { return s.Send(ctx, req) })}
}

func (s *sending) accept() *peer {
	s.t.Helper()
	conn, err := s.listener.Accept()
	ct.Must(s.t, err)
	return newPeer(s.t, conn)
}

// exchange sends sample n, which must arrive on p, or on a new connection if p
// is nil. It then writes the replies.
func (s *sending) exchange(p *peer, n int, replies ...string) (*peer, attempt) {
	s.t.Helper()
	a := s.start(sample(n))
	if p == nil {
		p = s.accept()
	}
	if got := p.read(); got != sample(n) {
		s.t.Fatalf("got %q, want sample %d", got, n)
	}
	p.write(replies...)
	return p, a
}

// deliver is an exchange that must succeed.
func (s *sending) deliver(p *peer, n int, replies ...string) *peer {
	s.t.Helper()
	p, a := s.exchange(p, n, replies...)
	a.want(message.Success)
	return p
}

func (a attempt) want(outcome message.Outcome) message.Report {
	a.t.Helper()
	r := ct.Await(a.t, "Send to return", a.report)
	if r.Outcome != outcome {
		a.t.Fatalf("got %s (%s), want %s", r.Outcome, r.Problem.Full(), outcome)
	}
	return r
}

func (a attempt) wantUnanswered(cause, detail string) {
	a.t.Helper()
	r := a.want(message.SendError)
	if !r.Unanswered || r.Reply != nil {
		a.t.Errorf("got %+v, want it unanswered and with no reply", r)
	}
	wantProblem(a.t, r.Problem, cause, detail)
}

// serve answers each connection's frames as take says, until the listener closes.
func serve(l net.Listener, take func([]byte) ct.Answer) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			for frames := NewReader(conn, 1<<20); err == nil; {
				err = answerFrame(conn, frames, take)
			}
		}()
	}
}

func answerFrame(conn net.Conn, frames *Reader, take func([]byte) ct.Answer) error {
	payload, err := frames.ReadFrame()
	if err != nil {
		return err
	}
	ack := hl7.Ack{Code: hl7.AA}
	switch take(payload) {
	case ct.HangUp:
		return net.ErrClosed
	case ct.Refuse:
		ack = hl7.Ack{Code: hl7.AE, Text: ct.Private}
	}
	m, err := hl7.Parse(payload, "")
	return cmp.Or(err, WriteFrame(conn, hl7.AppendAck(nil, m, ack, time.Now())))
}

func TestDestinationConforms(t *testing.T) {
	ct.DestinationSuite{Answers: true, New: func(t *testing.T, r *ct.Receiver) ct.DestinationRig {
		address := testenv.FreeAddress(t)
		return ct.DestinationRig{
			Destination: newDestination(t, DestinationSettings{Address: address}, ct.NewInlet()),
			Up:          func() { go serve(ct.Listen(t, address), r.Take) },
		}
	}}.Run(t)
}

func TestDestinationSettings(t *testing.T) {
	ct.WantBlame(t, (&DestinationSettings{Address: "lab"}).Check(), "address", "no port")
	ct.WantBlame(t, (&DestinationSettings{Address: "lab:2575", Charset: "ebcdic"}).Check(), "charset", "not a known character set")
	s := Type().Destination.New().(*DestinationSettings)
	if s.Address = "lab:2575"; s.String() != "mllp://lab:2575" {
		t.Errorf("got %s", s)
	}
}

func TestWhatLeaves(t *testing.T) {
	for _, test := range []struct{ charset, payload, want string }{
		{"", "\xef\xbb\xbfMSH|^~\\&|\xe9\n\nPID|a ||\r\nZZZ", "MSH|^~\\&|\xe9\rPID|a ||\rZZZ\r"},
		{"", "MSH|^~\\&|a\rPID|1\r\x0b\r", "MSH|^~\\&|a\rPID|1\r"},
		{"", "MSH|^~\\&|\xe9|||||||||||||||KLINGON", "MSH|^~\\&|\xe9|||||||||||||||KLINGON\r"},
		{"latin1", "MSH|^~\\&|é", "MSH|^~\\&|\xe9|||||||||||||||8859/1\r"},
	} {
		s := sendTo(t, DestinationSettings{Charset: test.charset})
		a, p := s.start(test.payload), s.accept()
		if got := p.read(); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
		p.write(reply("MSA|AA"))
		a.want(message.Success)
	}
}

func TestPayloadThatCannotLeave(t *testing.T) {
	for payload, cause := range map[string]string{
		ct.Private:                "not an HL7 message",
		sample(1) + "NTE|ł":       "does not fit",
		sample(1) + "NTE|a\x0bb":  "0B or 1C",
		sample(1) + "NTE|a\x1cb":  "0B or 1C",
		sample(1) + sample(2):     "several HL7 messages",
		"BHS|^~\\&\r" + sample(1): "batch",
	} {
		r := sendTo(t, DestinationSettings{Charset: "8859/1"}).start(payload).want(message.Refusal)
		if wantProblem(t, r.Problem, cause, ""); r.Reply != nil || r.Unanswered {
			t.Errorf("got %+v, want no reply and no doubt", r)
		}
	}
}

func TestOneMessageAtATimeOnAConnection(t *testing.T) {
	s := sendTo(t, DestinationSettings{})
	first := s.deliver(nil, 1, reply("MSA|AA|1"))
	_, waiting := s.exchange(first, 2)
	s.deliver(nil, 3, reply("MSA|AA|3"))
	first.write(reply("MSA|AA|2"))
	waiting.want(message.Success)
	for range 3 {
		s.deliver(first, 4, reply("MSA|AA|4"))
	}
}

func TestTimeOutClosesTheConnection(t *testing.T) {
	s := sendTo(t, DestinationSettings{})
	p, a := s.exchange(nil, 1)
	a.cancel(errors.New("max_runtime is up"))
	a.wantUnanswered("max_runtime is up; no acknowledgement came, so if it never sends any, set ack to none", "")
	p.wantHangUp()
	s.deliver(nil, 1, reply("MSA|AA|1"))
}

func TestTimeOutCoversWriting(t *testing.T) {
	s := sendTo(t, DestinationSettings{})
	a, p := s.start(sample(1)+"OBX|"+strings.Repeat("x", 16<<20)), s.accept()
	_, err := p.Read(make([]byte, 1))
	ct.Must(t, err)
	a.cancel(errors.New("max_runtime is up"))
	a.wantUnanswered("max_runtime is up", "")
}

func TestReceiverThatHangsUpAfterEachMessage(t *testing.T) {
	s := sendTo(t, DestinationSettings{})
	s.Probation = ct.Patience
	p := s.deliver(nil, 1, reply("MSA|AA|1"))
	for range 3 {
		a := s.start(sample(2))
		p.Close()
		p = s.accept()
		p.read()
		p.write(reply("MSA|AA|2"))
		a.want(message.Success)
	}
}

func TestDestinationSpeaksTLS(t *testing.T) {
	certs := ct.NewCerts(t)
	s := sendTo(t, DestinationSettings{TLS: certs.MutualClient()})
	s.listener = tls.NewListener(s.listener, ct.TLSConfig(t, certs.MutualServer()))
	p := s.deliver(nil, 1, reply("MSA|CA|1"))
	s.deliver(p, 2, reply("MSA|AA|1"), reply("MSA|AA|2"))
	s.deliver(p, 3, reply("MSA|AA|3"))

	l := listen(t, SourceSettings{Listener: wire.Listener{TLS: certs.Server()}})
	d := newDestination(t, DestinationSettings{Address: l.address, TLS: ct.NewCerts(t).Client()}, ct.NewInlet())
	r := d.Send(t.Context(), ct.Request(1, ct.Sample(1)))
	if wantProblem(t, r.Problem, "TLS certificate", ""); r.Outcome != message.SendError || r.Unanswered {
		t.Errorf("got %+v, want a send error before any bytes left", r)
	}
}

func BenchmarkSend(b *testing.B) {
	l := ct.Listen(b, "127.0.0.1:0")
	go serve(l, func([]byte) ct.Answer { return ct.Accept })
	d := newDestination(b, DestinationSettings{Address: l.Addr().String()}, ct.NewInlet())
	defer d.Close()
	req := ct.Request(1, ct.Sample(1))
	b.ReportAllocs()
	for b.Loop() {
		if r := d.Send(b.Context(), req); r.Outcome != message.Success {
			b.Fatal(r.Problem)
		}
	}
}
