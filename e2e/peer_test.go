package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/connector/mllp"
	"github.com/sluice-engine/sluice/internal/receiver"
)

// portBlock is the first port of a block that is this process's alone, for as
// long as it listens there. The blocks lie below the ports that the system hands
// out by itself.
var (
	portBlock = sync.OnceValues(func() (l net.Listener, err error) {
		for first := 10_000; first < 30_000 && l == nil; first += blockSize {
			l, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", first))
		}
		return l, err
	})
	portsGiven atomic.Int32
)

const blockSize = 2000

// freeAddress returns a loopback address that stays free while nothing listens on it.
func freeAddress(t testing.TB) string {
	t.Helper()
	first := must(t, portBlock).Addr().(*net.TCPAddr).Port
	// A child that is forked meanwhile would keep the port for a moment.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for range blockSize {
		address := fmt.Sprint("127.0.0.1:", first+1+int(portsGiven.Add(1))%(blockSize-1))
		if l, err := net.Listen("tcp", address); err == nil {
			check(t, l.Close())
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

// A peer is a receiver that remembers what it got.
type peer struct {
	*receiver.Receiver
	t       testing.TB
	address string // HOST:PORT

	mu       sync.Mutex
	answer   func(receiver.Received) receiver.Reply
	received []receiver.Received
	arrival  chan struct{}
}

// newPeer starts an http or mllp receiver that answers as sluice listen would.
func newPeer(t testing.TB, scheme, replies string) *peer {
	t.Helper()
	p := &peer{t: t, address: freeAddress(t), arrival: make(chan struct{}, 1)}
	p.replyWith(replies)
	p.Receiver = must(t, func() (*receiver.Receiver, error) { return receiver.Listen(scheme+"://"+p.address, p.receive) })
	t.Cleanup(p.Close)
	return p
}

func (p *peer) receive(m receiver.Received) receiver.Reply {
	p.mu.Lock()
	p.received = append(p.received, m)
	answer := p.answer
	p.mu.Unlock()
	select {
	case p.arrival <- struct{}{}:
	default:
	}
	return answer(m)
}

// replyWith sets the replies to the messages that come from now on.
func (p *peer) replyWith(list string) {
	p.t.Helper()
	replies, before := must(p.t, func() (receiver.Replies, error) { return receiver.ParseReplies(list) }), len(p.all())
	p.answerWith(func(m receiver.Received) receiver.Reply { return replies.At(m.Number - before) })
}

// answerWith sets what answers each message, one at a time.
func (p *peer) answerWith(answer func(receiver.Received) receiver.Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answer = answer
}

func (p *peer) all() []receiver.Received {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.received)
}

// bodies returns every payload so far.
func (p *peer) bodies() []string {
	var bodies []string
	for _, m := range p.all() {
		bodies = append(bodies, string(m.Payload.Bytes))
	}
	return bodies
}

// await waits until at least n messages have come, and returns all so far.
func (p *peer) await(n int) []receiver.Received {
	p.t.Helper()
	for deadline := time.After(patience); len(p.all()) < n; {
		select {
		case <-p.arrival:
		case <-deadline:
			p.t.Fatalf("%d messages came, and %d were expected", len(p.all()), n)
		}
	}
	return p.all()
}

// admission returns an HL7 message as it goes over MLLP.
func admission(controlID int, patient string) string {
	return fmt.Sprintf("MSH|^~\\&|ADT|GENERAL|SLUICE|GENERAL|20260105083000||ADT^A01|%d|P|2.5.1\rPID|1||%s^^^GENERAL^MR||SAMPLE^PATIENT\r", controlID, patient)
}

// An mllpSender is one connection to an MLLP source.
type mllpSender struct {
	net.Conn
	replies *mllp.Reader
}

func dialMLLP(url string) (*mllpSender, error) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "mllp://"))
	if err != nil {
		return nil, err
	}
	return &mllpSender{conn, mllp.NewReader(conn, 1<<20)}, nil
}

func newMLLPSender(t testing.TB, url string) *mllpSender {
	t.Helper()
	s := must(t, func() (*mllpSender, error) { return dialMLLP(url) })
	t.Cleanup(func() { s.Close() })
	return s
}

// exchange sends a frame and returns the answer.
func (s *mllpSender) exchange(frame string) (string, error) {
	if err := s.SetDeadline(time.Now().Add(patience)); err != nil {
		return "", err
	}
	if err := mllp.WriteFrame(s, []byte(frame)); err != nil {
		return "", err
	}
	ack, err := s.replies.ReadFrame()
	return string(ack), err
}

// admit sends a message that must be accepted.
func (s *mllpSender) admit(t testing.TB, frame string) {
	t.Helper()
	if ack, err := s.exchange(frame); err != nil || !strings.Contains(ack, "\rMSA|AA|") {
		t.Fatalf("the answer was %q, %v", ack, err)
	}
}

// An answer is an HTTP response.
type answer struct {
	status int
	header http.Header
	body   string
}

var httpClient = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// request makes an HTTP request with headers written as "Name: value".
func request(method, url, body string, headers ...string) (answer, error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ": ")
		req.Header.Set(name, value)
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(text)}, err
}

// expect makes an HTTP request that must get status.
func expect(t testing.TB, status int, method, url, body string, headers ...string) answer {
	t.Helper()
	a, err := request(method, url, body, headers...)
	if err != nil || a.status != status {
		t.Fatalf("%s %s: %d %s %v, want %d", method, url, a.status, a.body, err, status)
	}
	return a
}
