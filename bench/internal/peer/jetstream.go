package peer

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// startJetStream embeds a server that syncs each message before it acknowledges
// it. The stream keeps what was delivered, as Sluice does.
func startJetStream(ctx context.Context, deliver handler, ordered bool) (handler, error) {
	const subject = "messages"
	js, err := embedNATS()
	if err != nil {
		return nil, err
	}
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: subject, Storage: jetstream.FileStorage})
	if err != nil {
		return nil, err
	}

	workers, config := 64, jetstream.ConsumerConfig{Durable: "bridge", AckPolicy: jetstream.AckExplicitPolicy}
	if ordered {
		// This is how JetStream keeps order through a redelivery, as fifo does.
		workers, config.MaxAckPending = 1, 1
	}
	consumer, err := stream.CreateConsumer(ctx, config)
	if err != nil {
		return nil, err
	}
	work := make(chan jetstream.Msg)
	for range workers {
		go func() {
			for m := range work {
				err := deliver(ctx, m.Data())
				if err == nil {
					err = m.Ack()
				}
				if err != nil {
					log.Print(err) // it comes again after AckWait
				}
			}
		}()
	}
	_, err = consumer.Consume(func(m jetstream.Msg) { work <- m })

	return func(ctx context.Context, message []byte) error {
		_, err := js.Publish(ctx, subject, message)
		return err
	}, err
}

// embedNATS starts a server in the current folder, and connects to it with no socket.
func embedNATS() (jetstream.JetStream, error) {
	s, err := server.NewServer(&server.Options{JetStream: true, StoreDir: ".", SyncAlways: true, DontListen: true, NoSigs: true})
	if err != nil {
		return nil, err
	}
	if s.Start(); !s.ReadyForConnections(30 * time.Second) {
		return nil, errors.New("the server did not become ready")
	}
	conn, err := nats.Connect("", nats.InProcessServer(s))
	if err != nil {
		return nil, err
	}
	return jetstream.New(conn)
}
