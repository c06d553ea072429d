package hl7

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-engine/sluice/internal/message"
)

// What editors and shells do to a file of messages, and how a [Scanner] meets it.

// The causes of the warnings about it.
const (
	warnJoined = "a header began in the middle of a line, as when files with no final line end are joined, so the text was split there; " +
		"if it was part of a value, have the sender escape it"
	warnStray = "a line that is no segment was kept in its message, where no path reads it; " +
		"a segment begins with its name in capitals, not indented, and notes or totals should be left out"
	warnUTF8 = "the file was saved as UTF-8, but a message's MSH-18 names another character set, so its letters beyond ASCII will be misread; " +
		"correct MSH-18, or save the file in that set"
)

// NewFileScanner is [NewScanner] for a file, whose byte-order mark says how it was
// saved. A message in UTF-16, which no receiver expects, is given in the character
// set that its MSH-18 names, or else in UTF-8.
func NewFileScanner(r io.Reader, maxSize int64) *Scanner {
	s := NewScanner(r, maxSize)
	start := s.peek(len(byteOrderMark))
	s.markedUTF8 = hasPrefix(start, byteOrderMark)
	if !IsUTF16(start) || s.err != nil {
		return s
	}
	s = NewScanner(transform.NewReader(s.in, unicode.BOMOverride(transform.Nop)), maxSize)
	s.utf16 = true
	return s
}

// IsUTF16 reports whether b begins with a byte-order mark of UTF-16.
func IsUTF16(b []byte) bool { return hasPrefix(b, "\xff\xfe", "\xfe\xff") }

// reconcile squares the record's MSH-18 with the encoding in which its file was saved.
func (s *Scanner) reconcile() {
	r := &s.record
	if r.Err != nil || !s.utf16 && !s.markedUTF8 || isASCII(trimIndent(r.Bytes)) || !utf8.Valid(r.Bytes) {
		return
	}
	m, err := Parse(r.Bytes, "")
	if err != nil || m.charset.encoding == nil {
		return
	}
	if s.markedUTF8 {
		s.warnOnce(warnUTF8, r.Line)
	} else if declared, err := m.charset.encode(string(r.Bytes[m.header.start:])); err != nil {
		r.Err = err
	} else {
		r.Bytes = declared
	}
}

// warnOnce gives a warning for the first line that calls for it. The rest of a
// file is likely to be the same.
func (s *Scanner) warnOnce(cause string, line int) {
	for _, w := range s.warnings {
		if w.Cause == cause {
			return
		}
	}
	s.warnings = append(s.warnings, message.Problem{Cause: cause}.At(fmt.Sprint("first on line ", line)))
}

const (
	encodingCharacters = `^~\&`
	// joinLength is the most that it takes to recognise a joined header.
	joinLength = len(byteOrderMark + "MSH|" + encodingCharacters)
)

// joinedHeader returns where in b, from an offset on, the first header begins, or
// else len(b). Only the usual delimiters count, which no valid value holds.
func joinedHeader(b []byte, from int) int {
	for at := from; at < len(b); at++ {
		n := bytes.Index(b[at:], []byte("|"+encodingCharacters))
		if n < 0 {
			break
		}
		at += n
		if start := at - nameLength; start >= from && hasPrefix(b[start:], "MSH", "FHS", "BHS") {
			return from + len(bytes.TrimSuffix(b[from:start], []byte(byteOrderMark)))
		}
	}
	return len(b)
}

// pastIndent returns the offset from which a header in a line is not the line's own.
func pastIndent(line []byte) int { return len(line) - len(trimIndent(line)) + 1 }

// looksLikeSegment reports whether a line begins with a segment's name.
func looksLikeSegment(line []byte, separator byte) bool {
	return isName(line) || len(line) > nameLength && line[nameLength] == separator && isName(line[:nameLength])
}

// Tidy reports whether a [Scanner] would give the message back as it is, with
// nothing to say. It costs much less than to scan.
func (m *Message) Tidy() bool {
	for line := range m.lines {
		if b := m.bytes(line); line != m.header && (!m.isSegment(b) || classify(b, m.delimiters.field, false) != bodyLine) {
			return false
		}
	}
	return !hasPrefix(m.raw, byteOrderMark) && bytes.IndexByte(m.raw, startBlock) < 0 && bytes.IndexByte(m.raw, endBlock) < 0 &&
		joinedHeader(m.raw, m.header.start+1) == len(m.raw)
}
