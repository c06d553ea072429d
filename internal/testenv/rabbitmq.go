package testenv

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	amqp091 "github.com/rabbitmq/amqp091-go"
)

// rabbitmq is the server's own script. The one on the path would change to another user.
const rabbitmq = "/usr/lib/rabbitmq/bin/rabbitmq-server"

// erlangOptions keep Erlang on loopback, with one scheduler that never spins.
const erlangOptions = "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"

// RabbitMQMaxMessage is the size of the largest message that a [RabbitMQServer] takes.
const RabbitMQMaxMessage = 2 << 20

// A RabbitMQServer is an AMQP broker on loopback.
type RabbitMQServer struct{ *brokerServer }

var sharedRabbitMQ = sync.OnceValues(newRabbitMQ)

// RabbitMQ returns the broker that the tests of one binary share, which the first call starts. A
// start takes some seconds of processor time. A test that stops it must not be parallel with others that use it.
func RabbitMQ(t testing.TB) RabbitMQServer {
	t.Helper()
	needBroker(t, rabbitmq, "rabbitmq-server")
	s, err := sharedRabbitMQ()
	if err != nil {
		t.Fatal(err)
	}
	return RabbitMQServer{s}
}

func newRabbitMQ() (*brokerServer, error) {
	// Erlang needs its port mapper. This one is in the server's process group, and so ends with it.
	s, err := newBrokerServer("sh", "-c", "epmd -address 127.0.0.1 & exec "+rabbitmq)
	if err != nil {
		return nil, err
	}
	mapperPort, mapperErr := s.reserve()
	nodePort, nodeErr := s.reserve()
	s.Password = rand.Text()
	path := s.site.path
	s.env = []string{
		"HOME=" + s.site.dir, fmt.Sprint("ERL_EPMD_PORT=", mapperPort), "ERL_EPMD_ADDRESS=127.0.0.1", fmt.Sprint("RABBITMQ_DIST_PORT=", nodePort),
		"RABBITMQ_NODENAME=sluice@localhost", "RABBITMQ_CONF_ENV_FILE=" + path("none"), "RABBITMQ_CONFIG_FILE=" + path("rabbitmq.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + path("none.config"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + path("data"), "RABBITMQ_LOG_BASE=" + s.site.dir, "RABBITMQ_LOGS=-",
		// With this the script becomes the server, and does not stay as its parent.
		"RUNNING_UNDER_SYSTEMD=true",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=" + erlangOptions,
	}
	config := fmt.Sprintf(`listeners.tcp.1 = %s
listeners.ssl.1 = %s
ssl_options.certfile = %s
ssl_options.keyfile = %s
default_user = %s
default_pass = %s
max_message_size = %d
log.console.level = warning
`, s.Address, s.TLSAddress, s.CA, path(keyFile), s.User, s.Password, RabbitMQMaxMessage)
	if err := errors.Join(mapperErr, nodeErr, s.site.write("rabbitmq.conf", config), s.site.write("plugins", "[].")); err != nil {
		return nil, err
	}
	return s, s.start()
}

// URL returns the broker's URL, with the user and the password.
func (s RabbitMQServer) URL() string {
	return fmt.Sprintf("amqp://%s:%s@%s", s.User, s.Password, s.Address)
}

// Control runs rabbitmqctl.
func (s RabbitMQServer) Control(t testing.TB, args ...string) {
	t.Helper()
	cmd := s.site.command(filepath.Join(filepath.Dir(rabbitmq), "rabbitmqctl"), args...)
	cmd.Env = slices.Concat(os.Environ(), s.env, []string{"LANG=C.UTF-8", "RABBITMQ_CTL_ERL_ARGS=" + erlangOptions})
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("rabbitmqctl %s: %v\n%s", args, err, out)
	}
}

// An AMQPClient is a test's own connection to the broker, which it makes again when that is lost.
type AMQPClient struct {
	url        string
	mu         sync.Mutex
	connection *amqp091.Connection
	channel    *amqp091.Channel
}

// Client returns a client that lasts as long as t.
func (s RabbitMQServer) Client(t testing.TB) *AMQPClient {
	c := &AMQPClient{url: s.URL()}
	t.Cleanup(c.close)
	return c
}

func (c *AMQPClient) close() {
	if c.connection != nil {
		_ = c.connection.Close() // It may be lost already.
	}
}

// Do calls f with a channel on which messages are confirmed.
func (c *AMQPClient) Do(f func(*amqp091.Channel) error) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.channel == nil || c.channel.IsClosed() {
		c.close()
		if c.connection, err = amqp091.Dial(c.url); err != nil {
			return err
		}
		if c.channel, err = c.connection.Channel(); err != nil {
			return err
		}
		if err := c.channel.Confirm(false); err != nil {
			return err
		}
	}
	return f(c.channel)
}

// Publish returns once the broker has the message on disk.
func (c *AMQPClient) Publish(exchange, key string, m amqp091.Publishing) error {
	return c.Do(func(ch *amqp091.Channel) error {
		m.DeliveryMode = amqp091.Persistent
		confirm, err := ch.PublishWithDeferredConfirm(exchange, key, false, false, m)
		if err == nil && !confirm.Wait() {
			err = errors.New("the message was not confirmed")
		}
		return err
	})
}

// Queue makes a durable queue with a name of its own, and returns that.
func (c *AMQPClient) Queue(t testing.TB, arguments amqp091.Table) string {
	t.Helper()
	name := rand.Text()
	if err := c.Do(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, arguments)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return name
}

// Drain takes all the messages that wait in a queue.
func (c *AMQPClient) Drain(t testing.TB, queue string) (all []amqp091.Delivery) {
	t.Helper()
	if err := c.Do(func(ch *amqp091.Channel) error {
		for {
			d, found, err := ch.Get(queue, true)
			if !found {
				return err
			}
			all = append(all, d)
		}
	}); err != nil {
		t.Fatal(err)
	}
	return all
}

// Watch returns a function that drains a queue, and gives all the bodies that it has found there so far.
func (c *AMQPClient) Watch(t testing.TB, queue string) func() []string {
	var bodies []string
	return func() []string {
		for _, d := range c.Drain(t, queue) {
			bodies = append(bodies, string(d.Body))
		}
		return bodies
	}
}
