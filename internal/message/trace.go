package message

// Keys of [Meta] that place a message in a trace. They are also the names of the headers in which
// W3C Trace Context passes a trace on. A sender's own headers stand under their [HeaderKey].
const (
	MetaTraceParent = "traceparent"
	MetaTraceState  = "tracestate"
)

// TraceHeaders returns the names of the headers by which a sender's trace is continued.
func TraceHeaders() []string { return []string{MetaTraceParent, MetaTraceState} }

// Trace returns the part of m that places its message in a trace, or nil if it is in none.
func (m Meta) Trace() Meta {
	parent, traced := m[MetaTraceParent]
	if !traced {
		return nil
	}
	trace := Meta{MetaTraceParent: parent}
	if state, ok := m[MetaTraceState]; ok {
		trace[MetaTraceState] = state
	}
	return trace
}
