package node

import (
	"slices"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ui/traces"
)

// startTracing has the engine export traces, if the environment asks for them. It must come before
// the engine runs, so that it stops afterwards, with the last attempts' spans.
func (n *Node) startTracing(name string) {
	tracer := traces.Start(name, n.options.Log)
	if tracer == nil {
		return
	}
	n.intake.Tracer = tracer
	n.dispatcher.Trace(tracer)
	n.onStop(func() error {
		tracer.Stop()
		return nil
	})
}

// headersToKeep adds those of a sender's trace to the headers that a source keeps, while tracing is on.
func (n *Node) headersToKeep(stated []string) []string {
	if n.intake.Tracer == nil {
		return stated
	}
	return slices.Concat(stated, message.TraceHeaders())
}
