// Package amqp takes messages from the queues of an AMQP 0-9-1 broker, such as RabbitMQ, and
// publishes them there. Package broker has the rules for storing, acknowledging and batches.
//
// The library's recovery of connections stays off, so that a lost connection is reported.
package amqp

import (
	"time"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/broker"
)

const name = "amqp"

// Type returns the connector.
func Type() connector.Type {
	return connector.Type{
		Name:    name,
		Aliases: []string{"rabbitmq"},
		Source: connector.SourceRole{
			Doc:     "Takes the messages of a queue at an AMQP 0-9-1 broker, such as RabbitMQ.",
			New:     func() connector.SourceSettings { return new(SourceSettings) },
			Dialect: sourceDialect(),
		},
		Destination: connector.DestinationRole{
			Doc:          "Publishes each message to an AMQP 0-9-1 broker, such as RabbitMQ.",
			New:          func() connector.DestinationSettings { return new(DestinationSettings) },
			Dialect:      sinkDialect(),
			TemplateKeys: []string{"routing_key", "headers"},
		},
	}
}

// Server holds the keys that a source and a destination share.
type Server struct {
	broker.Access
	Heartbeat    time.Duration `key:"heartbeat" default:"10s" min:"1s" max:"1h" doc:"How often each side shows that it is still there."`
	Exchange     string        `key:"exchange" doc:"The exchange that routes the messages. If a queue is named too, it is bound to the exchange."`
	ExchangeType string        `key:"exchange_type" oneof:"direct,topic,fanout,headers" doc:"Creates the exchange with this type, if it does not exist."`
}

func (s Server) endpoint() (broker.Endpoint, error) {
	return s.Endpoint(broker.Protocol{Schemes: []string{"amqp"}, TLSSchemes: []string{"amqps"}, Port: "5672", TLSPort: "5671", HasPath: true})
}

// check checks the shared keys, and the name of the queue.
func (s Server) check(queue string) error {
	e, err := s.endpoint()
	switch {
	case err != nil:
		return err
	case e.Username == "" && e.Password != "":
		return setting.Errorf("password", "it needs a username")
	case len(e.Path) > broker.MaxName:
		return tooLong("url")
	case len(s.Exchange) > broker.MaxName:
		return tooLong("exchange")
	case len(queue) > broker.MaxName:
		return tooLong("queue")
	case s.ExchangeType != "" && s.Exchange == "":
		return setting.Errorf("exchange_type", "it needs exchange, which names the exchange to create")
	}
	return nil
}

func tooLong(key string) error {
	return setting.Errorf(key, "a name in AMQP has at most %d bytes; shorten it", broker.MaxName)
}
