// Package log prints messages, as an aid to development.
package log

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
	"github.com/sluice-engine/sluice/internal/terminal"
)

// Type returns the connector.
func Type() connector.Type {
	return connector.Type{
		Name:        "log",
		Destination: func() connector.DestinationSettings { return new(DestinationSettings) },
	}
}

// DestinationSettings configure a log destination.
type DestinationSettings struct {
	Prefix string `key:"prefix" doc:"Text to print before each message."`
}

func (*DestinationSettings) String() string { return "standard output" }

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(env connector.Env) (connector.Destination, error) {
	d := destination{out: env.Stdout, prefix: s.Prefix}
	if d.prefix != "" && !strings.HasSuffix(d.prefix, " ") {
		d.prefix += " "
	}
	return d, nil
}

type destination struct {
	out    io.Writer
	prefix string
}

func (d destination) Send(ctx context.Context, req connector.Request) message.Report {
	err := context.Cause(ctx)
	if err == nil {
		text := strings.TrimRight(terminal.Block(payload.Text(req.Payload)), "\n")
		_, err = fmt.Fprintln(d.out, d.prefix+text)
	}
	if err != nil {
		return message.Report{Outcome: message.SendError, Problem: message.Problemf("cannot print the message: %v", err)}
	}
	return message.Report{Outcome: message.Success}
}

func (destination) Close() error { return nil }
