package connector

import (
	"slices"
	"strconv"

	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

// Unpack returns the messages in a body that a broker has handed over, for [Inlet.Collect]. There is
// one, unless the body is an HL7 or CSV batch. A body that is too large, or holds no message, is
// returned whole as an unreadable message, since no sender can be asked for it again.
func (e Env) Unpack(contentType string, body []byte, meta message.Meta) []Incoming {
	whole := e.Detect(contentType, "", body)
	if len(body) > int(e.MaxMessageSize) {
		tooLarge := message.Problemf("the message is larger than max_message_size (%s); retry it to let it through, or cancel it", e.MaxMessageSize)
		return []Incoming{{Payload: whole, Meta: meta, Unreadable: tooLarge}}
	}
	parts := payload.Split(whole, e.CSV)
	if parts.Len == 0 {
		return []Incoming{{Payload: whole, Meta: meta, Unreadable: message.Problemf("the body holds no message")}}
	}
	for _, warning := range parts.Warnings {
		e.Notice(message.Notice{Problem: warning})
	}
	return slices.Collect(Incomings(parts, func(number int) message.Meta {
		if parts.Len == 1 {
			return meta
		}
		return meta.With(message.MetaPart, strconv.Itoa(number))
	}))
}

// KeepHeader adds a header of a broker's message to its metadata, unless the header holds a
// credential. The values of one that is repeated are joined by commas, as in HTTP.
func KeepHeader(meta message.Meta, name, value string) {
	if IsCredential(name) {
		return
	}
	key := message.HeaderKey(name)
	if earlier, ok := meta[key]; ok {
		value = earlier + ", " + value
	}
	meta[key] = value
}
