package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-engine/sluice/internal/testenv"
)

// A tcpSystem is a sender and a receiver whose frames lie between STX and ETX.
type tcpSystem struct {
	listen, address string // Sluice's, and the receiver's
	stop            func()

	mu     sync.Mutex
	bodies []string
}

func (s *tcpSystem) source() string {
	return fmt.Sprintf(`{tcp: {listen: %q, start: "02", end: "03", ack: OK}}`, s.listen)
}

func (s *tcpSystem) destination() string {
	return fmt.Sprintf(`{tcp: {address: %q, start: "02", end: "03", expect: OK}}`, s.address)
}

func (s *tcpSystem) put(ctx context.Context, body string) error {
	conn, err := net.Dial("tcp", s.listen)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, "\x02"+body+"\x03"); err != nil {
		return err
	}
	_, err = bufio.NewReader(conn).ReadString('\x03')
	return err
}

func (s *tcpSystem) received(testing.TB) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func (s *tcpSystem) restart(t testing.TB) {
	s.stop()
	var listener net.Listener
	eventually(t, "the receiver's port is free", func() bool {
		listener, _ = net.Listen("tcp", s.address)
		return listener != nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	s.stop = cancel
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(ctx, func() { conn.Close() })
			go s.serve(conn)
		}
	}()
}

func (s *tcpSystem) serve(conn net.Conn) {
	frames := bufio.NewReader(conn)
	for frame, err := frames.ReadString('\x03'); err == nil; frame, err = frames.ReadString('\x03') {
		s.mu.Lock()
		s.bodies = append(s.bodies, strings.Trim(frame, "\x02\x03"))
		s.mu.Unlock()
		_, _ = io.WriteString(conn, "\x02OK\x03") // If this fails, so does the next read.
	}
}

func TestTCPOutlivesKillsAndARestart(t *testing.T) {
	t.Parallel()
	s := &tcpSystem{listen: testenv.FreeAddress(t), address: testenv.FreeAddress(t), stop: func() {}}
	s.restart(t)
	ordeal{messages: 300, kills: 4, takesOnce: true}.run(t, s)
}
