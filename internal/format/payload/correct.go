package payload

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice-engine/sluice/internal/format/hl7"
	"github.com/sluice-engine/sluice/internal/format/spreadsheet"
	"github.com/sluice-engine/sluice/internal/message"
)

// Corrected returns old with the content of a file in which a person has corrected it. Changes that
// come only from how the editor saved the file are undone, since the receiver expects these things
// as they were: a byte-order mark with its encoding, the ends of HL7 segments, and the layout of a
// CSV row. It does not check the content's syntax.
func Corrected(old message.Payload, saved []byte) (message.Payload, error) {
	next := old
	next.Bytes = saved
	if old.Format == message.Binary {
		return next, nil
	}
	if old.Format == message.CSV && isPlainRow(old) {
		if row, ok := onlyRow(message.Payload{Format: message.CSV, Bytes: saved}); ok {
			next.Bytes = row.Payload.Bytes
			return next, row.Err
		}
	}
	if hasByteOrderMark(saved) && !hasByteOrderMark(old.Bytes) {
		var err error
		if next, err = inEncodingOf(old, saved); err != nil {
			return old, err
		}
	}
	if old.Format == message.HL7 {
		next.Bytes = withSegmentEndsOf(old.Bytes, next.Bytes)
		return next, checkSavedHL7(old, next)
	}
	if before, _ := decode(old); before.encoding == nil || before.lossy { // The old payload was not valid text either.
		return next, nil
	}
	after, err := decode(next)
	return next, cmp.Or(err, after.checkSaved(old.Format))
}

// checkSaved is [source.checkDecoded] for a file that a person has saved.
func (s source) checkSaved(format message.Format) error {
	if !s.lossy {
		return nil
	}
	return s.unreadable(format, strings.IndexRune(s.text, utf8.RuneError), "these bytes are not "+s.charset+"; save the file in that encoding")
}

// isPlainRow reports whether p is as [Split] writes a row, and not as a script has shaped it.
func isPlainRow(p message.Payload) bool {
	row, ok := onlyRow(p)
	return ok && row.Err == nil && p.ContentType == csvType && bytes.Equal(row.Payload.Bytes, p.Bytes)
}

// onlyRow returns the row of a CSV payload that has exactly one.
func onlyRow(p message.Payload) (Part, bool) {
	if rows := splitCSV(p, spreadsheet.Settings{}); rows.Len == 1 {
		return slices.Collect(rows.All)[0], true
	}
	return Part{}, false
}

func hasByteOrderMark(data []byte) bool {
	return bytes.HasPrefix(data, []byte(byteOrderMark)) || hl7.IsUTF16(data)
}

// inEncodingOf puts the text of a file that has a byte-order mark into old.
func inEncodingOf(old message.Payload, marked []byte) (message.Payload, error) {
	src, err := decode(message.Payload{Bytes: marked})
	if err = cmp.Or(err, src.checkSaved(old.Format)); err != nil {
		return old, err
	}
	if old.Format != message.HL7 {
		return rewrite(old, src.text)
	}
	old.Bytes, err = encodeHL7(old, src.text)
	return old, err
}

// withSegmentEndsOf ends next's lines with CR if old has no LF. If next still has a CR on its own,
// no editor has changed its line ends, and each LF is meant.
func withSegmentEndsOf(old, next []byte) []byte {
	cr, lf := []byte("\r"), []byte("\n")
	lines := bytes.ReplaceAll(next, []byte("\r\n"), lf)
	if bytes.Contains(old, lf) || bytes.Contains(lines, cr) {
		return next
	}
	return bytes.ReplaceAll(lines, lf, cr)
}
