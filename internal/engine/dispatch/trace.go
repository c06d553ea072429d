package dispatch

import "github.com/sluice-engine/sluice/internal/engine/deliver"

// Trace gives the dispatcher a tracer. Call it before [Dispatcher.Run].
func (d *Dispatcher) Trace(t deliver.Tracer) { d.deliverer.Tracer = t }
