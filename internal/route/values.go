package route

import (
	"slices"
	"strconv"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
)

// A reading gives a message's values, parsing it at most once.
type reading struct {
	message  message.Message
	document *payload.Document
}

func read(m message.Message) reading { return reading{m, payload.Open(m.Payload)} }

// first returns the value at path. A path of another format names nothing, so
// that one channel can carry several formats.
func (r reading) first(path payload.Path) (string, error) {
	if name, ok := path.Meta(); ok {
		return Meta(r.message, "")[name], nil
	}
	if path.IsZero() || !r.document.Fits(path) {
		return "", nil
	}
	return r.document.Get(path)
}

// all returns every value at path that is not empty.
func (r reading) all(path payload.Path) (values []string, err error) {
	if _, meta := path.Meta(); !meta && r.document.Fits(path) {
		values, err = r.document.GetAll(path)
	} else {
		values = make([]string, 1)
		values[0], err = r.first(path)
	}
	return slices.DeleteFunc(values, func(v string) bool { return v == "" }), err
}

func (r reading) line(orderBy payload.Path) (string, error) {
	value, err := r.first(orderBy)
	return bounded(value), err
}

// Values returns what fills a parcel's templates: its [Original].
//
// A correction counts as the original where no transform stands between them,
// so that a corrected patient number is not sent to the old one's URL. Behind a
// transform it only supplies a value that the original lacks. A sink's
// correction counts if it can be read as an event.
func (dest Destination) Values(p *message.Parcel) payload.Values {
	var original *payload.Document
	return func(path payload.Path) (string, error) {
		if name, ok := path.Meta(); ok {
			return parcelMeta(p, name), nil
		}
		if original == nil {
			original = payload.Open(dest.valuesOf(p))
		}
		value, err := original.Get(path)
		if p.Edited && dest.Sink == nil && (dest.Transform == nil || value == "") {
			return payload.Open(p.Payload).Get(path)
		}
		return value, err
	}
}

func (dest Destination) valuesOf(p *message.Parcel) message.Payload {
	if p.Edited && dest.Sink != nil {
		if events, err := dest.Sink.Parse(p.Payload.Bytes); err == nil && len(events) == 1 {
			return eventPayload(dest.Sink.Marshal(events[0]))
		}
	}
	return Original(p).Payload
}

func parcelMeta(p *message.Parcel, name string) string {
	switch name {
	case "id":
		return strconv.FormatInt(int64(p.ID), 10)
	case "message_id":
		return strconv.FormatInt(int64(p.MessageID), 10)
	case "key":
		return p.Key
	default:
		return Meta(p.Message, p.Address.Destination)[name]
	}
}
