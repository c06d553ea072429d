package sql

import (
	"bytes"
	"database/sql/driver"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/payload"
)

// A kind says how a value is written in JSON, and bound again. The names of
// kinds are stored in marks.
type kind string

const (
	null      kind = "null"
	text      kind = ""
	integer   kind = "integer"
	decimal   kind = "decimal"
	boolean   kind = "boolean"
	binary    kind = "binary" // in base64
	document  kind = "json"
	date      kind = "date"
	localTime kind = "local" // which has no zone
	instant   kind = "instant"

	// These are kinds of columns only, whose values are decimal and integer.
	single kind = "single"
	bits   kind = "bits"
)

var timeLayouts = map[kind]string{date: time.DateOnly, localTime: "2006-01-02T15:04:05.999999999", instant: time.RFC3339Nano}

// A value is one cell of a row, as text that loses nothing.
type value struct {
	Kind kind   `json:"kind,omitempty"`
	Text string `json:"text"`
}

// newValue reads what a driver gave for a column of kind k.
func newValue(k kind, cell driver.Value) value {
	switch cell := cell.(type) {
	case nil:
		return value{Kind: null}
	case time.Time:
		return value{k, cell.UTC().Format(timeLayouts[k])}
	case float32:
		return newValue(single, float64(cell))
	case float64:
		if k == single {
			return value{decimal, strconv.FormatFloat(cell, 'g', -1, 32)}
		}
		return value{decimal, strconv.FormatFloat(cell, 'g', -1, 64)}
	case []byte:
		return valueOfBytes(k, cell)
	}
	return value{k, fmt.Sprint(cell)}
}

func valueOfBytes(k kind, b []byte) value {
	switch k {
	case binary:
		return value{k, base64.StdEncoding.EncodeToString(b)}
	case bits:
		return value{integer, new(big.Int).SetBytes(b).String()}
	case localTime:
		return value{k, strings.Replace(string(b), " ", "T", 1)}
	case decimal: // ZEROFILL pads it, which JSON does not allow
		for len(b) > 1 && b[0] == '0' && b[1] != '.' {
			b = b[1:]
		}
	}
	return value{k, string(b)}
}

// plain returns the value as nil, bytes or text.
func (v value) plain() driver.Value {
	switch v.Kind {
	case null:
		return nil
	case binary:
		b, _ := base64.StdEncoding.DecodeString(v.Text) // valueOfBytes wrote it
		return b
	}
	return v.Text
}

// writeJSON writes as a string whatever JSON has no other form for, such as NaN.
func (v value) writeJSON(b *bytes.Buffer) {
	switch v.Kind {
	case null:
		b.WriteString("null")
		return
	case integer, decimal, boolean, document:
		if json.Compact(b, []byte(v.Text)) == nil {
			return
		}
	}
	b.WriteString(payload.QuoteJSON(v.Text))
}
