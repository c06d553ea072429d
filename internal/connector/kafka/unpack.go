package kafka

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

// The keys of a record's metadata, besides those of package message.
const (
	metaPartition = "partition"
	metaOffset    = "offset"
	metaTimestamp = "timestamp"
)

var errTombstone = errors.New("the record is a tombstone, which has no value; to pass these on, set tombstones to deliver")

// unpack returns the messages in a record.
func (s *source) unpack(r *kgo.Record) []connector.Incoming {
	meta := s.metaOf(r)
	if r.Value != nil {
		return s.env.Unpack(meta[message.HeaderKey(contentTypeHeader)], r.Value, meta)
	}
	meta[message.MetaTombstone] = "true"
	tombstone := connector.Incoming{Payload: payload.Detect(message.Text, "", "", []byte{}), Meta: meta}
	if s.Tombstones != "deliver" {
		tombstone.Filtered = errTombstone
	}
	return []connector.Incoming{tombstone}
}

func (s *source) metaOf(r *kgo.Record) message.Meta {
	meta := message.Meta{
		message.MetaSource: name,
		message.MetaTopic:  r.Topic,
		metaPartition:      strconv.Itoa(int(r.Partition)),
		metaOffset:         strconv.FormatInt(r.Offset, 10),
		metaTimestamp:      r.Timestamp.UTC().Format(time.RFC3339Nano),
	}
	if r.Key != nil {
		meta[message.MetaRecordKey] = string(r.Key)
	}
	for _, h := range r.Headers {
		if connector.IsCredential(h.Key) && (hasName(s.KeepHeaders, h.Key) || hasName(s.env.Headers, h.Key)) {
			meta[message.HeaderKey(h.Key)] = string(h.Value)
		} else {
			connector.KeepHeader(meta, h.Key, string(h.Value))
		}
	}

	// A stream script may know two of these by Macrometa's names, as trp:key and trp:record.timestamp.
	if hasName(s.env.Headers, "key") {
		meta["key"] = string(r.Key)
	}
	if hasName(s.env.Headers, "record.timestamp") {
		meta["record.timestamp"] = strconv.FormatInt(r.Timestamp.UnixMilli(), 10)
	}
	return meta
}

// hasName reports whether a list has a name, in any letter case.
func hasName(names []string, wanted string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
}
