package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

const mosquitto = "/usr/sbin/mosquitto"

// A MosquittoServer is an MQTT broker on loopback, which keeps its sessions through a restart.
type MosquittoServer struct{ *brokerServer }

// Mosquitto starts a broker that lasts as long as t. The lines are added to its configuration.
func Mosquitto(t testing.TB, lines ...string) MosquittoServer {
	t.Helper()
	needBroker(t, mosquitto, "mosquitto")
	s, err := newBrokerServer(mosquitto, "-c", "mosquitto.conf")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.remove)
	s.Password = rand.Text()
	_, tlsPort, _ := net.SplitHostPort(s.TLSAddress)
	config := fmt.Sprintf(`password_file passwords
persistence true
persistence_location ./
max_queued_messages 100000
%s
listener %d 127.0.0.1
listener %s 127.0.0.1
certfile %s
keyfile %s
`, strings.Join(lines, "\n"), s.site.port, tlsPort, certificateFile, keyFile)
	if err := errors.Join(s.site.write("mosquitto.conf", config), s.site.command("mosquitto_passwd", "-c", "-b", "passwords", s.User, s.Password).Run()); err != nil {
		t.Fatal(err)
	}
	s.Start(t)
	return MosquittoServer{s}
}

// URL returns the broker's URL, with the user and the password.
func (s MosquittoServer) URL() string {
	return fmt.Sprintf("mqtt://%s:%s@%s", s.User, s.Password, s.Address)
}

// connect logs in with the library's own client, which Sluice does not use.
func (s MosquittoServer) connect(ctx context.Context, hello *paho.Connect, take func(*paho.Publish)) (*paho.Client, error) {
	conn, err := net.Dial("tcp", s.Address)
	if err != nil {
		return nil, err
	}
	client := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), OnPublishReceived: []func(paho.PublishReceived) (bool, error){
		func(r paho.PublishReceived) (bool, error) { take(r.Packet); return true, nil },
	}})
	hello.Username, hello.UsernameFlag, hello.Password, hello.PasswordFlag = s.User, true, []byte(s.Password), true
	_, err = client.Connect(ctx, hello)
	return client, err
}

// Publish returns once the broker has taken the messages.
func (s MosquittoServer) Publish(ctx context.Context, messages ...*paho.Publish) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client, err := s.connect(ctx, &paho.Connect{ClientID: rand.Text(), CleanStart: true}, func(*paho.Publish) {})
	if err != nil {
		return err
	}
	defer client.Disconnect(&paho.Disconnect{}) //nolint:errcheck // The broker has answered, or an error is returned.
	for _, m := range messages {
		if _, err := client.Publish(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// Watch subscribes in a lasting session. It returns a function that gives all that has been published since.
func (s MosquittoServer) Watch(t testing.TB, filter string) func() []*paho.Publish {
	t.Helper()
	var all []*paho.Publish
	id := rand.Text()
	// A visit publishes a marker to the session, which arrives behind whatever was waiting.
	visit := func() []*paho.Publish {
		t.Helper()
		marker, arrived := rand.Text(), make(chan struct{})
		hello := &paho.Connect{ClientID: id, Properties: &paho.ConnectProperties{SessionExpiryInterval: new(uint32(3600))}}
		client, err := s.connect(t.Context(), hello, func(p *paho.Publish) {
			if p.Topic != id {
				all = append(all, p)
			} else if string(p.Payload) == marker {
				close(arrived)
			}
		})
		if err == nil {
			_, err = client.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{
				{Topic: filter, QoS: 1, RetainHandling: packets.RetainDoNotSend, RetainAsPublished: true}, {Topic: id, QoS: 1},
			}})
		}
		if err == nil {
			_, err = client.Publish(t.Context(), &paho.Publish{Topic: id, QoS: 1, Payload: []byte(marker)})
		}
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-arrived:
		case <-client.Done():
			t.Fatal("the broker hung up")
		}
		// The broker answers this only after it has read the acknowledgements ahead of it.
		_, err = client.Unsubscribe(t.Context(), &paho.Unsubscribe{Topics: []string{id}})
		if err := errors.Join(err, client.Disconnect(&paho.Disconnect{})); err != nil {
			t.Fatal(err)
		}
		return all
	}
	visit()
	return visit
}
