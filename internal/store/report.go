package store

import (
	"context"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
)

// A Reporter sums up many messages at once, and never holds all of their payloads.
// It is safe for concurrent use.
type Reporter interface {
	// Volumes calls add for the volumes that match, in no order. It may do so several times for
	// one channel and hour, and those add up. add must not use the store.
	Volumes(ctx context.Context, f VolumeFilter, add func(channel string, hour time.Time, v Volume)) error
	// Outlines returns those of the messages that are stored.
	Outlines(ctx context.Context, messages []message.ID) (map[message.ID]Outline, error)
	// Subtotals counts a message's deliveries by destination and state, in order of their first IDs.
	Subtotals(ctx context.Context, of message.ID) ([]Subtotal, error)
	// Shares counts the deliveries that each destination was given of a message, before any move or replay.
	Shares(ctx context.Context, of message.ID) (map[message.Address]int, error)
	// Trails returns what has happened to deliveries.
	Trails(ctx context.Context, deliveries []message.ID) (map[message.ID]Trail, error)
	// RecentNotices returns up to n of the latest notices of each channel that has any.
	RecentNotices(ctx context.Context, n int) (map[string]RecentNotices, error)
}

// VolumeDays is for how many days before today a store keeps volumes, whatever its retention.
const VolumeDays = 90

// A Volume counts what happened in a period. Each event counts when it happens, and is never taken
// back. So a delivery that fails, is retried and then gets through is in both Failed and Delivered.
type Volume struct {
	Received  int `json:"received" doc:"Messages that were accepted."`
	Delivered int `json:"delivered" doc:"Deliveries that reached a destination, replays included."`
	Failed    int `json:"failed" doc:"Times that a delivery went to the error queue."`
	Filtered  int `json:"filtered" doc:"Messages and deliveries that were not wanted."`
	Cancelled int `json:"cancelled"`
}

// Add adds other to v.
func (v *Volume) Add(other Volume) {
	v.Received += other.Received
	v.Delivered += other.Delivered
	v.Failed += other.Failed
	v.Filtered += other.Filtered
	v.Cancelled += other.Cancelled
}

// A VolumeFilter picks volumes. All its fields must be set.
type VolumeFilter struct {
	Channel      func(name string) bool
	Since, Until time.Time // Their hours begin at Since or later, and before Until.
}

// StartOfHour returns when the hour began that the local clock shows at t. In some zones,
// that is not on an hour of UTC.
func StartOfHour(t time.Time) time.Time {
	_, seconds := t.Local().Zone()
	offset := time.Duration(seconds) * time.Second
	return t.Add(offset).Truncate(time.Hour).Add(-offset).Local()
}

// An Outline is a message whose payload is cut to its first [OutlineBytes].
type Outline struct {
	message.Message
	Index    []message.IndexValue
	MadeFrom message.ID // the delivery from which it came, as by a hand-over, or 0
}

// OutlineBytes has room for the header of an HL7 message.
const OutlineBytes = 2 << 10

// A Subtotal is those of a message's deliveries that have the same destination and state.
type Subtotal struct {
	Address message.Address
	State   message.State // Queued stands for all that wait.
	Count   int
	First   message.ID
}

// A Trail is what has happened to a delivery. Each list has the oldest first.
type Trail struct {
	Attempts  []message.Attempt // as in a [History], but each reply has only its status
	Versions  []Version         // as in a History, but without their payloads
	Repairs   []Repair          // the last [LastRepairs]
	Offspring []Offspring
}

// LastRepairs is how many of its repairs a [Trail] has.
const LastRepairs = 25

// A Signature says who asked for a change to a delivery, and for what. The store keeps it for as long
// as the delivery. A step with the zero signature leaves no [Repair].
type Signature struct{ Actor, Action string }

// A Repair is a change that a person has made to a delivery, or the replay that created it.
type Repair struct {
	Signature
	Time     time.Time
	From, To schedule.Lane
}

// An Offspring is a message that was made from a delivery.
type Offspring struct {
	ID      message.ID
	Channel string
}

// RecentNotices are a channel's latest notices.
type RecentNotices struct {
	Notices []message.Notice // the newest first
	Total   int              // how many the channel has had
}
