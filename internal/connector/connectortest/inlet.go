package connectortest

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/sluice-engine/sluice/internal/base/budget"
	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
)

// An Inlet is a [connector.Inlet] in memory. It reads no payload: only a
// message whose Unreadable is set is unreadable. Messages are numbered from 1.
type Inlet struct {
	Budget *budget.Budget // of its [Inlet.Env]

	monitor
	messages  []connector.Incoming
	notices   []message.Notice
	bookmarks map[string]string
	keys      map[string]keyUse
	facts     []string
	arrivals  []connector.Arrival
	preparing bool

	answer     *message.Answer // nil until a test sets one
	unanswered error
	rejection  error

	gate        connector.Gate
	gateChanged chan struct{}
	gateSeen    bool // the source has met the gate since it was last set

	failure  error
	failFrom int           // the store fails once it holds this many messages
	block    chan struct{} // closed to release the store; nil if it is not blocked
	calls    int           // calls to store, with any result

	address string
	readies int
}

type keyUse struct {
	id     message.ID
	target string
	bytes  []byte
}

// NewInlet returns an empty inlet whose gate is open.
func NewInlet() *Inlet {
	return &Inlet{Budget: budget.New(64 * setting.MB), bookmarks: map[string]string{}, keys: map[string]keyUse{}, gateChanged: make(chan struct{})}
}

// Env returns an environment that takes messages of up to 1MB, and records
// its notices in the inlet.
func (in *Inlet) Env() connector.Env {
	return connector.Env{
		MaxMessageSize: setting.MB,
		Budget:         in.Budget,
		Notice:         func(n message.Notice) { in.update(func() { in.notices = append(in.notices, n) }) },
		Memory:         in,
		Stdout:         io.Discard,
	}
}

// Knows implements [connector.Memory].
func (in *Inlet) Knows(fact string) (known bool) {
	in.view(func() { known = slices.Contains(in.facts, fact) })
	return known
}

// Learn implements [connector.Memory].
func (in *Inlet) Learn(fact string) error {
	in.update(func() { in.facts = append(in.facts, fact) })
	return nil
}

// Receive implements [connector.Inlet].
func (in *Inlet) Receive(ctx context.Context, b connector.Arrival) (id message.ID, err error) {
	key, messages := b.Key, slices.Collect(b.Messages)
	err = in.store(ctx, func() error {
		use := keyUse{id: message.ID(len(in.messages) + 1), target: b.Target}
		for _, m := range messages {
			if m.Unreadable != nil {
				return &connector.UnreadableError{Problem: message.ProblemOf(m.Unreadable)}
			}
			use.bytes = append(use.bytes, m.Payload.Bytes...)
		}
		switch first, repeated := in.keys[key]; {
		case repeated && (first.target != use.target || !bytes.Equal(first.bytes, use.bytes)):
			return connector.ErrKeyReused
		case repeated:
			id = first.id
			return in.rejection
		case key != "":
			in.keys[key] = use
		}
		in.messages = append(in.messages, messages...)
		in.arrivals = append(in.arrivals, b)
		id = use.id
		return in.rejection
	})
	return id, err
}

// Collect implements [connector.Inlet].
func (in *Inlet) Collect(ctx context.Context, bookmark connector.Bookmark, messages ...connector.Incoming) error {
	return in.store(ctx, func() error {
		if bookmark.From != nil && *bookmark.From != in.bookmarks[bookmark.Key] {
			return connector.ErrBookmarkMoved
		}
		in.bookmarks[bookmark.Key] = bookmark.Position
		in.messages = append(in.messages, messages...)
		return nil
	})
}

// store calls commit under the lock, if the gate and the store allow it.
func (in *Inlet) store(ctx context.Context, commit func() error) (err error) {
	var block chan struct{}
	in.update(func() {
		in.calls++
		in.gateSeen = true
		block = in.block
		if in.gate != connector.Open {
			err = connector.ErrUnavailable
		}
	})
	if err != nil {
		return err
	}
	if block != nil {
		<-block
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	in.update(func() {
		if err = in.failure; err == nil || len(in.messages) < in.failFrom {
			err = commit()
		}
	})
	return err
}

// Position implements [connector.Inlet].
func (in *Inlet) Position(_ context.Context, key string) (position string, _ error) {
	in.view(func() { position = in.bookmarks[key] })
	return position, nil
}

// Preparing implements [connector.Inlet].
func (in *Inlet) Preparing() (preparing bool) {
	in.view(func() { preparing = in.preparing })
	return preparing
}

// SetPreparing sets what [Inlet.Preparing] reports.
func (in *Inlet) SetPreparing(preparing bool) { in.update(func() { in.preparing = preparing }) }

// Gate implements [connector.Inlet].
func (in *Inlet) Gate() (gate connector.Gate, changed <-chan struct{}) {
	in.update(func() { gate, changed, in.gateSeen = in.gate, in.gateChanged, true })
	return gate, changed
}

// Ready implements [connector.Inlet].
func (in *Inlet) Ready(address string) {
	in.update(func() {
		in.address = address
		in.readies++
	})
}

// SetGate moves the gate.
func (in *Inlet) SetGate(gate connector.Gate) {
	in.update(func() {
		close(in.gateChanged)
		in.gate, in.gateChanged, in.gateSeen = gate, make(chan struct{}), false
	})
}

// Fail makes the store return err, or work again if err is nil.
func (in *Inlet) Fail(err error) { in.FailFrom(0, err) }

// FailFrom makes the store return err once it holds n messages.
func (in *Inlet) FailFrom(n int, err error) {
	in.update(func() { in.failFrom, in.failure = n, err })
}

// Block makes the store wait until release is called, which must happen once.
// A call whose context has ended by then stores nothing.
func (in *Inlet) Block() (release func()) {
	block := make(chan struct{})
	in.update(func() { in.block = block })
	return func() {
		in.update(func() { in.block = nil })
		close(block)
	}
}

// Messages returns what has been stored, in order.
func (in *Inlet) Messages() (messages []connector.Incoming) {
	in.view(func() { messages = slices.Clone(in.messages) })
	return messages
}

// Arrivals returns the arrivals and queries that have been stored, in order.
func (in *Inlet) Arrivals() (arrivals []connector.Arrival) {
	in.view(func() { arrivals = slices.Clone(in.arrivals) })
	return arrivals
}

// Bodies returns the bytes of what has been stored, in order.
func (in *Inlet) Bodies() (bodies []string) {
	for _, m := range in.Messages() {
		bodies = append(bodies, string(m.Payload.Bytes))
	}
	return bodies
}

// Notices returns what has been recorded through [Inlet.Env], in order.
func (in *Inlet) Notices() (notices []message.Notice) {
	in.view(func() { notices = slices.Clone(in.notices) })
	return notices
}

// Address returns the address that the source last reported, or "".
func (in *Inlet) Address() (address string) {
	in.view(func() { address = in.address })
	return address
}

// Changed returns a channel that is closed when anything next happens to the inlet.
func (in *Inlet) Changed() <-chan struct{} { return in.view(func() {}) }

// AwaitMessages waits until n messages are stored, and returns all that are.
func (in *Inlet) AwaitMessages(t testing.TB, n int) []connector.Incoming {
	t.Helper()
	in.await(t, "messages to be stored", func() bool { return len(in.messages) >= n })
	return in.Messages()
}

// AwaitNotices waits until n notices are recorded, and returns all that are.
func (in *Inlet) AwaitNotices(t testing.TB, n int) []message.Notice {
	t.Helper()
	in.await(t, "notices", func() bool { return len(in.notices) >= n })
	return in.Notices()
}

// AwaitCalls waits until n calls of Receive or Collect have begun, in all.
func (in *Inlet) AwaitCalls(t testing.TB, n int) {
	t.Helper()
	in.await(t, "a call to the store", func() bool { return in.calls >= n })
}

// AwaitReady waits until the source has called Ready n times, in all, and
// returns its address.
func (in *Inlet) AwaitReady(t testing.TB, n int) string {
	t.Helper()
	in.await(t, "the source to be ready", func() bool { return in.readies >= n })
	return in.Address()
}

// AwaitGateSeen waits until the source has asked for the gate, or run into
// it, since it was last set.
func (in *Inlet) AwaitGateSeen(t testing.TB) {
	t.Helper()
	in.await(t, "the source to see the gate", func() bool { return in.gateSeen })
}
