package sqlite

import (
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/sluice-engine/sluice/internal/message"
)

// A message's meta and terms are each stored as one text of quoted names and
// values: "source" "file" "filename" "a.hl7". Unlike JSON, that keeps bytes
// which are not UTF-8.

func appendPair(b []byte, name, value string) []byte {
	b = append(strconv.AppendQuote(b, name), ' ')
	return append(strconv.AppendQuote(b, value), ' ')
}

func encodeMeta(meta message.Meta) string {
	b := make([]byte, 0, 128)
	for name, value := range meta {
		b = appendPair(b, name, value)
	}
	return string(b)
}

func encodeTerms(terms []message.Term) string {
	var b []byte
	for _, t := range terms {
		b = appendPair(b, t.Name, t.Value)
	}
	return string(b)
}

// pairs yields the names and values in text.
func (c *conn) pairs(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		next := func() string {
			quoted, _ := strconv.QuotedPrefix(text) // Unquote fails if this did
			text = strings.TrimPrefix(text[len(quoted):], " ")
			s, err := strconv.Unquote(quoted)
			if err != nil {
				c.check(errors.New("a message's record is damaged"))
			}
			return s
		}
		for text != "" {
			if name, value := next(), next(); c.err != nil || !yield(name, value) {
				return
			}
		}
	}
}
