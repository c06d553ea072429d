// Package connector is the contract between the engine and the technologies
// that it speaks. Connectors report and the engine decides: no connector
// retries, sleeps between tries or logs. Package connectortest holds the suite
// that every connector passes.
package connector

import (
	"io"

	"github.com/sluice-engine/sluice/internal/base/budget"
	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/format/spreadsheet"
	"github.com/sluice-engine/sluice/internal/message"
)

// SourceSettings are the checked settings of a source.
type SourceSettings interface {
	// NewSource starts nothing and opens no connection.
	NewSource(Env) (Source, error)
	// Footprint names what the source takes for itself.
	Footprint() Footprint
}

// DestinationSettings are the checked settings of a destination.
type DestinationSettings interface {
	// NewDestination starts nothing and opens no connection.
	NewDestination(Env) (Destination, error)
	// String says where deliveries go, such as "mllp://lab:2575". It holds no secret.
	String() string
}

// A Footprint is what a source takes for itself, so that two sources that would
// collide can be refused when the configuration is loaded. Sources with the same
// Resource collide, unless both have the same non-empty SharedAs and different Parts.
type Footprint struct {
	Resource string // such as "port 127.0.0.1:8080"; empty for none
	SharedAs string // the settings on which sources that share Resource must agree; empty if it cannot be shared
	Part     string // such as an HTTP path
}

// Env is what a connector is told about the channel that it serves.
type Env struct {
	Format         message.Format // the channel's stated format, or empty
	MaxMessageSize setting.Size
	CSV            spreadsheet.Settings
	// Budget is the node's max_bytes_in_flight. A source that senders push to holds a share from a
	// message's first byte until it has answered. A source that polls calls [budget.Budget.Fetch]
	// before it reads a large message.
	Budget *budget.Budget
	// Ports opens the port of a source whose settings are [Listening].
	Ports *Ports
	// StreamScript is set if the channel is a stream script.
	StreamScript bool
	// Headers names the request headers that a source keeps with each message.
	Headers []string
	// Notice records something on the channel for an operator to see. The
	// engine fills in the time.
	Notice func(message.Notice)
	// Loops keeps a connector from putting a file where it would be polled and come back to the
	// same connector.
	Loops LoopGuard
	// Installation is a token for this machine and data folder. It is the same after a restart,
	// and no other running node has it.
	Installation string
	// Memory keeps what a connector learns about its peer.
	Memory Memory
	// Stdout is where a development aid prints. Each Write stays whole.
	Stdout io.Writer
}

// Detect labels data as [payload.Detect] does, under the channel's stated format. In a
// stream script CSV is labelled as text, so that it is not split into rows: the
// script's mapper reads the rows itself.
func (e Env) Detect(contentType, filename string, data []byte) message.Payload {
	p := payload.Detect(e.Format, contentType, filename, data)
	if e.StreamScript && p.Format == message.CSV {
		p.Format = message.Text
	}
	return p
}
