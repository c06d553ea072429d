package connectortest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Relay stands between a connector and a real server, so that a test can cut
// the two apart at a moment of its choice.
type Relay struct {
	Address string // HOST:PORT

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
	tap   func() Tap
}

// A Tap sees each piece of what one client sends. It returns what the server is
// to get in its place, or false to hang up on both.
type Tap func(piece []byte) (forward []byte, ok bool)

// NewRelay relays to a server until the test ends.
func NewRelay(t testing.TB, server string) *Relay {
	listener := Listen(t, "127.0.0.1:0")
	r := &Relay{Address: listener.Addr().String()}
	t.Cleanup(r.Cut)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, server)
		}
	}()
	return r
}

// Cut hangs up on every client, now and until [Relay.Mend].
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.cut, r.conns = true, nil
}

// Mend lets clients through again.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = false
}

// Tap gives a tap to each connection that is made from now on.
func (r *Relay) Tap(newTap func() Tap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tap = newTap
}

// admit returns a client's tap, or nil while the relay is cut.
func (r *Relay) admit(client net.Conn) Tap {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		return nil
	}
	r.conns = append(r.conns, client)
	if r.tap == nil {
		return func(piece []byte) ([]byte, bool) { return piece, true }
	}
	return r.tap()
}

func (r *Relay) serve(client net.Conn, address string) {
	defer client.Close()
	tap := r.admit(client)
	if tap == nil {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		forward, ok := tap(buffer[:n])
		if !ok {
			return
		}
		if _, err := server.Write(forward); err != nil {
			return
		}
	}
}
