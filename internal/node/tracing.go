package node

import (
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
