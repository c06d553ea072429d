package aggregate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// A concat is str:groupConcat.
type concat struct {
	*concatSettings
	pieces []piece
	bytes  int
}

type concatSettings struct {
	separator string
	distinct  bool
	order     string // "asc", "desc" or empty
}

type piece struct {
	id   uint64
	text string
}

func bindConcat(s Spec, t value.Type, given []value.Value) (Spec, error) {
	all := []value.Value{value.OfString(","), value.OfBool(false), value.OfString("")}
	copy(all, given)
	settings := &concatSettings{all[0].String(), all[1].IsTrue(), strings.ToLower(all[2].String())}
	if t == value.Null || len(given) > len(all) || all[0].Type() != value.String || all[1].Type() != value.Bool ||
		!slices.Contains([]string{"", "asc", "desc"}, settings.order) {
		return Spec{}, fmt.Errorf("%s takes a value, and then if you like a separator, true for no repeats, and 'asc' or 'desc'", s.Name)
	}
	s.Type, s.Grows, s.make = value.String, true, func(Mode) accumulator { return &concat{concatSettings: settings} }
	return s, nil
}

func (c *concat) add(v value.Value, id uint64) {
	text := strings.Clone(v.String())
	c.pieces, c.bytes = append(c.pieces, piece{id, text}), c.bytes+len(text)
}

func (c *concat) remove(_ value.Value, id uint64) {
	i := slices.IndexFunc(c.pieces, func(p piece) bool { return p.id == id })
	if i < 0 {
		return
	}
	c.bytes -= len(c.pieces[i].text)
	// The oldest is the likeliest to leave, so the gap is closed from the front.
	copy(c.pieces[1:], c.pieces[:i])
	c.pieces[0], c.pieces = piece{}, c.pieces[1:]
}

func (c *concat) result() value.Value {
	texts, seen := make([]string, 0, len(c.pieces)), map[string]bool{}
	for _, p := range c.pieces {
		if !seen[p.text] {
			texts = append(texts, p.text)
		}
		if c.distinct {
			seen[p.text] = true
		}
	}
	if c.order != "" {
		slices.Sort(texts)
	}
	if c.order == "desc" {
		slices.Reverse(texts)
	}
	return value.OfString(strings.Join(texts, c.separator))
}

func (c *concat) size() int { return c.bytes + 40*len(c.pieces) }

func (c *concat) appendState(dst []byte) []byte {
	dst = appendInts(dst, int64(len(c.pieces)))
	for _, p := range c.pieces {
		dst = value.AppendBinaryText(dst, p.text)
	}
	return dst
}

func (c *concat) load(r *value.Reader) {
	for range r.Count() {
		c.add(value.OfString(r.Text()), 0)
	}
}
