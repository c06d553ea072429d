package payload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/sheet"
)

// csvType labels a row, which is in UTF-8 whatever its file was in.
const csvType = "text/csv; charset=utf-8"

// A csvScanner gives each row of a file under its header.
type csvScanner struct{ *sheet.Scanner }

// scanCSV reads a whole payload, in the character set that it is labelled with, if any.
func scanCSV(p message.Payload) (csvScanner, error) {
	data := p.Bytes
	if statedCharset(p) != "" {
		src, err := decode(p)
		if err == nil {
			err = src.checkDecoded(message.CSV)
		}
		if err != nil {
			return csvScanner{}, err
		}
		data = []byte(src.text)
	}
	return newCSVScanner(bytes.NewReader(data), sheet.MaxGrowth*len(data)), nil
}

func newCSVScanner(r io.Reader, maxSize int) csvScanner {
	return csvScanner{sheet.NewScanner(r, maxSize)}
}

func (s csvScanner) Part() Part {
	row, err := s.Row()
	part := Part{Payload: message.Payload{Bytes: s.Bytes(), Format: message.CSV, ContentType: csvType}, Line: row.Line}
	if fault, ok := errors.AsType[*sheet.Error](err); ok {
		part.Line, part.Err = fault.Line, message.Problem{Cause: fault.Reason}
	}
	return part
}

func (csvScanner) Warnings() []message.Problem { return nil }

// The bounds on a body that is stored in one transaction. Each row repeats the
// header, so its own size is no bound.
const (
	maxRows     = 100_000
	maxRowBytes = 256 << 20
)

func splitCSV(p message.Payload) []Part {
	s, err := scanCSV(p)
	if err != nil {
		return []Part{{Payload: p, Err: err}}
	}
	var parts []Part
	for size := 0; s.Scan(); {
		part := s.Part()
		if size += len(part.Payload.Bytes); len(parts) == maxRows || size > maxRowBytes {
			return []Part{{Payload: p, Err: message.Problemf("the CSV has too many rows to store at once; send it in parts, or give it to a file source")}}
		}
		if part.Err != nil {
			part.Err = message.ProblemOf(part.Err).At(fmt.Sprint("line ", part.Line))
		}
		parts = append(parts, part)
	}
	return parts
}

// A csvTree is one row under its header.
type csvTree struct {
	columns, cells []string
	src            source
}

func parseCSV(p message.Payload) (*csvTree, error) {
	s, err := scanCSV(p)
	if err != nil {
		return nil, err
	}
	if !s.Scan() {
		return nil, message.Problemf("the CSV has no row under its header")
	}
	row, err := s.Row()
	if err != nil {
		return nil, s.Part().Err
	}
	if s.Scan() {
		return nil, message.Problemf("the CSV has several rows, and a message is one; give it to the channel with sluice send")
	}
	src, err := inCharset(charsetOf(p))
	return &csvTree{slices.Clone(s.Columns()), row.Cells, src}, err
}

// get takes a missing column for an error. Every row of a file has the same
// columns, so it means a misspelt path or a changed export.
func (t *csvTree) get(path Path) (string, error) {
	if i := sheet.Column(t.columns, path.column); i >= 0 {
		return t.cells[i], nil
	}
	return "", message.Problemf("the row has no column %s", path).With(phrase.Hint(path.column, t.columns, "use "+phrase.Or(t.columns)))
}

func (t *csvTree) getAll(path Path) ([]string, error) {
	value, err := t.get(path)
	if err != nil {
		return nil, err
	}
	return []string{value}, nil
}

func (t *csvTree) set(path Path, value string) error {
	if !t.src.fits(path.column + value) {
		return message.Problemf("cannot set %s: a character does not fit the payload's character set", path)
	}
	if i := sheet.Column(t.columns, path.column); i >= 0 {
		t.cells[i] = value
	} else {
		t.columns, t.cells = append(t.columns, path.column), append(t.cells, value)
	}
	return nil
}

func (t *csvTree) bytes() []byte {
	data, _ := t.src.encode(string(sheet.Format(t.columns, t.cells))) // set lets in only what fits
	return data
}

// json returns the row as an object of strings, in the order of its columns.
func (t *csvTree) json() string {
	members := make([]string, len(t.columns))
	for i, column := range t.columns {
		members[i] = QuoteJSON(column) + ":" + QuoteJSON(t.cells[i])
	}
	return "{" + strings.Join(members, ",") + "}"
}
