package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

// Read returns the named columns, of which there must be at least one, from
// every row under the header. Its error is an [*Error].
//
// The header is the first row that names all the columns, in any order, letter
// case and spacing, and with or without a remark in brackets. It shows whether
// cells are separated by commas, semicolons, tabs or bars. It may come again
// further down, to begin another table.
//
// Empty rows and titles are skipped. A title is any row above the first header,
// or a row with one filled cell directly above a later one. Cells lose their
// padding, and those that a short row lacks are empty.
func Read(data []byte, columns ...string) ([]Row, error) {
	text := decode(data)
	if strings.ContainsRune(text, 0) {
		return nil, errorf(1, "this is not a text file; save it from the spreadsheet as CSV")
	}
	separator, err := findSeparator(text, columns)
	if err != nil {
		return nil, err
	}
	var (
		rows   []Row
		table  header
		titles int // how many of the last rows are titles, if a header follows
	)
	for r := range records(text, separator) {
		if h := readHeader(r, columns); h.complete() {
			if h.err != nil {
				return nil, h.err
			}
			table, rows, titles = h, rows[:len(rows)-titles], 0
			continue
		}
		if !table.complete() || r.err == nil && r.filled() == 0 {
			continue
		}
		row, err := table.row(r)
		if err != nil {
			return nil, err
		}
		if rows, titles = append(rows, row), titles+1; r.filled() > 1 || len(columns) == 1 {
			titles = 0
		}
	}
	return rows, nil
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns data as text whose lines end in "\n".
func decode(data []byte) string {
	// The library judges by one kilobyte, less its last character. So it is shown
	// the part where ASCII ends.
	sample := slices.Concat(data[max(bytes.IndexFunc(data, beyondASCII), 0):], []byte("\n"))
	encoding, _, _ := charset.DetermineEncoding(sample, "")
	text, _ := encoding.NewDecoder().Bytes(data) // a decoder replaces what it cannot read
	return lineBreaks.Replace(strings.TrimPrefix(string(text), byteOrderMark))
}

// separatorLine is Excel's way for a file to name its separator.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^"\n\x{FFFD}])`)

// findSeparator returns the separator that gives the best header.
func findSeparator(text string, columns []string) (rune, error) {
	separators := ",;\t|"
	if m := separatorLine.FindStringSubmatch(text); m != nil {
		separators = m[1] + separators
	}
	var best header
	var chosen rune
	for _, separator := range separators {
		for r := range records(text, separator) {
			h := readHeader(r, columns)
			if h.outranks(best) {
				best, chosen = h, separator
			}
			if h.complete() {
				break
			}
		}
	}
	if !best.complete() {
		return 0, best.lack(columns)
	}
	return chosen, nil
}

// A record is a row as it stands in the file.
type record struct {
	line  int
	cells []string
	err   error
}

func (r record) filled() int {
	n := 0
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// records goes on after a row that cannot be read, since it may be only a title.
func records(text string, separator rune) iter.Seq[record] {
	newReader := func(text string, lazyQuotes bool) *csv.Reader {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.LazyQuotes = separator, -1, lazyQuotes
		r.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
		return r
	}
	return func(yield func(record) bool) {
		for reader := newReader(text, false); ; {
			start := reader.InputOffset()
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			r := record{cells: cells}
			switch fault, bad := errors.AsType[*csv.ParseError](err); {
			case !bad:
				r.line, _ = reader.FieldPos(0)
			case errors.Is(err, csv.ErrBareQuote):
				// As in 5" disk. Were every row read so leniently, a quote that is
				// never closed would take in the rest of the file unnoticed.
				r.line = fault.StartLine
				r.cells, _ = newReader(text[start:reader.InputOffset()], true).Read()
			default:
				r = record{line: fault.StartLine, err: errorf(fault.StartLine,
					`a cell that begins with " does not end with one; close it, and write "" for a " inside it`)}
			}
			if !yield(r) {
				return
			}
		}
	}
}
