package mllp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/connector/wire"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

// A listening rig is a source that runs until the test ends.
type listening struct {
	*ct.Inlet
	t       *testing.T
	address string
}

func newSource(t *testing.T, settings SourceSettings, in *ct.Inlet) *source {
	if settings.Listen == "" {
		settings.Listen = "127.0.0.1:0"
	}
	ct.Must(t, settings.Check())
	s, err := settings.NewSource(in.Env())
	ct.Must(t, err)
	return s.(*source)
}

func listen(t *testing.T, settings SourceSettings, adjust ...func(*source)) listening {
	in := ct.NewInlet()
	s := newSource(t, settings, in)
	for _, f := range adjust {
		f(s)
	}
	ct.Start(t, s, in)
	return listening{in, t, strings.TrimPrefix(in.AwaitReady(t, 1), scheme)}
}

func (l listening) dial() *peer {
	l.t.Helper()
	conn, err := net.Dial("tcp", l.address)
	ct.Must(l.t, err)
	return newPeer(l.t, conn)
}

// deliver sends sample n and wants it accepted.
func (p *peer) deliver(n int) *peer {
	p.t.Helper()
	p.write(frame(sample(n)))
	p.wantAck(fmt.Sprint("AA|", n))
	return p
}

func (l listening) wantStored(want ...string) {
	l.t.Helper()
	if got := l.Bodies(); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		l.t.Errorf("stored %q, want %q", got, want)
	}
}

// wantNotice waits for the nth notice, which must be the last and name the peer.
func (l listening) wantNotice(n int, from *peer, cause, detail string) {
	l.t.Helper()
	notices := l.AwaitNotices(l.t, n)
	if len(notices) != n || notices[n-1].Peer != from.LocalAddr().String() {
		l.t.Errorf("got the notices %v, want %d with the last from %s", notices, n, from.LocalAddr())
	}
	wantProblem(l.t, notices[n-1].Problem, cause, detail)
}

// awaitPortClosed tries the port until it refuses: nothing announces that.
func (l listening) awaitPortClosed() {
	l.t.Helper()
	for giveUp := time.Now().Add(ct.Patience); time.Now().Before(giveUp); {
		conn, err := net.Dial("tcp", l.address)
		if err != nil {
			return
		}
		conn.Close()
	}
	l.t.Fatal("the port is still open")
}

func TestSourceConforms(t *testing.T) {
	ct.SourceSuite{New: func(t *testing.T, in *ct.Inlet) ct.SourceRig {
		address := testenv.FreeAddress(t)
		return ct.SourceRig{
			Source: newSource(t, SourceSettings{Listener: wire.Listener{Listen: address}}, in),
			Send: func(ctx context.Context, body []byte) error {
				d := newDestination(t, DestinationSettings{Address: address}, in)
				defer d.Close()
				if r := d.Send(ctx, ct.Request(1, message.Payload{Bytes: body})); r.Outcome != message.Success {
					return r.Problem
				}
				return nil
			},
			Obstruct: func() func() {
				l := ct.Listen(t, address)
				return func() { l.Close() }
			},
		}
	}}.Run(t)
}

func TestSourceSettings(t *testing.T) {
	ct.WantBlame(t, (&SourceSettings{Listener: wire.Listener{Listen: "2575"}}).Check(), "listen", "only a port")
	ct.WantBlame(t, (&SourceSettings{Listener: wire.Listener{Listen: ":2575", Charset: "utf-16"}}).Check(), "charset", "not a known character set")
	s := Type().Source.New().(*SourceSettings)
	s.Listen = "localhost:2575"
	if got, want := s.Footprint(), (connector.Footprint{Resource: "port 127.0.0.1:2575"}); got != want {
		t.Errorf("got the footprint %+v, want %+v", got, want)
	}
}

func TestHeldSourceKeepsItsConnectionsAndTheirFrames(t *testing.T) {
	l := listen(t, SourceSettings{})
	p := l.dial().deliver(1)
	release := l.Block()
	p.write(frame(sample(2)) + frame(sample(3)))
	l.AwaitCalls(t, 2)
	l.SetGate(connector.Held)
	release()
	p.wantAck("AA|2")
	l.AwaitCalls(t, 3)
	l.awaitPortClosed()
	p.write(frame(sample(4)))
	l.wantStored(sample(1), sample(2))

	l.SetGate(connector.Open)
	p.wantAck("AA|3")
	p.wantAck("AA|4")
	if again := l.AwaitReady(t, 2); again != scheme+l.address {
		t.Errorf("listens again at %s, want %s", again, l.address)
	}
	l.dial().deliver(5)
}

func TestClosedSourceAnswersWhatItIsStoringAndHangsUp(t *testing.T) {
	l := listen(t, SourceSettings{})
	idle, busy := l.dial().deliver(1), l.dial()
	release := l.Block()
	busy.write(frame(sample(2)))
	l.AwaitCalls(t, 2)
	busy.write(frame(sample(3)))
	l.SetGate(connector.Closed)
	idle.wantHangUp()
	l.awaitPortClosed()
	release()
	busy.wantAck("AA|2")
	busy.wantHangUp()

	l.SetGate(connector.Open)
	l.AwaitReady(t, 2)
	l.dial().deliver(4)
	l.wantStored(sample(1), sample(2), sample(4))
}

func TestOnlyABegunFrameTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := listening{Inlet: ct.NewInlet(), t: t}
		s := newSource(t, SourceSettings{}, l.Inlet)
		s.Patience = time.Second
		idle, stalled := pipeTo(t, s, l.Inlet), pipeTo(t, s, l.Inlet)
		large := sample(1) + "NTE|" + strings.Repeat("x", 2*wire.ReadSize) // takes several reads, and so has a deadline
		idle.write(frame(large))
		idle.wantAck("AA|1")
		stalled.write("\x0b" + sample(2))
		stalled.wantHangUp()
		l.wantNotice(1, stalled, "did not come within 1s", ct.Private)
		synctest.Wait() // for a deadline of the other that falls in the same instant
		idle.deliver(3)
		l.wantStored(large, sample(3))
	})
}

func TestSourceLimitsItsConnections(t *testing.T) {
	l := listen(t, SourceSettings{}, func(s *source) { s.MaxConnections = 1 })
	first, second := l.dial().deliver(1), l.dial()
	second.wantHangUp()
	l.wantNotice(1, second, "because 1 are open", "")

	ct.Must(t, first.Conn.(*net.TCPConn).CloseWrite())
	first.wantHangUp()
	l.dial().deliver(2)
}

func TestAllow(t *testing.T) {
	allow := func(network string) SourceSettings {
		var n secure.Network
		ct.Must(t, n.UnmarshalText([]byte(network)))
		return SourceSettings{Listener: wire.Listener{Allow: secure.Allow{n}}}
	}
	listen(t, allow("127.0.0.0/8")).dial().deliver(1)

	l := listen(t, allow("127.0.0.2"))
	p := l.dial()
	p.wantHangUp()
	l.wantNotice(1, p, "outside allow", "")
}

func TestSourceServesTLS(t *testing.T) {
	certs := ct.NewCerts(t)
	l := listen(t, SourceSettings{Listener: wire.Listener{TLS: certs.MutualServer()}})
	dial := func(settings *secure.ClientTLS) *peer {
		conn, err := tls.Dial("tcp", l.address, ct.TLSConfig(t, settings))
		ct.Must(t, err)
		return newPeer(t, conn)
	}
	monitor := l.dial()
	ct.Must(t, monitor.Conn.(*net.TCPConn).CloseWrite())
	monitor.wantHangUp()

	plain := l.dial()
	plain.write(frame(sample(1)))
	plain.wantHangUp()
	l.wantNotice(1, plain, "does not speak TLS", "")

	nameless := dial(certs.Client())
	nameless.wantHangUp()
	l.wantNotice(2, nameless, "the TLS handshake failed", "certificate")

	dial(certs.MutualClient()).deliver(2)
	l.wantStored(sample(2))
}

// An inletFunc is an inlet with a Receive of the test's own.
type inletFunc struct {
	*ct.Inlet
	receive func(connector.Incoming) error
}

func (in inletFunc) Receive(_ context.Context, b connector.Arrival) (message.ID, error) {
	return 1, in.receive(slices.Collect(b.Messages)[0])
}

func listenWith(t *testing.T, receive func(connector.Incoming) error) listening {
	in := ct.NewInlet()
	ct.Start(t, newSource(t, SourceSettings{}, in), inletFunc{in, receive})
	return listening{in, t, strings.TrimPrefix(in.AwaitReady(t, 1), scheme)}
}

func TestPanicEndsOnlyItsConnection(t *testing.T) {
	l := listenWith(t, func(m connector.Incoming) error {
		if string(m.Payload.Bytes) == sample(13) {
			panic(errors.New(ct.Private))
		}
		return nil
	})
	p := l.dial()
	p.write(frame(sample(13)))
	p.wantHangUp()
	l.wantNotice(1, p, "a bug in Sluice", ct.Private)
	l.dial().deliver(1)
}
