// Package http takes messages from HTTP requests, and delivers them as HTTP
// requests. Both sides speak HTTP/1.1.
//
// The source answers 202 only for a whole body that the store has synced. The
// destination sends at most one request for each attempt.
package http

import (
	"io"

	"github.com/sluice-engine/sluice/internal/budget"
	"github.com/sluice-engine/sluice/internal/connector"
)

const (
	name      = "http"
	keyHeader = "Idempotency-Key"
)

// Type returns the connector. Sources made from one value can share ports, so
// a process keeps the value across reloads.
func Type() connector.Type {
	pool := newPool()
	return connector.Type{
		Name:        name,
		Source:      func() connector.SourceSettings { return &SourceSettings{pool: pool} },
		Destination: func() connector.DestinationSettings { return new(DestinationSettings) },
	}
}

// readAtMost reads a body until it ends or limit bytes have come. The length
// is what the peer declared, or -1.
func readAtMost(body io.Reader, length, limit int64) ([]byte, error) {
	// A declared length is believed only as far as that is cheap.
	if 0 <= length && length <= min(limit, budget.Small) {
		b := make([]byte, length)
		_, err := io.ReadFull(body, b)
		return b, err
	}
	return io.ReadAll(io.LimitReader(body, limit))
}
