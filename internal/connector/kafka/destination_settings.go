package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

// DestinationSettings configure a kafka destination.
type DestinationSettings struct {
	Cluster
	Topic     payload.Template            `key:"topic" required:"true" doc:"The topic to write to; {{PATH}} takes a value from the message."`
	Key       payload.Template            `key:"key" doc:"The record's key, such as {{PID-3.1}}, which chooses its partition. With none, all records go to one partition."`
	Partition payload.Template            `key:"partition" doc:"The partition to write to, counted from 0, in place of the one that the key would choose."`
	Headers   map[string]payload.Template `key:"headers" doc:"Headers to send, with their names as written; {{PATH}} takes a value from the message."`
}

// Check implements [setting.Checker].
func (s *DestinationSettings) Check() error {
	if err := s.check(); err != nil {
		return err
	}
	if !isTopicName(connector.Outline(s.Topic, "x")) {
		return setting.Errorf("topic", "%s; correct it", topicRule)
	}
	if _, ok := parsePartition(connector.Outline(s.Partition, "0")); !ok {
		return setting.Errorf("partition", "write a whole number from 0, or a {{PATH}} that gives one")
	}
	return nil
}

// byKey stands for a partition that is not stated.
const byKey = -1

func parsePartition(text string) (partition int32, ok bool) {
	if text == "" {
		return byKey, true
	}
	n, err := strconv.ParseUint(text, 10, 31)
	return int32(n), err == nil
}

// String implements [connector.DestinationSettings].
func (s *DestinationSettings) String() string {
	return s.url(connector.Outline(s.Topic, "…"))
}

// Reaches implements [connector.Caller].
func (s *DestinationSettings) Reaches(sources []connector.SourceSettings) connector.SourceSettings {
	topic := connector.Outline(s.Topic, "*")
	for _, source := range sources {
		if reader, ok := source.(*SourceSettings); ok && slices.Contains(reader.Topics, topic) && len(reader.Partitions) == 0 &&
			slices.ContainsFunc(reader.seeds(), func(seed string) bool { return slices.Contains(s.seeds(), seed) }) {
			return source
		}
	}
	return nil
}

// Placeholders implements [connector.Templated].
func (s *DestinationSettings) Placeholders() []connector.Placeholder {
	return slices.Concat(
		connector.Placeholders(s.Topic.Paths(), "topic"),
		connector.Placeholders(s.Key.Paths(), "key"),
		connector.Placeholders(s.Partition.Paths(), "partition"),
		connector.HeaderPlaceholders(s.Headers))
}

// Locate implements [connector.Templated].
func (s *DestinationSettings) Locate(req connector.Request) (string, error) {
	r, err := s.newComposer().compose(req)
	if err != nil {
		return "", err
	}
	return s.url(r.topic), nil
}

// A composer makes records of requests.
type composer struct {
	*DestinationSettings
	headerNames []string
	tombstone   payload.Path
}

func (s *DestinationSettings) newComposer() composer {
	tombstone, _ := payload.ParsePath("meta." + message.MetaTombstone) // The path is well formed.
	return composer{s, slices.Sorted(maps.Keys(s.Headers)), tombstone}
}

// largestValue leaves room for the rest of a request within the 100MB that the library and the brokers allow.
const largestValue = 99 * setting.MB

// compose returns a request's record. Its error refuses the request.
func (c composer) compose(req connector.Request) (*record, error) {
	r := &record{idempotencyKey: req.Key}
	var err error
	if r.topic, err = c.Topic.Fill(req.Values, nil); err != nil {
		return nil, fmt.Errorf("topic: %w", err)
	} else if !isTopicName(r.topic) {
		return nil, message.Problemf("topic: the message gives a name that no topic can have: %s", topicRule).With(r.topic)
	}

	partition, err := c.Partition.Fill(req.Values, nil)
	if err != nil {
		return nil, fmt.Errorf("partition: %w", err)
	}
	var ok bool
	if r.partition, ok = parsePartition(partition); !ok {
		return nil, message.Problemf("partition: the message gives no whole number from 0").With(partition)
	}

	if key, err := c.Key.Fill(req.Values, nil); err != nil {
		return nil, fmt.Errorf("key: %w", err)
	} else if key != "" {
		r.Key = []byte(key)
	}
	if len(req.Payload.Bytes) > int(largestValue) {
		return nil, message.Problemf("the message is larger than %s, which is the most that Kafka takes", largestValue)
	}
	r.Value = c.valueOf(req)
	r.Headers, err = c.headersOf(req)
	return r, err
}

// valueOf returns a record's value, which is nil only for a tombstone.
func (c composer) valueOf(req connector.Request) []byte {
	if len(req.Payload.Bytes) > 0 {
		return req.Payload.Bytes
	}
	if tombstone, _ := req.Values(c.tombstone); tombstone == "true" { // Reading metadata cannot fail.
		return nil
	}
	return []byte{}
}

// headersOf returns the stated headers, followed by those of Sluice's own that they do not replace. It leaves out any that is empty.
func (c composer) headersOf(req connector.Request) (headers []kmsg.Header, _ error) {
	for _, name := range c.headerNames {
		if value, err := c.Headers[name].Fill(req.Values, nil); err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		} else if value != "" {
			headers = append(headers, kmsg.Header{Key: name, Value: []byte(value)})
		}
	}
	addOwn := func(name, value string) {
		if value != "" && !hasName(c.headerNames, name) {
			headers = append(headers, kmsg.Header{Key: name, Value: []byte(value)})
		}
	}
	addOwn("Idempotency-Key", req.Key)
	if len(req.Payload.Bytes) > 0 {
		addOwn(contentTypeHeader, req.Payload.ContentType)
	}
	for name, value := range req.Trace {
		addOwn(name, value)
	}
	return headers, nil
}
