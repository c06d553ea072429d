package sheet

import (
	"bytes"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// A Table finds a row by the text in its first column. It is safe for concurrent use.
type Table struct {
	Columns []string // at least two
	rows    map[string]Row
}

// ReadTable reads a file as a [Scanner] does, but refuses it for any row that
// cannot be read, and for a key that has two meanings. Its error is an [*Error].
func ReadTable(data []byte) (*Table, error) {
	s := NewScanner(bytes.NewReader(data), MaxGrowth*len(data))
	t := &Table{rows: map[string]Row{}}
	for s.Scan() {
		row, err := s.Row()
		if err != nil {
			return nil, err
		}
		key := norm.NFC.String(row.Cells[0])
		if first, ok := t.rows[key]; !ok {
			t.rows[key] = row
		} else if !slices.Equal(first.Cells[1:], row.Cells[1:]) {
			return nil, errorf(row.Line, "the key %q is on line %d too, with other values; remove one of the two rows", key, first.Line)
		}
	}
	if t.Columns = s.Columns(); len(t.Columns) < 2 {
		return nil, errorf(max(s.header.line, 1), "a table needs a header with two columns or more, such as code,description")
	}
	return t, nil
}

// Find returns the cells of a key's row, which the caller must not change.
func (t *Table) Find(key string) (cells []string, ok bool) {
	row, ok := t.rows[norm.NFC.String(key)]
	return row.Cells, ok
}
