// Package traffic stands on both sides of a contender: it sends numbered
// messages in, and checks that each comes out once, intact and in order.
package traffic

import (
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/bench/internal/mllp"
)

// patience is how long a contender may be silent while it owes an answer or a message.
const patience = 20 * time.Second

// A Plan says what is sent, and what should arrive.
type Plan struct {
	Protocol    Protocol
	Form        Form
	Transformed Form // what should arrive, if that differs from Form
	Senders     int  // each has a connection, and waits for each answer
	Order       Order
	RefuseEvery int // if set, the receiver refuses one message in so many
}

// A Circuit is the senders and the receiver of one contender.
type Circuit struct {
	plan     Plan
	ledger   ledger
	listener net.Listener
	hangUp   context.CancelFunc
	serving  sync.WaitGroup
}

// Open starts the receiver on loopback. The caller closes the circuit.
func Open(plan Plan) (*Circuit, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	c := &Circuit{plan: plan, ledger: ledger{order: plan.Order}, listener: listener, hangUp: hangUp}
	c.serving.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			c.serving.Go(func() { c.serve(ctx, socket) })
		}
	})
	return c, nil
}

// Receiver returns the HOST:PORT to which the contender should deliver.
func (c *Circuit) Receiver() string { return c.listener.Addr().String() }

// serve ends at any error. If that costs a message, the ledger shows it.
func (c *Circuit) serve(ctx context.Context, socket net.Conn) {
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	form, conn := cmp.Or(c.plan.Transformed, c.plan.Form), &conn{ReadWriter: mllp.Buffer(socket)}
	take := func(message []byte) bool {
		s, intact := form.read(message)
		c.ledger.record(s, intact)
		return c.plan.RefuseEvery == 0 || s.number%c.plan.RefuseEvery != 0
	}
	for {
		if c.plan.Protocol.receive(conn, take) != nil {
			return
		}
	}
}

// Await waits for all that was sent, and returns when the last of it arrived.
// A failed check is a [Violation].
func (c *Circuit) Await(ctx context.Context) (time.Time, error) {
	return c.ledger.await(ctx, patience)
}

// Close stops the receiver. It returns the [Violation] of the circuit's whole
// life, if any, since a repeat may come after Await has returned.
func (c *Circuit) Close() error {
	c.listener.Close()
	c.hangUp()
	c.serving.Wait()
	return c.ledger.verdict()
}
