package route

import (
	"bytes"

	"github.com/sluice-engine/sluice/internal/message"
)

// IsOfTimers reports whether a stream script's message is one that [Channel.Fire] has made, to hold what its timers deliver.
func IsOfTimers(m *message.Message) bool {
	return m.Meta[message.MetaStream] == "" && bytes.Equal(m.Payload.Bytes, clockMessage(m.Channel, "", m.Received).Payload.Bytes)
}
