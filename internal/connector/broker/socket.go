package broker

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/sluice-engine/sluice/internal/connector/secure"
)

// farewell is how long a connection that is being closed waits for the broker to read what was sent.
const farewell = 2 * time.Second

// A Socket is a connection to a broker. Its fields are set before it is first read.
type Socket struct {
	net.Conn
	// Silence, unless it is zero, is how long a read waits before the broker is taken to be gone.
	Silence time.Duration
	// Inbox, unless it is nil, holds reading up while it is full.
	Inbox *Inbox

	tcp   *net.TCPConn // what lies under TLS
	fault atomic.Pointer[error]
}

func (s *Socket) Read(p []byte) (int, error) {
	if s.Inbox != nil {
		s.Inbox.awaitRoom()
	}
	if s.Silence > 0 {
		_ = s.SetReadDeadline(time.Now().Add(s.Silence)) // If this fails, so does the read.
	}
	n, err := s.Conn.Read(p)
	return n, s.note(err)
}

func (s *Socket) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	return n, s.note(err)
}

func (s *Socket) note(err error) error {
	if err != nil {
		s.fault.CompareAndSwap(nil, new(err))
	}
	return err
}

// Fault returns the first error of a read or a write, of which a library may have kept only the text.
func (s *Socket) Fault() error {
	if fault := s.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// IsSpent reports whether the connection has ended, even if its reader has not yet noticed.
func (s *Socket) IsSpent() bool { return s.Fault() != nil || secure.IsSpent(s.tcp) }

// Cut closes the connection at once, which ends every read and write.
func (s *Socket) Cut() { _ = s.tcp.Close() }

// Leave calls goodbye, which should return once the broker has hung up, and cuts the connection. A
// socket that is closed with bytes unread is reset, and the broker may then miss the last acknowledgements.
func (s *Socket) Leave(goodbye func()) {
	defer time.AfterFunc(farewell, s.Cut).Stop()
	goodbye()
	s.Cut()
}
