package store

import "github.com/sluice-engine/sluice/internal/message"

// A Recording is a message with all that is on record of how its deliveries were made.
type Recording struct {
	Deliveries []Recorded // by ID, and at least one
	// Offspring are the stored messages that its deliveries have led to directly.
	Offspring  []message.Message
	Incomplete bool // set if a payload is missing
}

// Recorded is one delivery of a [Recording].
type Recorded struct {
	message.Parcel
	Runs []message.Run
	// Reply is the one that was kept for scripts, or else that of its last attempt.
	Reply *message.Reply
}
