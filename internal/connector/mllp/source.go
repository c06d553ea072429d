package mllp

import (
	"context"
	"sync/atomic"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/wire"
)

// A SourceAck says when and how a source acknowledges.
type SourceAck string

// The values of a source's ack setting.
const (
	AckAlways   SourceAck = "always"
	AckEnhanced SourceAck = "enhanced"
	AckNever    SourceAck = "never"
)

// SourceSettings are the settings of an MLLP source.
type SourceSettings struct {
	wire.Listener
	Ack SourceAck `key:"ack" default:"always" oneof:"always,enhanced,never" doc:"Whether to answer every message with AA, to answer with CA and AA as MSH-15 and MSH-16 ask, or to stay silent."`
	connector.Answering
}

// Check implements [setting.Checker].
func (s *SourceSettings) Check() error {
	if err := s.CheckListen(); err != nil {
		return err
	}
	if s.Ack == AckNever {
		switch {
		case s.ReplyFrom != "":
			return setting.Errorf("reply_from", "a source whose ack is never passes no reply on; remove one of the two")
		case len(s.ReplyAfter) > 0:
			return setting.Errorf("reply_after", "a source whose ack is never has no answer to hold back; remove one of the two")
		case s.Asks():
			return setting.Errorf("reply", "a source whose ack is never sends no answer; remove one of the two")
		}
	}
	return checkCharset(s.Charset)
}

// NewSource implements [connector.SourceSettings].
func (s *SourceSettings) NewSource(env connector.Env) (connector.Source, error) {
	server, err := wire.NewServer(wire.Endpoint{
		Name: name, Listener: s.Listener, Framing: framing,
		IfUnframed: "skipped bytes outside an MLLP frame; check that the sender uses MLLP, and TLS only if the source does",
		IfUnread:   "closed the connection of a sender that reads no acknowledgements; if it wants none, set ack to never",
	}, env)
	if err != nil {
		return nil, err
	}
	return &source{Server: server, settings: *s}, nil
}

type source struct {
	*wire.Server
	settings       SourceSettings
	toldOfSequence atomic.Bool // set once there has been a notice about MSH-13
}

// Run implements [connector.Source].
func (s *source) Run(ctx context.Context, in connector.Inlet) error {
	return s.Serve(ctx, in, func(c *wire.Session) wire.Protocol { return s.newSession(c) })
}
