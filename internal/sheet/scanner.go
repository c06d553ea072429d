package sheet

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/phrase"
)

// A Scanner reads the rows of a file one at a time, and finds the header, the
// separator and the character set by itself.
//
// It skips titles above the header, empty rows, and repeats of the header. Cells
// lose their padding. A row that cannot be read does not stop it.
type Scanner struct {
	splitter
	begun   bool
	header  record
	columns []string
	places  []int // of each column among a record's cells

	record record // whose cells are those of the columns
}

// NewScanner returns a Scanner whose rows have at most about maxSize bytes.
func NewScanner(r io.Reader, maxSize int) *Scanner {
	return &Scanner{splitter: splitter{lines: newLines(r, maxSize), maxSize: maxSize}}
}

// Scan advances to the next row. It returns false at the end of the input, or
// on an error in reading. A file with no usable header is one row that cannot be read.
func (s *Scanner) Scan() bool {
	if !s.begun {
		s.begun = true
		if err := s.readHeader(); err != nil {
			return s.giveUp(err)
		}
	}
	for {
		r, ok := s.next()
		if !ok || s.err != nil {
			return false
		}
		if r.empty() {
			continue
		}
		if r.err == nil {
			r.cells, r.err = s.pick(r)
		}
		if s.record = r; r.err != nil || !slices.Equal(r.cells, s.columns) {
			return true
		}
	}
}

func (s *Scanner) readHeader() (err error) {
	l := findLayout(s.first(sampleLines))
	if err := checkText(l.header.lines); err != nil {
		return err
	}
	if s.columns, s.places, err = l.columns(); err != nil {
		return err
	}
	s.separator, s.header, s.width = string(l.separator), l.header, len(l.header.cells)
	if len(s.columns) == 0 {
		s.take(len(s.ahead)) // they are all empty
	} else {
		s.take(l.header.line - 1 + len(l.header.lines))
	}
	return nil
}

// giveUp makes the whole file one row that cannot be read.
func (s *Scanner) giveUp(err error) bool {
	n := 0
	for size := 0; ; n++ {
		line, ok := s.peek(n)
		if !ok {
			break
		}
		if size += len(line); size > s.maxSize {
			s.err = ErrTooLarge
			break
		}
	}
	s.record = record{line: 1, lines: s.take(n), err: err}
	return s.err == nil
}

// pick returns the values of a record's named columns.
func (s *Scanner) pick(r record) ([]string, error) {
	cells, named := make([]string, len(s.places)), s.header.extent()
	if len(r.cells) < named {
		return nil, errorf(r.line, "the row has %s, but the header has %d; add what is missing, if only the separators",
			phrase.Count(len(r.cells), "cell"), named)
	}
	for i, place := range s.places {
		cells[i] = strings.TrimSpace(r.cells[place])
	}
	switch {
	case r.extent() > named:
		return nil, errorf(r.line, "the row has %d cells, but the header has %d; if a value holds the separator, put it in double quotes, "+
			"and if line %d is a title, remove it", r.extent(), named, s.header.line)
	case (record{cells: cells}).filled() < r.filled():
		return nil, errorf(r.line, "the row has a value in a column with no name; name it in the header, and if line %d is a title, remove it", s.header.line)
	}
	return cells, nil
}

// Columns returns the header's names, once Scan has been called.
func (s *Scanner) Columns() []string { return s.columns }

// Row returns the present row, with a cell for each column. Its error is an [*Error].
func (s *Scanner) Row() (Row, error) { return Row{s.record.line, s.record.cells}, s.record.err }

// Bytes returns the present row under its header, in UTF-8. That is as [Format]
// writes them, unless the row cannot be read: then both are as the file has them.
func (s *Scanner) Bytes() []byte {
	if s.record.err == nil {
		return Format(s.columns, s.record.cells)
	}
	return []byte(strings.Join(slices.Concat(s.header.lines, s.record.lines), "\n") + "\n")
}

// Err returns the error in reading that ended the scan, which may be [ErrTooLarge].
func (s *Scanner) Err() error { return s.err }

// Format returns rows separated by commas, in such a way that a [Scanner] can
// take nothing else for the separator. Unlike [Write], it changes no value.
func Format(rows ...[]string) []byte {
	var b bytes.Buffer
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				b.WriteByte(',')
			}
			if strings.ContainsAny(cell, separators+quote+"\r\n") {
				cell = quote + strings.ReplaceAll(cell, quote, quote+quote) + quote
			}
			b.WriteString(cell)
		}
		b.WriteByte('\n')
	}
	return b.Bytes()
}
