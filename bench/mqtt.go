package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

func (b *bench) mqttRow(ctx context.Context) ([]line, error) {
	broker, err := b.startMosquitto(ctx)
	if err != nil {
		return nil, err
	}
	return b.againstLibrary(ctx, libraryTrial{connector: "MQTT", library: "paho.golang", system: broker, messages: 5000, batchSizes: []int{100}})
}

// A mosquitto is the HOST:PORT of a broker, and an [outsideSystem] whose places are topics with a
// lasting session of the same name. It confirms a message without writing it to disk.
type mosquitto string

func (b *bench) startMosquitto(ctx context.Context) (mosquitto, error) {
	program, err := findProgram("mosquitto", "/usr/sbin/mosquitto")
	if err != nil {
		return "", err
	}
	dir, dirErr := b.folder("mosquitto")
	port, portErr := freePort()
	self, userErr := user.Current()
	if err := errors.Join(dirErr, portErr, userErr); err != nil {
		return "", err
	}
	// Without set_tcp_nodelay, each of the library's batches would wait 40 ms for TCP, which Sluice avoids by itself.
	config := fmt.Appendf(nil, "user %s\nallow_anonymous true\nmax_queued_messages 1000000\nset_tcp_nodelay true\nlistener %d 127.0.0.1\n", self.Username, port)
	if err := os.WriteFile(filepath.Join(dir, "mosquitto.conf"), config, 0o600); err != nil {
		return "", err
	}
	_, err = b.start(ctx, server(dir, program, "-c", "mosquitto.conf"), func(context.Context) bool { return listens(port) })
	return mosquitto(fmt.Sprint("127.0.0.1:", port)), err
}

func (m mosquitto) source(topic string) string {
	return fmt.Sprintf("mqtt: {url: \"mqtt://%s\", topic: %s, client_id: %[2]s}", m, topic)
}

func (m mosquitto) destination(topic string) string {
	return fmt.Sprintf("mqtt: {url: \"mqtt://%s\", topic: %s}", m, topic)
}

// use calls f with a client in the named session. The library acknowledges a message once handle has returned.
func (m mosquitto) use(ctx context.Context, session string, handle func(*paho.Publish), f func(*paho.Client) error) error {
	conn, err := net.Dial("tcp", string(m))
	if err != nil {
		return err
	}
	client := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), OnPublishReceived: []func(paho.PublishReceived) (bool, error){
		func(r paho.PublishReceived) (bool, error) { handle(r.Packet); return true, nil },
	}})
	properties := &paho.ConnectProperties{SessionExpiryInterval: new(uint32(3600)), ReceiveMaximum: new(uint16(512))}
	if _, err := client.Connect(ctx, &paho.Connect{ClientID: session, Properties: properties}); err != nil {
		return err
	}
	return errors.Join(f(client), client.Disconnect(&paho.Disconnect{}))
}

func (m mosquitto) open(ctx context.Context, topic string) error {
	return m.use(ctx, topic, nil, func(client *paho.Client) error {
		_, err := client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: topic, QoS: 1}}})
		return err
	})
}

func (m mosquitto) put(ctx context.Context, topic string, batches [][][]byte, sent func() error) error {
	return m.use(ctx, "publisher", nil, func(client *paho.Client) error {
		for _, batch := range batches {
			for i, body := range batch {
				// A broker answers in order, so the answer to the last covers the batch.
				options := paho.PublishOptions{Method: paho.PublishMethod_AsyncSend}
				if i == len(batch)-1 {
					options.Method = paho.PublishMethod_Blocking
				}
				if _, err := client.PublishWithOptions(ctx, &paho.Publish{Topic: topic, QoS: 1, Payload: body}, options); err != nil {
					return err
				}
			}
			if err := sent(); err != nil {
				return err
			}
		}
		return nil
	})
}

// take ends with a marker at QoS 0, which needs no acknowledgement and is handled after the last message's has left.
func (m mosquitto) take(ctx context.Context, topic string, n int, keep func([]byte) error) error {
	var failure error
	taken, marked := make(chan struct{}), make(chan struct{})
	handle := func(p *paho.Publish) {
		if p.QoS == 0 {
			close(marked)
			return
		}
		failure = errors.Join(failure, keep(p.Payload))
		if n--; n == 0 {
			close(taken)
		}
	}
	return m.use(ctx, topic, handle, func(client *paho.Client) error {
		select {
		case <-taken:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if _, err := client.Publish(ctx, &paho.Publish{Topic: topic}); err != nil {
			return err
		}
		select {
		case <-marked:
			return failure
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}
