package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	amqp091 "github.com/rabbitmq/amqp091-go"
)

func (b *bench) amqpRow(ctx context.Context) ([]line, error) {
	broker, err := b.startRabbitMQ(ctx)
	if err != nil {
		return nil, err
	}
	return b.againstLibrary(ctx, libraryTrial{connector: "AMQP", library: "amqp091-go", system: broker, messages: 3000, batchSizes: []int{100}})
}

// A rabbitMQ is the URL of a broker, and an [outsideSystem] whose places are durable queues.
type rabbitMQ string

// startRabbitMQ runs a broker until the end of the row. It does not spin while idle, which would take time from the contenders.
func (b *bench) startRabbitMQ(ctx context.Context) (rabbitMQ, error) {
	const script = "/usr/lib/rabbitmq/bin/rabbitmq-server" // The one on the path would change to another user.
	if _, err := findProgram(script, ""); err != nil {
		return "", err
	}
	dir, err := b.folder("rabbitmq")
	if err != nil {
		return "", err
	}
	var ports [3]int
	for i := range ports {
		if ports[i], err = freePort(); err != nil {
			return "", err
		}
	}
	password := rand.Text()
	config := fmt.Appendf(nil, "listeners.tcp.1 = 127.0.0.1:%d\ndefault_user = bench\ndefault_pass = %s\n", ports[0], password)
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "rabbitmq.conf"), config, 0o600), os.WriteFile(filepath.Join(dir, "plugins"), []byte("[]."), 0o600)); err != nil {
		return "", err
	}

	mapper := server(dir, "epmd", "-address", "127.0.0.1", "-port", fmt.Sprint(ports[1]))
	if _, err := b.start(ctx, mapper, func(context.Context) bool { return listens(ports[1]) }); err != nil {
		return "", err
	}
	cmd := server(dir, script)
	cmd.Env = append(cmd.Env, "HOME="+dir, fmt.Sprint("ERL_EPMD_PORT=", ports[1]), fmt.Sprint("RABBITMQ_DIST_PORT=", ports[2]), "RABBITMQ_NODENAME=bench@localhost",
		"RABBITMQ_CONF_ENV_FILE="+dir+"/none", "RABBITMQ_CONFIG_FILE="+dir+"/rabbitmq.conf", "RABBITMQ_ENABLED_PLUGINS_FILE="+dir+"/plugins",
		"RABBITMQ_MNESIA_BASE="+dir, "RABBITMQ_LOG_BASE="+dir, "RABBITMQ_LOGS=-", "RUNNING_UNDER_SYSTEMD=true", // The last makes the script become the server.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}")
	_, err = b.start(ctx, cmd, func(context.Context) bool { return listens(ports[0]) })
	return rabbitMQ(fmt.Sprintf("amqp://bench:%s@127.0.0.1:%d", password, ports[0])), err
}

func (r rabbitMQ) source(queue string) string {
	return fmt.Sprintf("amqp: {url: %q, queue: %s}", r, queue)
}

func (r rabbitMQ) destination(queue string) string { return r.source(queue) }

// use calls f with a channel on a new connection, which the end of ctx closes.
func (r rabbitMQ) use(ctx context.Context, f func(*amqp091.Channel) error) error {
	connection, err := amqp091.Dial(string(r))
	if err != nil {
		return err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	return errors.Join(f(channel), channel.Close())
}

func (r rabbitMQ) open(ctx context.Context, queue string) error {
	return r.use(ctx, func(channel *amqp091.Channel) error {
		_, err := channel.QueueDeclare(queue, true, false, false, false, nil)
		return err
	})
}

func (r rabbitMQ) put(ctx context.Context, queue string, batches [][][]byte, sent func() error) error {
	return r.use(ctx, func(channel *amqp091.Channel) (err error) {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		for _, batch := range batches {
			confirms := make([]*amqp091.DeferredConfirmation, len(batch))
			for i, body := range batch {
				if confirms[i], err = channel.PublishWithDeferredConfirm("", queue, true, false, amqp091.Publishing{Body: body, DeliveryMode: amqp091.Persistent}); err != nil {
					return err
				}
			}
			for _, confirm := range confirms {
				if !confirm.Wait() {
					return errors.New("a message was not confirmed")
				}
			}
			if err := sent(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r rabbitMQ) take(ctx context.Context, queue string, n int, keep func([]byte) error) error {
	return r.use(ctx, func(channel *amqp091.Channel) error {
		if err := channel.Qos(512, 0, false); err != nil {
			return err
		}
		deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		for range n {
			d, ok := <-deliveries
			if !ok {
				return errors.New("the deliveries ended early")
			}
			if err := errors.Join(keep(d.Body), d.Ack(false)); err != nil {
				return err
			}
		}
		return nil
	})
}
