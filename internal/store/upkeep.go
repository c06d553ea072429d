package store

import (
	"context"
	"errors"
	"math"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/message"
)

// ErrDamaged marks a read or a commit that met bytes which the store did not write.
var ErrDamaged = errors.New("the store is damaged")

// A Keeper looks after a store over the years. It is safe for concurrent use.
type Keeper interface {
	// Space is quick enough to ask before each large message.
	Space() (Space, error)
	// Shrink gives some of the room that purges have freed back to the disk, and
	// reports whether there is more.
	Shrink(ctx context.Context) (more bool, err error)
	// Probe returns why a commit would fail at this moment, or nil. It takes the
	// writer's turn, and writes to the disk only if the last write failed.
	Probe(ctx context.Context) error
	// Wipe returns nil once the store's files on this machine hold nothing of what
	// has been removed or replaced so far. It fails while a long read, such as a
	// backup, can still see that.
	Wipe(ctx context.Context) error
	// Family returns those of the messages that are stored, and all that were made
	// from them at any remove, by ID.
	Family(ctx context.Context, messages []message.ID) ([]Kin, error)
	// Verify reads all of one moment of the store, and holds up no commit.
	Verify(ctx context.Context) (Verification, error)
}

// Space is how a store stands on this machine's disk.
type Space struct {
	Used setting.Size
	Free setting.Size // or [Elsewhere]
}

// Elsewhere is the free space of a store whose disk is a server's concern.
const Elsewhere setting.Size = math.MaxInt64

// A Verification says what has become of every delivery that a store has made.
type Verification struct {
	LastID    message.ID `json:"last_id" doc:"The highest id that a delivery has had. With PostgreSQL, some lower ones may be unused."`
	Messages  int        `json:"messages" doc:"Those that are stored."`
	Waiting   int        `json:"waiting"`
	Failed    int        `json:"failed"`
	Delivered int        `json:"delivered"`
	Cancelled int        `json:"cancelled"`
	Filtered  int        `json:"filtered"`
	Removed   int        `json:"removed" doc:"Finished deliveries that retention or an erasure has removed. The other counts leave them out."`
	Locked    bool       `json:"locked,omitempty" doc:"The store is encrypted and its keys were not at hand, so what is encrypted was not checked."`
	Faults    []string   `json:"faults,omitempty" doc:"What does not add up. It holds nothing from a message."`
}
