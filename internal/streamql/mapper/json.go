package mapper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
	"github.com/sluice-engine/sluice/internal/streamql/syntax"
	"github.com/sluice-engine/sluice/internal/streamql/value"
)

func (s *settings) path(text string, at syntax.Position) value.Path {
	path, err := value.ParsePath(text)
	if err != nil {
		s.refuse(at, "%v", err)
	}
	return path
}

func (d *Decoder) jsonReader(s *settings) func(string, *batch) error {
	o, _ := s.take(keyEnclosing)
	enclosing := s.path(cmp.Or(o.Value, "$"), o.ValuePos)
	paths := make([]value.Path, len(d.columns))
	for i, a := range d.attributes {
		paths[i] = value.Path{{Kind: payload.Member, Key: d.columns[i].Name}}
		if a.selector != "" {
			paths[i] = s.path(a.selector, a.Position)
		}
	}
	custom := d.isCustom()
	return func(text string, b *batch) error {
		j, err := value.ParseJSON(text)
		if err != nil {
			return err
		}
		if j = j.Find(enclosing); !j.Exists() {
			return message.Problemf("the payload has nothing at %s", keyEnclosing)
		}
		if !custom {
			for n, record := range d.columns.EventsIn(j) {
				event, err := d.columns.FromJSON(record, d.partial)
				b.add(event, err, "event", n+1)
			}
			return nil
		}
		for n, record := range slices.Collect(j.Elements()) {
			event, err := b.assemble(func(i int) (value.Value, bool, error) {
				found := record.Find(paths[i])
				if !found.Exists() && d.attributes[i].selector == "" {
					found = record.Member(value.Wrapper).Find(paths[i])
				}
				v, err := found.Coerce(d.columns[i].Type)
				return v, found.Exists(), err
			})
			b.add(event, err, "event", n+1)
		}
		return nil
	}
}

func (s *settings) jsonEncoder() Encoder {
	o, _ := s.take(keyEnclosing)
	steps := append(s.path(cmp.Or(o.Value, "$"), o.ValuePos), payload.Step{Kind: payload.Member, Key: value.Wrapper})
	var opening []byte
	for _, step := range steps {
		if step.Kind != payload.Member {
			s.refuse(o.ValuePos, "on a sink, %s has only keys, as in '$.a.b'", keyEnclosing)
		}
		opening = append(value.AppendQuoted(append(opening, '{'), step.Key), ':')
	}
	columns, closing := s.Columns, strings.Repeat("}", len(steps))
	return func(e value.Event) (message.Payload, error) {
		data := append(make([]byte, 0, len(opening)+e.Size()), opening...)
		return jsonPayload(append(columns.AppendJSON(data, e), closing...)), nil
	}
}
