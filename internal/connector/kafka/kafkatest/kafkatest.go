// Package kafkatest runs kfake, which plays a Kafka cluster on loopback, with a client of it for tests.
package kafkatest

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// patience is how long a test waits for the cluster before it gives up.
const patience = time.Minute

// A Server is a running cluster.
type Server struct {
	*kfake.Cluster
	Brokers []string

	options []kfake.Opt
	client  *kgo.Client
}

// Start starts a cluster that lasts until the test ends. It has three brokers unless the options say otherwise.
func Start(t testing.TB, options ...kfake.Opt) *Server {
	t.Helper()
	cluster, err := kfake.NewCluster(options...)
	must(t, err)
	s := &Server{Cluster: cluster, Brokers: cluster.ListenAddrs(), options: options}
	t.Cleanup(func() { s.Close() })
	s.client, err = kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.DisableIdempotentWrite(), kgo.RecordRetries(1), kgo.MetadataMinAge(10*time.Millisecond))
	must(t, err)
	t.Cleanup(s.client.Close)
	return s
}

// At gives a cluster one broker, which listens on one address and tells its clients to use another, such as a relay's.
func At(listen, advertise string) []kfake.Opt {
	return []kfake.Opt{kfake.NumBrokers(1), kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		address, err := net.ResolveTCPAddr(network, advertise)
		if err != nil {
			return nil, err
		}
		l, err := net.Listen(network, listen)
		return advertising{l, address}, err
	})}
}

type advertising struct {
	net.Listener
	address net.Addr
}

func (a advertising) Addr() net.Addr { return a.address }

// Restart stops the cluster and starts it again. It must have been given [At] and [kfake.DataDir].
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Close()
	cluster, err := kfake.NewCluster(s.options...)
	must(t, err)
	s.Cluster = cluster
}

// TryPut writes records, each to the partition that it names.
func (s *Server) TryPut(ctx context.Context, records ...*kgo.Record) error {
	return s.client.ProduceSync(ctx, records...).FirstErr()
}

// Put writes a record for each value to a partition.
func (s *Server) Put(t testing.TB, topic string, partition int32, values ...string) {
	t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	must(t, s.TryPut(t.Context(), records...))
}

// Remake deletes a topic and makes it again, with one partition.
func (s *Server) Remake(t testing.TB, topic string) {
	t.Helper()
	must(t, s.DeleteTopic(topic))
	must(t, s.CreateTopic(topic, 1, nil))
	s.client.PurgeTopicsFromClient(topic)
}

// Records returns all that a topic holds. Those of each partition are in order.
func (s *Server) Records(t testing.TB, topic string) (records []*kgo.Record) {
	t.Helper()
	total := 0
	for _, p := range s.PartitionInfos(topic) {
		total += int(p.HighWatermark - p.LogStartOffset)
	}
	reader, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.ConsumeTopics(topic), kgo.DisableFetchSessions())
	must(t, err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for len(records) < total {
		fetches := reader.PollFetches(ctx)
		must(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// Values returns the values of [Server.Records].
func (s *Server) Values(t testing.TB, topic string) (values []string) {
	t.Helper()
	for _, r := range s.Records(t, topic) {
		values = append(values, string(r.Value))
	}
	return values
}

// MoveGroup sets the offset of a group with no members in a topic's first partition, as an operator's tool does.
func (s *Server) MoveGroup(t testing.TB, group, topic string, offset int64) {
	t.Helper()
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group = group
	req.Topics = []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, TopicID: s.TopicInfo(topic).TopicID,
		Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}},
	}}
	_, err := req.RequestWith(t.Context(), s.client)
	must(t, err)
	s.AwaitCommit(t, group, topic, 0, offset)
}

// AwaitCommit waits until a group has an offset in a partition.
func (s *Server) AwaitCommit(t testing.TB, group, topic string, partition int32, offset int64) {
	t.Helper()
	s.AwaitGroup(t, group, func(g *kfake.GroupInfo) bool { return g.Commits[topic][partition].Offset == offset })
}

// AwaitMembers waits until a group has settled with n members.
func (s *Server) AwaitMembers(t testing.TB, group string, n int) *kfake.GroupInfo {
	t.Helper()
	return s.AwaitGroup(t, group, func(g *kfake.GroupInfo) bool { return len(g.Members) == n && (n == 0 || g.State == "Stable") })
}

// AwaitGroup waits until a group exists and is as described.
func (s *Server) AwaitGroup(t testing.TB, group string, holds func(*kfake.GroupInfo) bool) *kfake.GroupInfo {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	info, err := s.WaitGroupInfo(ctx, group, func(g *kfake.GroupInfo) bool { return g != nil && holds(g) })
	must(t, err)
	return info
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
