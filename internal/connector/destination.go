package connector

import (
	"context"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
)

// A Destination makes attempts. It is safe for concurrent use.
type Destination interface {
	// Send makes one attempt: the receiver gets the payload at most once. It
	// returns promptly when ctx ends, with a send error that gives
	// [context.Cause]. The outcome is the one that holds by default; the
	// engine may overrule it by the reply.
	Send(ctx context.Context, req Request) message.Report
	// Close lets go of connections. No Send is in progress or follows.
	Close() error
}

// A Request is one delivery, ready to send.
type Request struct {
	ID      message.ID
	Address message.Address
	// Key is the idempotency key: random hexadecimal, the same for every
	// attempt at the same bytes.
	Key     string
	Payload message.Payload
	// Values fills templates, from the original message.
	Values payload.Values
	// Query is set if a sender waits for the reply, which must then be whole.
	Query bool
}
