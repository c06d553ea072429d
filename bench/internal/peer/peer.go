// Package peer holds what Sluice is compared with. Each peer runs as a process of
// its own, until a signal ends it.
package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
)

// A Kind is a peer's name on the command line.
type Kind string

// The peers.
const (
	HTTPRelay     Kind = "http-relay"
	MLLPRelay     Kind = "mllp-relay"
	JetStream     Kind = "jetstream"
	JetStreamFIFO Kind = "jetstream-fifo"
	River         Kind = "river" // its database is in the variable DATABASE_URL
)

// AddressFile is where a peer writes its HOST:PORT, in its current folder, once it is ready.
const AddressFile = "address"

// Run takes messages on loopback and delivers them to the receiver's HOST:PORT.
// It returns only if it fails.
func Run(ctx context.Context, kind Kind, receiver string) (err error) {
	deliver := poster(receiver)
	var accept handler
	switch kind {
	case MLLPRelay:
		return serve(func(l net.Listener) error { return relayMLLP(l, receiver) })
	case HTTPRelay:
		accept = deliver
	case JetStream:
		accept, err = startJetStream(ctx, deliver, false)
	case JetStreamFIFO:
		accept, err = startJetStream(ctx, deliver, true)
	case River:
		accept, err = startRiver(ctx, deliver, os.Getenv("DATABASE_URL"))
	default:
		err = errors.New("there is no such peer")
	}
	if err != nil {
		return fmt.Errorf("start %s: %w", kind, err)
	}
	return serve(accept.bridge)
}

func serve(loop func(net.Listener) error) error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer l.Close()
	if err := os.WriteFile(AddressFile, []byte(l.Addr().String()), 0o600); err != nil {
		return err
	}
	return loop(l)
}
