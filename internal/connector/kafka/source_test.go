package kafka_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/kafka"
	"github.com/sluice-engine/sluice/internal/connector/kafka/kafkatest"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

const topic, group = "adt", "sluice"

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// A reading is a topic with one partition, and a source of it.
type reading struct {
	*testing.T
	server   *kafkatest.Server
	in       *ct.Inlet
	settings kafka.SourceSettings
}

func newReading(t *testing.T, options ...kfake.Opt) *reading {
	server := kafkatest.Start(t, append(options, kfake.SeedTopics(1, topic))...)
	return &reading{t, server, ct.NewInlet(), kafka.SourceSettings{Cluster: kafka.Cluster{Brokers: server.Brokers}, Topics: []string{topic}, Group: group}}
}

func (r *reading) source(env connector.Env) connector.Source {
	ct.Must(r, r.settings.Check())
	source, err := r.settings.NewSource(env)
	ct.Must(r, err)
	return source
}

func (r *reading) start() *ct.Run { return ct.Start(r, r.source(r.in.Env()), r.in) }

func (r *reading) put(values ...string) { r.server.Put(r, topic, 0, values...) }

func (r *reading) wantStored(want ...string) {
	r.Helper()
	r.in.AwaitMessages(r, len(want))
	equal(r, "stored", r.in.Bodies(), want)
}

// takeAndStop runs the source until it has taken its first records.
func (r *reading) takeAndStop(values ...string) {
	run := r.start()
	r.put(values...)
	r.wantStored(values...)
	run.Stop()
}

func (r *reading) wantNotice(words string) {
	r.Helper()
	if got := r.in.AwaitNotices(r, 1)[0].Problem.Cause; !strings.Contains(got, words) {
		r.Errorf("got the notice %q, want one that says %q", got, words)
	}
}

func TestSourceConformance(t *testing.T) {
	t.Parallel()
	ct.SourceSuite{Polls: true, New: func(t *testing.T, in *ct.Inlet) ct.SourceRig {
		r := newReading(t)
		return ct.SourceRig{
			Source: r.source(in.Env()),
			Send: func(ctx context.Context, body []byte) error {
				record := &kgo.Record{Topic: topic, Value: body}
				if err := r.server.TryPut(ctx, record); err != nil {
					return err
				}
				_, err := r.server.WaitGroupInfo(ctx, group, func(g *kfake.GroupInfo) bool { return g != nil && g.Commits[topic][0].Offset > record.Offset })
				return err
			},
			Obstruct: func() func() {
				ct.Must(t, r.server.DeleteTopic(topic))
				return func() { ct.Must(t, r.server.CreateTopic(topic, 1, nil)) }
			},
		}
	}}.Run(t)
}

func TestSourceGoesOnFromTheRightPlace(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*reading){
		"when every commit was lost": func(r *reading) {
			r.server.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1})
			r.takeAndStop("a", "b")
			equal(r, "commits", len(r.server.GroupInfo(group).Commits[topic]), 0)
			r.put("c")
			r.start()
			r.wantStored("a", "b", "c")
		},
		"when the group was moved back": func(r *reading) {
			r.takeAndStop("a", "b")
			r.server.MoveGroup(r, group, topic, 0)
			r.put("c")
			r.start()
			r.wantStored("a", "b", "c")
			r.wantNotice("moved the group back")
		},
		"when the group was moved forward": func(r *reading) {
			r.takeAndStop("a")
			r.put("b", "c")
			r.server.MoveGroup(r, group, topic, 2)
			r.start()
			r.wantStored("a", "c")
			r.wantNotice("moved the group forward")
		},
		"when the group had another reader": func(r *reading) {
			r.put("a", "b")
			r.server.MoveGroup(r, group, topic, 1)
			r.start()
			r.wantStored("b")
		},
		"when a backup was restored": func(r *reading) {
			const key = "kafka:" + topic + ":0:" + group
			r.takeAndStop("a")
			backup, err := r.in.Position(r.Context(), key)
			ct.Must(r, err)
			r.put("b")
			run := r.start()
			r.server.AwaitCommit(r, group, topic, 0, 2)
			run.Stop()

			r.in = ct.NewInlet()
			ct.Must(r, r.in.Collect(r.Context(), connector.Bookmark{Key: key, Position: backup}))
			r.start()
			r.wantStored("b")
		},
		"when the topic was made again meanwhile": func(r *reading) {
			r.takeAndStop("a", "b")
			r.server.Remake(r, topic)
			r.put("c", "d", "e")
			r.start()
			r.wantStored("a", "b", "c", "d", "e")
			r.wantNotice("made again")
		},
		"when the topic is made again under it": func(r *reading) {
			r.put("a", "b")
			r.start()
			r.server.AwaitCommit(r, group, topic, 0, 2)
			r.server.Remake(r, topic)
			r.put("c", "d", "e")
			r.wantStored("a", "b", "c", "d", "e")
		},
		"when records were removed unread": func(r *reading) {
			r.takeAndStop("a")
			r.put("b")
			r.put("c")
			ct.Must(r, r.server.DeleteRecords(topic, 0, 2))
			r.start()
			r.wantStored("a", "c")
			r.wantNotice("removed records")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newReading(t))
		})
	}
}

// A frozenInlet holds up its first Collect, as a node does that is frozen with records in hand.
type frozenInlet struct {
	*ct.Inlet
	used          atomic.Bool
	frozen, thaws chan struct{}
	result        chan error
}

func (f *frozenInlet) Collect(ctx context.Context, b connector.Bookmark, messages ...connector.Incoming) error {
	if f.used.Swap(true) {
		return f.Inlet.Collect(ctx, b, messages...)
	}
	close(f.frozen)
	<-f.thaws
	err := f.Inlet.Collect(ctx, b, messages...)
	f.result <- err
	return err
}

// The second source has the first one's client ID, so it puts that one out of the group, as after a kill.
func TestAMemberThatWasPutOutStoresNothingTwice(t *testing.T) {
	t.Parallel()
	r := newReading(t)
	r.put("a", "b")
	old := &frozenInlet{Inlet: r.in, frozen: make(chan struct{}), thaws: make(chan struct{}), result: make(chan error, 1)}
	ct.Start(t, r.source(r.in.Env()), old)
	ct.Await(t, "the first member to have records", old.frozen)

	successor := r.start()
	r.wantStored("a", "b")
	successor.Stop()
	close(old.thaws)
	if err := ct.Await(t, "the late call", old.result); !errors.Is(err, connector.ErrBookmarkMoved) {
		t.Errorf("the late call returned %v, want it refused", err)
	}
	r.put("c")
	r.wantStored("a", "b", "c")
}

func TestBackPressureKeepsTheSourceInItsGroup(t *testing.T) {
	t.Parallel()
	r := newReading(t)
	r.put("a")
	r.start()
	r.server.AwaitCommit(t, group, topic, 0, 1)
	before := r.server.AwaitMembers(t, group, 1)

	r.in.SetGate(connector.Held)
	r.in.AwaitGateSeen(t)
	r.put("b", "c")
	beat := make(chan struct{})
	r.server.ControlKey(int16(kmsg.Heartbeat), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.server.DropControl()
		close(beat)
		return nil, nil, false
	})
	ct.Await(t, "a heartbeat", beat)
	r.wantStored("a")

	r.in.SetGate(connector.Open)
	r.wantStored("a", "b", "c")
	equal(t, "the group's generation", r.server.GroupInfo(group).Epoch, before.Epoch)

	r.in.SetGate(connector.Closed)
	r.server.AwaitMembers(t, group, 0)
}

// A refusingInlet turns its first Collect away, as one does whose gate has shut during a poll.
type refusingInlet struct {
	*ct.Inlet
	calls atomic.Int64
}

func (r *refusingInlet) Collect(ctx context.Context, b connector.Bookmark, messages ...connector.Incoming) error {
	if r.calls.Add(1) == 1 {
		return connector.ErrUnavailable
	}
	return r.Inlet.Collect(ctx, b, messages...)
}

func TestRecordsThatWereTurnedAwayComeAgainAndShareACommit(t *testing.T) {
	t.Parallel()
	r := newReading(t)
	values := strings.Split(strings.Repeat("abcde", 20), "")
	r.put(values...)
	in := &refusingInlet{Inlet: r.in}
	ct.Start(t, r.source(r.in.Env()), in)
	r.wantStored(values...)
	equal(t, "calls to the store", in.calls.Load(), 2)
}

func TestRecordsBecomeMessages(t *testing.T) {
	t.Parallel()
	r := newReading(t)
	r.settings.KeepHeaders = []string{"x-token"}
	batch := slices.Concat(ct.Sample(1).Bytes, ct.Sample(2).Bytes)
	ct.Must(t, r.server.TryPut(t.Context(),
		&kgo.Record{Topic: topic, Key: []byte("7001\xff"), Value: []byte("1"), Timestamp: time.Unix(1_800_000_000, 0), Headers: []kgo.RecordHeader{
			{Key: "Ward", Value: []byte("4B")}, {Key: "content-type", Value: []byte("application/json")},
			{Key: "Authorization", Value: []byte("secret")}, {Key: "X-Token", Value: []byte("wanted")},
		}},
		&kgo.Record{Topic: topic, Value: []byte(strings.Repeat("x", 1001))},
		&kgo.Record{Topic: topic, Key: []byte("7001")},
		&kgo.Record{Topic: topic, Value: batch},
	))
	env := r.in.Env()
	env.MaxMessageSize = 1000
	ct.Start(t, r.source(env), r.in)
	got := r.in.AwaitMessages(t, 5)

	equal(t, "format", got[0].Payload.Format, message.JSON)
	equal(t, "metadata", got[0].Meta, message.Meta{
		"source": "kafka", "topic": topic, "partition": "0", "offset": "0", "timestamp": "2027-01-15T08:00:00Z", "record_key": "7001\xff",
		"header.ward": "4B", "header.content-type": "application/json", "header.x-token": "wanted",
	})
	if large := got[1]; large.Unreadable == nil || len(large.Payload.Bytes) != 1001 {
		t.Errorf("the large record has %d bytes and the error %v, want it whole and unreadable", len(large.Payload.Bytes), large.Unreadable)
	}
	if tombstone := got[2]; tombstone.Filtered == nil || tombstone.Meta["tombstone"] != "true" {
		t.Errorf("the tombstone became %+v, want it filtered and marked", tombstone)
	}
	equal(t, "the parts of a batch", []string{got[3].Meta["part"], got[4].Meta["part"], got[4].Meta["offset"]}, []string{"1", "2", "3"})
}

func TestAbortedRecordsAreNotTaken(t *testing.T) {
	t.Parallel()
	r := newReading(t)
	writer, err := kgo.NewClient(kgo.SeedBrokers(r.server.Brokers...), kgo.TransactionalID("writer"))
	ct.Must(t, err)
	defer writer.Close()
	ct.Must(t, writer.BeginTransaction())
	ct.Must(t, writer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("aborted")}).FirstErr())
	ct.Must(t, writer.EndTransaction(t.Context(), kgo.TryAbort))
	r.put("a")
	r.start()
	r.wantStored("a")
}

func TestOnlyTheStatedPartitionsAreRead(t *testing.T) {
	t.Parallel()
	r := newReading(t, kfake.NumBrokers(1), kfake.SeedTopics(2, "two"))
	r.settings.Topics, r.settings.Partitions = []string{"two"}, []int{1}
	r.server.Put(t, "two", 0, "unwanted")
	r.server.Put(t, "two", 1, "a")
	r.start()
	r.server.AwaitCommit(t, group, "two", 1, 1)
	r.server.Put(t, "two", 1, "b")
	r.wantStored("a", "b")
}

func TestAnOutageIsAReceiveError(t *testing.T) {
	t.Parallel()
	r := newReading(t)
	run := r.start()
	r.in.AwaitReady(t, 1)
	r.server.Close()
	if err := run.Wait(); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("Run returned %v, want a refused connection", err)
	}
}

// kcat runs a second client, which shares no code with Sluice's, and returns what it prints.
func kcat(t *testing.T, server *kafkatest.Server, input string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), ct.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, testenv.Program(t, "kcat", "kcat"), append([]string{"-q", "-b", server.Brokers[0], "-t", topic}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	ct.Must(t, err)
	return string(out)
}

func TestSourceTakesWhatKcatWrites(t *testing.T) {
	t.Parallel()
	r := newReading(t)
	kcat(t, r.server, "7001:a\n7002:b\n", "-P", "-K", ":", "-H", "ward=4B", "-z", "zstd")
	r.start()
	r.wantStored("a", "b")
	meta := r.in.Messages()[1].Meta
	equal(t, "key and header", []string{meta["record_key"], meta["header.ward"]}, []string{"7002", "4B"})
}
