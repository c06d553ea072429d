package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/testenv"
)

// amqpSystem is two queues at a broker.
type amqpSystem struct {
	rabbit  testenv.RabbitMQServer
	client  *testenv.AMQPClient
	in, out string
	watch   func() []string
}

func (s amqpSystem) source() string {
	return fmt.Sprintf("{amqp: {url: %q, queue: %s}}", s.rabbit.URL(), s.in)
}

func (s amqpSystem) destination() string {
	return fmt.Sprintf("{amqp: {url: %q, queue: %s}, batch_size: 20}", s.rabbit.URL(), s.out)
}

func (s amqpSystem) put(_ context.Context, body string) error {
	return s.client.Publish("", s.in, amqp091.Publishing{Body: []byte(body)})
}

func (s amqpSystem) received(testing.TB) []string { return s.watch() }

func (s amqpSystem) restart(t testing.TB) {
	s.rabbit.Kill()
	s.rabbit.Start(t)
}

// The parts share one broker, which the last of them restarts.
func TestAMQP(t *testing.T) {
	t.Parallel()
	rabbit := testenv.RabbitMQ(t)
	client := rabbit.Client(t)

	t.Run("the first keys alone make a way between channels", func(t *testing.T) {
		lab := newPeer(t, "http", "ok")
		e := newProject(t, `
channels:
	out:
		format: text
		destinations:
			queue: {amqp: {url: %[1]q, queue: fresh}}
	lost:
		destinations:
			nowhere: {amqp: {url: %[1]q, exchange: amq.direct, routing_key: nowhere}}
	patient:
		errors: {retry_on: [312], max_retry_delay: 10ms}
		destinations:
			later: {amqp: {url: %[1]q, routing_key: later}}
	in:
		format: hl7
		max_message_size: 1KB
		source:
			amqp: {url: %[1]q, queue: fresh}
		destinations:
			lab: {http: {url: "%[2]s/{{meta.routing_key}}"}}`, rabbit.URL(), lab.URL()).start()
		e.send("out", admission(1, "7001"), "not HL7", admission(2, strings.Repeat("7", 2000)), admission(3, "7001"))
		lab.await(2)
		equal(t, "requests", lab.requests(), []string{"/fresh " + admission(1, "7001"), "/fresh " + admission(3, "7001")})
		equal(t, "unreadable messages", e.channel("in").Unreadable, 2)

		id := e.send("lost", admission(4, "7001"))
		e.await(id, message.Failed)
		shown := e.run("show", fmt.Sprint(id))
		contains(t, shown, "unroutable")
		lacks(t, shown+e.run("status")+e.output.String(), rabbit.Password)

		id = e.send("patient", admission(5, "7001"))
		equal(t, "the state under retry_on", e.awaitAttempts(id, 2).State == message.Failed, false)
	})

	t.Run("in a stream script", func(t *testing.T) {
		out := client.Queue(t, nil)
		e := startScript(t, `
			CREATE SOURCE Readings WITH (type='rabbitmq', uri='%[1]s', exchange.name='wards', exchange.type='topic', routing.key='ward.*',
				queue.name='readings', heartbeat='20', map.type='json') (ward string, pulse int);
			CREATE SINK Fast WITH (type='amqp', url='%[1]s', queue='%[2]s', headers="'X-Ward:{{ward}}'", map.type='json')
				AS SELECT ward, pulse FROM Readings[pulse > 100];`, rabbit.URL(), out)
		e.source("ward")
		for _, pulse := range []int{80, 120} {
			check(t, client.Publish("wards", "ward.north", amqp091.Publishing{Body: fmt.Appendf(nil, `{"ward": "north", "pulse": %d}`, pulse)}))
		}
		var got []amqp091.Delivery
		eventually(t, "an event is published", func() bool {
			got = client.Drain(t, out)
			return len(got) > 0
		})
		contains(t, string(got[0].Body), "120")
		equal(t, "headers", got[0].Headers, amqp091.Table{"X-Ward": "north"})
	})

	t.Run("outlives kills and a crash of the broker", func(t *testing.T) {
		s := amqpSystem{rabbit: rabbit, client: client, in: client.Queue(t, nil), out: client.Queue(t, nil)}
		s.watch = client.Watch(t, s.out)
		ordeal{messages: 600, kills: 4}.run(t, s)
	})
}

func TestCheckRefusesWrongAMQPSettings(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
channels:
	a:
		source:
			amqp: {url: "amqp://lab:hunter2@127.0.0.1", queue: in}
		destinations:
			wrong:
				amqp: {url: "amqp://lab:hunter2@127.0.0.1", exchange: lab, routing_kye: a}
	b:
		source:
			amqp: {url: "amqp://localhost:5672/", queue: in}
		destinations:
			print: {log: {}}`)
	out := p.refused(1, "check")
	contains(t, out, "sluice.yaml:7:68", "routing_key", "queue in at 127.0.0.1:5672/ is already taken")
	lacks(t, out, "hunter2")
}
