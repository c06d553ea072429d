package sql

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/format/payload"
)

// A kind says how a value is written in JSON, and how it is bound to a statement. The names of
// kinds are stored in a source's bookmark, so they must not change.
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
	single    kind = "single" // a float of 32 bits

	// These are kinds of columns only.
	bits        kind = "bits"       // MySQL's BIT, whose values are integers
	bitString   kind = "bit string" // PostgreSQL's, whose values are text
	sessionTime kind = "session"    // MySQL's TIMESTAMP: an instant, given as a local time in the session's zone
	clock       kind = "clock"      // a time of day
	guid        kind = "guid"       // SQL Server's uniqueidentifier, whose values are text
	array       kind = "array"
	other       kind = "other" // one that the server reads from text unaided, or one that is not known
)

var timeLayouts = map[kind]string{date: time.DateOnly, clock: clockLayout, localTime: "2006-01-02T15:04:05.999999999", instant: time.RFC3339Nano}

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
		return value{k, cell.UTC().Format(cmp.Or(timeLayouts[k], time.RFC3339Nano))}
	case float32:
		return newValue(single, float64(cell))
	case float64:
		if k == single {
			return value{single, formatFloat(cell, 32)}
		}
		return value{decimal, formatFloat(cell, 64)}
	case []byte:
		return valueOfBytes(k, cell)
	}
	return value{k, fmt.Sprint(cell)}
}

// formatFloat writes the fewest digits that give f again, with an exponent only
// where JavaScript would have one.
func formatFloat(f float64, bitSize int) string {
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.FormatFloat(f, 'e', -1, bitSize)
	}
	return strconv.FormatFloat(f, 'f', -1, bitSize)
}

func valueOfBytes(k kind, b []byte) value {
	switch k {
	case binary:
		return value{k, base64.StdEncoding.EncodeToString(b)}
	case guid:
		return value{text, guidText(b)}
	case bits:
		return value{integer, new(big.Int).SetBytes(b).String()}
	case localTime, sessionTime:
		return value{localTime, strings.Replace(string(b), " ", "T", 1)}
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
	case integer, decimal, single, boolean, document:
		if json.Compact(b, []byte(v.Text)) == nil {
			return
		}
	}
	b.WriteString(payload.QuoteJSON(v.Text))
}

// integerOrPlain returns an integer as a number, and any other value as [value.plain] does.
func (v value) integerOrPlain() driver.Value {
	if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil && v.Kind == integer {
		return n
	}
	return v.plain()
}
