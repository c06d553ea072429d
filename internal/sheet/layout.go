package sheet

import (
	"slices"
	"strings"
	"unicode"
)

// sampleLines is how much of a file is looked at to find its layout.
const sampleLines = 64

// A layout is a guess at a file's separator and header.
type layout struct {
	separator rune
	header    record
	fits      int // the rows, with the header, that are as wide as it is
}

// findLayout returns the layout that most of a file's first lines fit. If no
// separator gives a table, the file has one column. If it is empty, so is the header.
func findLayout(sample []string) layout {
	best, single := layout{}, layout{separator: ','}
	for _, separator := range separatorsOf(sample) {
		all := slices.Collect(records(sample, separator))
		if len(all) > 0 && separatorLine.MatchString(sample[0]) {
			all = all[1:]
		}
		if l := layoutOf(all, separator); l.fits > best.fits {
			best = l
		}
		if i := slices.IndexFunc(all, func(r record) bool { return !r.empty() }); i >= 0 {
			single = layout{separator: separator, header: all[i]}
		}
	}
	if best.fits == 0 {
		return single
	}
	return best
}

// layoutOf takes the first row that has several values for the header, unless
// that is one of an export's labels.
func layoutOf(all []record, separator rune) layout {
	at := slices.IndexFunc(all, func(r record) bool { return r.filled() > 1 })
	if at < 0 {
		return layout{}
	}
	at += labels(all[at:])
	l, misfits := layout{separator: separator, header: all[at]}, 0
	for _, r := range all[at:] {
		switch {
		case r.empty():
		case !r.bareQuote && len(r.cells) >= l.header.extent() && r.extent() <= len(l.header.cells):
			l.fits++
		default:
			misfits++
		}
	}
	// A line with no separator is a title only if a table follows. Otherwise it
	// may be a header or a row, and must not vanish.
	lone := slices.ContainsFunc(all[:at], func(r record) bool { return len(r.cells) < 2 && !r.empty() })
	if lone && (l.fits < 2 || l.fits < misfits) {
		return layout{}
	}
	return l
}

// labels counts the rows such as "Exported,Monday" with which all begins, up to
// a wider header. An empty row must set them apart from it.
func labels(all []record) int {
	const width = 2
	at := slices.IndexFunc(all, func(r record) bool { return r.extent() > width })
	if at < 1 || !all[at-1].empty() || slices.ContainsFunc(all[at].cells, isNumeric) {
		return 0
	}
	if slices.ContainsFunc(all[at:], func(r record) bool { return !r.empty() && r.err == nil && len(r.cells) <= width }) {
		return 0
	}
	return at
}

// isNumeric reports whether a cell is a number, a date or the like.
func isNumeric(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(cell, unicode.IsLetter)
}

// columns returns the header's names, and the place of each among a row's cells.
func (l layout) columns() (names []string, places []int, err error) {
	h := l.header
	if h.err != nil {
		return nil, nil, h.err
	}
	seen := map[string]int{}
	for place, cell := range h.cells {
		name := strings.TrimSpace(cell)
		switch {
		case name == "":
			continue
		case len(names) == 0 && isNumeric(name):
			return nil, nil, errorf(h.line, "there is no header, since the first row begins with a number; add a line that names the columns")
		case seen[name] != 0:
			return nil, nil, errorf(h.line, "columns %d and %d of the header have the same name; remove or rename one", seen[name], place+1)
		}
		names, places, seen[name] = append(names, name), append(places, place), place+1
	}
	return names, places, nil
}

// Column returns the index of a name among columns, or -1. Unless one is spelt
// exactly so, letter case, spaces, _ and - make no difference.
func Column(columns []string, name string) int {
	if i := slices.Index(columns, name); i >= 0 {
		return i
	}
	name = fold(name)
	return slices.IndexFunc(columns, func(column string) bool { return fold(column) == name })
}
