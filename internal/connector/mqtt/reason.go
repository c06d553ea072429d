package mqtt

import "fmt"

// A reason is one of MQTT 5's reason codes, which have one meaning in all packets.
type reason byte

// The reasons on which this package acts.
const (
	noSubscribers   reason = 0x10
	firstFailure    reason = 0x80
	malformedPacket reason = 0x81
	badLogin        reason = 0x86
	notAuthorized   reason = 0x87
	invalidTopic    reason = 0x90
	packetTooLarge  reason = 0x95
	invalidPayload  reason = 0x99
)

func (r reason) isFailure() bool { return r >= firstFailure }

// isAboutMessage reports whether a publication that failed for this reason would always fail.
func (r reason) isAboutMessage() bool {
	return r == malformedPacket || r == invalidTopic || r == packetTooLarge || r == invalidPayload
}

func (r reason) String() string {
	meanings := map[reason]string{
		noSubscribers:   "nobody subscribes to the topic",
		malformedPacket: "the packet is malformed",
		0x84:            "it does not speak MQTT 5",
		0x85:            "it does not accept the client_id",
		notAuthorized:   "the user is not authorized",
		0x88:            "the broker is unavailable",
		0x89:            "the broker is busy",
		0x8A:            "the client is banned",
		0x8B:            "the broker is shutting down",
		0x8D:            "it has heard nothing within keep_alive",
		0x8E:            "another client has connected with the same client_id",
		0x8F:            "the topic filter is not valid",
		invalidTopic:    "the topic is not valid",
		packetTooLarge:  "the message is too large",
		0x96:            "messages come too fast",
		0x97:            "a quota is used up",
		invalidPayload:  "the payload is not valid",
		0x9E:            "it has no shared subscriptions",
		0xA2:            "it allows no wildcards",
	}
	if meaning, ok := meanings[r]; ok {
		return fmt.Sprintf("%s (code %d)", meaning, byte(r))
	}
	return fmt.Sprintf("code %d", byte(r))
}
