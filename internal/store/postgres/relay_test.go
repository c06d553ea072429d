package postgres

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// A relay stands between one node and the test's database, and can fail.
type relay struct {
	url string
	cut atomic.Bool // every connection stays open, and nothing passes
	// trap, if set, sees what the node sends, until it springs.
	trap   atomic.Pointer[trap]
	sprung chan struct{}
}

// A trap springs on the first piece of a connection that holds its word.
type trap struct {
	word string
	harm harm
}

type harm int

const (
	none       harm = iota
	freeze          // only what is before the word passes, and nothing ever after
	loseAnswer      // the piece passes, and the connection ends when the server answers
)

func newRelay(t *testing.T, database string) *relay {
	address, err := url.Parse(database)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	r := &relay{url: address.String(), sprung: make(chan struct{}, 1)}

	var (
		accepting sync.WaitGroup
		conns     []net.Conn
	)
	accepting.Go(func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			conns = append(conns, node)
			if server, err := net.Dial("tcp", target); err == nil {
				conns = append(conns, server)
				r.join(node, server)
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		for _, c := range conns {
			_ = c.Close()
		}
	})
	return r
}

func (r *relay) join(node, server net.Conn) {
	var doomed atomic.Bool
	go r.pump(server, node, func(piece []byte) ([]byte, bool) {
		if doomed.Load() {
			_ = node.Close()
		}
		return piece, true
	})
	go r.pump(node, server, func(piece []byte) ([]byte, bool) {
		trap := r.trap.Load()
		if trap == nil || !bytes.Contains(piece, []byte(trap.word)) {
			return piece, true
		}
		r.trap.Store(nil)
		r.sprung <- struct{}{}
		if doomed.Store(trap.harm == loseAnswer); trap.harm != freeze {
			return piece, true
		}
		before, _, _ := bytes.Cut(piece, []byte(trap.word))
		return before, false
	})
}

// pump passes on what filter leaves of each piece, for as long as it says to.
func (r *relay) pump(from, to net.Conn, filter func([]byte) (passed []byte, more bool)) {
	buffer := make([]byte, 64<<10)
	for more := true; more; {
		n, err := from.Read(buffer)
		if r.cut.Load() {
			return
		}
		if err != nil {
			_ = to.Close()
			return
		}
		var passed []byte
		passed, more = filter(buffer[:n])
		_, _ = to.Write(passed) // the other pump meets the failure too
	}
}
