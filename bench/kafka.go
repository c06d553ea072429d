package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-engine/sluice/bench/internal/traffic"
)

// kafkaConfig needs a broker, a name for its group and topics, and any further line for the destination.
const kafkaConfig = `
channels:
  records:
    source:
      kafka: {brokers: %[1]q, topic: %[2]s-in, group: %[2]s}
    destinations:
      out:
        kafka: {brokers: %[1]q, topic: %[2]s-out, key: "{{meta.record_key}}"}
        %[3]s
`

const (
	kafkaPartitions = 4
	// kafkaPatients is how many keys the records have.
	kafkaPatients = 64
)

// kafkaRow compares Kafka in to Kafka out with HTTP to HTTP. The broker is kfake, in this
// process, so it shares the processors with Sluice as the HTTP senders and receiver do.
func (b *bench) kafkaRow(ctx context.Context) (lines []line, _ error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return nil, err
	}
	b.atEndOfRow(func() error {
		cluster.Close()
		return nil
	})
	for _, work := range []struct {
		name, topics, setting string
		against, httpConfig   string
		messages              int
	}{
		{"Kafka to Kafka, in order, default settings", "batches", "", "HTTP to HTTP, 64 senders, `DEFAULT`", parallelConfig, b.scaled(20_000)},
		{"The same with `batch_size: 1`", "singles", "batch_size: 1", "HTTP to HTTP, 64 senders, in order", fifoConfig, b.scaled(4_000)},
	} {
		kafka, err := b.kafkaSide(ctx, cluster, work.topics, work.setting, work.messages)
		if err != nil {
			return nil, err
		}
		http, err := b.httpSide(ctx, work.httpConfig, work.messages)
		if err != nil {
			return nil, err
		}
		if err := b.alternate(ctx, perSecond, kafka, http); err != nil {
			return nil, err
		}
		lines = append(lines, compare(work.name, perSecond, kafka.figures.median(), work.against, http.figures.median(), atLeast(1)))
	}
	return lines, nil
}

// httpSide returns a side whose turns pass n messages from HTTP to HTTP.
func (b *bench) httpSide(ctx context.Context, config string, n int) (*side, error) {
	dir, err := b.folder("http")
	if err != nil {
		return nil, err
	}
	circuit, err := b.openCircuit("http", manySenders)
	if err != nil {
		return nil, err
	}
	addresses, err := b.sluice(config)(ctx, dir, circuit.Receiver())
	return &side{name: "http", turn: func(ctx context.Context) (float64, error) {
		burst, last, err := carry(ctx, ctx, circuit, addresses, n)
		if err != nil {
			return 0, err
		}
		return burst.Rate(last), nil
	}}, err
}

// kafkaSide returns a side whose turns pass n records from one topic to another. A turn lasts from the
// first record that is written to the one until the last is read from the other.
func (b *bench) kafkaSide(ctx context.Context, cluster *kfake.Cluster, name, setting string, n int) (*side, error) {
	broker := cluster.ListenAddrs()[0]
	for _, topic := range []string{name + "-in", name + "-out"} {
		if err := cluster.CreateTopic(topic, kafkaPartitions, nil); err != nil {
			return nil, err
		}
	}
	dir, err := b.folder(name)
	if err != nil {
		return nil, err
	}
	circuit, err := b.openCircuit(name, manySenders)
	if err != nil {
		return nil, err
	}
	// The reader only checks, so it fetches every 10 ms. A fetch for each record would double the broker's work.
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(name+"-in"), kgo.ConsumeTopics(name+"-out"),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.FetchMinBytes(1<<20), kgo.FetchMaxWait(10*time.Millisecond))
	if err != nil {
		return nil, err
	}
	b.atEndOfRow(func() error {
		client.Close()
		return nil
	})
	_, err = b.startEngine(ctx, dir, fmt.Sprintf(kafkaConfig, broker, name, setting))
	return &side{name: name, turn: func(ctx context.Context) (float64, error) {
		ctx, cancel := context.WithTimeout(ctx, longestLoad)
		defer cancel()
		client.ResumeFetchTopics(name + "-out")
		defer client.PauseFetchTopics(name + "-out") // It must take no time from the other side's turn.
		return passRecords(ctx, client, circuit, n)
	}}, err
}

// passRecords writes n records, reads as many back, and returns their rate.
func passRecords(ctx context.Context, client *kgo.Client, circuit *traffic.Circuit, n int) (float64, error) {
	var records []*kgo.Record
	for i, value := range circuit.Messages(n) {
		records = append(records, &kgo.Record{Key: fmt.Append(nil, i%kafkaPatients), Value: value})
	}
	began := time.Now()
	both, passing := errgroup.WithContext(ctx)
	both.Go(func() error { return client.ProduceSync(passing, records...).FirstErr() })
	both.Go(func() error {
		for read := 0; read < n; {
			fetches := client.PollFetches(passing)
			if err := fetches.Err(); err != nil {
				return err
			}
			fetches.EachRecord(func(r *kgo.Record) { circuit.Arrived(r.Value) })
			read += fetches.NumRecords()
		}
		return nil
	})
	if err := both.Wait(); err != nil {
		return 0, err
	}
	last, err := circuit.Await(ctx)
	return float64(n) / last.Sub(began).Seconds(), err
}
