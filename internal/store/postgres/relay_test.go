package postgres

import (
	"bytes"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/sluice-engine/sluice/internal/connector/connectortest"
)

// A relay stands between one node and the test's database, and can fail at a given word.
type relay struct {
	*connectortest.Relay
	url string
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
	freeze          // what is before the word passes, and the relay is muted
	loseAnswer      // the piece passes, and the relay is muted
)

func newRelay(t *testing.T, database string) *relay {
	address, err := url.Parse(database)
	check(t, err)
	r := &relay{Relay: connectortest.NewRelay(t, address.Host), sprung: make(chan struct{}, 1)}
	address.Host = r.Address
	r.url = address.String()
	r.Tap(func() connectortest.Tap { return r.watch })
	return r
}

func (r *relay) watch(piece []byte) ([]byte, bool) {
	trap := r.trap.Load()
	if trap == nil || !bytes.Contains(piece, []byte(trap.word)) {
		return piece, true
	}
	r.trap.Store(nil)
	if trap.harm != none {
		r.Mute()
	}
	if trap.harm == freeze {
		piece, _, _ = bytes.Cut(piece, []byte(trap.word))
	}
	r.sprung <- struct{}{}
	return piece, true
}
