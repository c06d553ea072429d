package route_test

import (
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/route"
)

func TestValues(t *testing.T) {
	plain, transforming := route.Destination{}, route.Destination{Transform: transform("return {}")}
	for name, c := range map[string]struct {
		dest     route.Destination
		original string
		edited   bool
		want     string
	}{
		"the original, not the transformed":    {transforming, `{"id": "old"}`, false, "old"},
		"nothing if only a transform gives it": {transforming, `{}`, false, ""},
		"a correction of the original":         {plain, `{"id": "old"}`, true, "new"},
		"a correction of an unreadable one":    {plain, `{"id"`, true, "new"},
		"not a correction behind a transform":  {transforming, `{"id": "old"}`, true, "old"},
		"unless the original lacks the value":  {transforming, `{}`, true, "new"},
	} {
		p := message.Parcel{Message: incoming(message.JSON, c.original), Payload: incoming(message.JSON, `{"id": "new"}`).Payload}
		p.Edited = c.edited
		equal(t, name, must(c.dest.Values(&p)(path("$.id"))), c.want)
	}

	p := message.Parcel{Message: incoming(message.HL7, merge)}
	if value, err := plain.Values(&p)(path("$.id")); err == nil {
		t.Errorf("a path of another format gave %q, and no reason", value)
	}
}

func TestMetaValues(t *testing.T) {
	values := route.Destination{}.Values(&message.Parcel{
		Delivery: message.Delivery{ID: 12, MessageID: 11, Key: "k", Address: message.Address{Channel: "adt", Destination: "lab"}},
		Message:  incoming(message.HL7, "unreadable"),
	})
	for name, want := range map[string]string{
		"id": "12", "message_id": "11", "key": "k", "channel": "adt", "destination": "lab",
		"received": "2030-03-04T04:06:07Z", "filename": "in.hl7", "peer": "",
	} {
		equal(t, name, must(values(path("meta."+name))), want)
	}
}
