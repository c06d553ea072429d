package traces

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-engine/sluice/internal/message"
)

// A Tracer makes the spans of a node. It is safe for concurrent use.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// Accepting begins the span in which a message is stored. It continues the trace of the attempt
// that handed the message over, or else that of its sender, if either has one.
func (t *Tracer) Accepting(channel string, meta message.Meta) (place message.Meta, end func(message.ID, error)) {
	parent := meta.Trace()
	if parent == nil {
		parent = message.Meta{}
		for _, name := range message.TraceHeaders() {
			parent[name] = meta[message.HeaderKey(name)]
		}
	}
	span, place := t.begin(parent, "accept "+channel, trace.SpanKindConsumer,
		attribute.String("sluice.channel", channel),
		attribute.String("sluice.source", meta[message.MetaSource]))
	return place, func(id message.ID, err error) {
		if id != 0 {
			span.SetAttributes(attribute.Int64("sluice.message.id", int64(id)))
		}
		if err != nil {
			span.SetStatus(codes.Error, message.ProblemOf(err).Cause)
		}
		span.End()
	}
}

// Attempting begins the span of an attempt at a delivery.
func (t *Tracer) Attempting(p *message.Parcel) (place message.Meta, end func(*message.Attempt)) {
	span, place := t.begin(p.Message.Meta, "deliver "+p.Address.String(), trace.SpanKindProducer,
		attribute.String("sluice.channel", p.Address.Channel),
		attribute.String("sluice.destination", p.Address.Destination),
		attribute.String("sluice.queue", p.Queue),
		attribute.Int64("sluice.message.id", int64(p.MessageID)),
		attribute.Int64("sluice.delivery.id", int64(p.ID)))
	return place, func(a *message.Attempt) {
		span.SetAttributes(attribute.Int("sluice.attempt", a.Number), attribute.String("sluice.outcome", string(a.Outcome)))
		if a.Outcome != message.Success {
			span.SetStatus(codes.Error, cmp.Or(a.Problem.Cause, string(a.Outcome)))
		}
		span.End()
	}
}

// begin starts a span below the one that parent names, or in a new trace if that names none. It also
// returns the metadata that names the new span.
//
// A tracestate is a sender's text. So it is passed on to receivers, but kept from the span and the collector.
func (t *Tracer) begin(parent message.Meta, name string, kind trace.SpanKind, attributes ...attribute.KeyValue) (trace.Span, message.Meta) {
	var w3c propagation.TraceContext
	above := trace.SpanContextFromContext(w3c.Extract(context.Background(), propagation.MapCarrier(parent)))
	ctx := trace.ContextWithRemoteSpanContext(context.Background(), above.WithTraceState(trace.TraceState{}))
	ctx, span := t.tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))

	place := message.Meta{}
	w3c.Inject(trace.ContextWithSpanContext(ctx, span.SpanContext().WithTraceState(above.TraceState())), propagation.MapCarrier(place))
	return span, place
}
