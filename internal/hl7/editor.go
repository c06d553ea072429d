package hl7

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// An Editor changes a copy of a message. It holds each line apart, so an edit
// costs only as much as the line that it touches. It is not safe for concurrent use.
type Editor struct {
	original *Message
	header   *Line
	last     *Line
	byName   map[string][]*Line // in order
	thinned  map[string]bool    // the names whose lists still hold removed lines
}

// A Line is one line of an [Editor]'s message. It stays the same line whatever
// is added or removed around it.
type Line struct {
	encoded
	editor     *Editor
	name       string // empty for wrapped text, which is no segment
	end        []byte // its line end, and the blank lines after it
	prev, next *Line
	removed    bool
}

// Edit returns an editor that starts from m, and never changes it.
func (m *Message) Edit() *Editor {
	e := &Editor{original: m, byName: map[string][]*Line{}, thinned: map[string]bool{}}
	lines := slices.Collect(m.lines)
	for i, s := range lines {
		next := len(m.raw)
		if i+1 < len(lines) {
			next = lines[i+1].start
		}
		l := &Line{encoded: m.encoded, end: m.raw[s.end:next]}
		l.raw, l.view = m.bytes(s), m.view[s.start:s.end]
		e.link(l, e.last)
	}
	return e
}

// Set is [Editor.Set] for a lone change. It takes time in proportion to the message.
func (m *Message) Set(p Path, value string) error {
	return m.edit(func(e *Editor) error { return e.Set(p, value) })
}

func (m *Message) edit(change func(*Editor) error) error {
	e := m.Edit()
	if err := change(e); err != nil {
		return err
	}
	raw := e.Bytes()
	*m = Message{stated: m.stated}
	err := m.readHeader(raw)
	m.use(e.header.charset)
	return err
}

// link puts l after prev, which is nil for the header. No line of its name may follow.
func (e *Editor) link(l, prev *Line) {
	l.editor, l.prev = e, prev
	if prev == nil {
		e.header = l
	} else {
		l.next, prev.next = prev.next, l
	}
	if l.next == nil {
		e.last = l
	} else {
		l.next.prev = l
	}
	if l.isSegment(l.raw) {
		l.name = string(l.raw[:nameLength])
		e.byName[l.name] = append(e.byName[l.name], l)
	}
}

// newLine returns a line that is not yet in the message.
func (e *Editor) newLine(raw []byte) *Line {
	l := &Line{encoded: encoded{raw: raw, delimiters: e.header.delimiters}}
	l.use(e.header.charset)
	return l
}

// insert adds a new line after prev, and takes over its end.
func (e *Editor) insert(l, prev *Line) {
	l.end, prev.end = prev.end, []byte(e.original.terminator())
	e.link(l, prev)
}

// Bytes returns the message with the edits so far.
func (e *Editor) Bytes() []byte {
	b := append(make([]byte, 0, len(e.original.raw)), e.original.raw[:e.original.header.start]...)
	for l := e.header; l != nil; l = l.next {
		b = append(append(b, l.raw...), l.end...)
	}
	return b
}

// Text is [Message.Text] with the edits so far.
func (e *Editor) Text() string {
	return e.header.charset.decode(e.Bytes()[e.original.header.start:])
}

func (e *Editor) named(name string) []*Line {
	if e.thinned[name] {
		e.byName[name] = slices.DeleteFunc(e.byName[name], func(l *Line) bool { return l.removed })
		delete(e.thinned, name)
	}
	return e.byName[name]
}

// line returns the segment that p names, or nil.
func (e *Editor) line(p Path) *Line {
	if lines, i := e.named(p.Segment), max(p.Occurrence, 1)-1; i < len(lines) {
		return lines[i]
	}
	return nil
}

// Get is [Message.Get] with the edits so far.
func (e *Editor) Get(p Path) string {
	if l := e.line(p); l != nil {
		return l.Get(p)
	}
	return ""
}

// GetRaw is [Line.GetRaw] in the segment that p names.
func (e *Editor) GetRaw(p Path) string {
	if l := e.line(p); l != nil {
		return l.GetRaw(p)
	}
	return ""
}

// GetAll is [Message.GetAll] with the edits so far.
func (e *Editor) GetAll(p Path) []string {
	lines := e.named(p.Segment)
	if p.Occurrence != 0 {
		lines = lines[min(p.Occurrence-1, len(lines)):min(p.Occurrence, len(lines))]
	}
	var values []string
	for _, l := range lines {
		values = l.appendValues(values, l.whole(), p)
	}
	return values
}

var segmentPattern = regexp.MustCompile(`^(?:[A-Z?][A-Z0-9?]{2}|(?:[A-Z?][A-Z0-9?]?)?\*|[A-Z]\*[A-Z0-9])$`)

// Segments returns the segments that a pattern selects, in order. That is a
// name, in which * and ? may stand for others of its characters; or else a name
// with an occurrence, as in OBX[2].
func (e *Editor) Segments(pattern string) ([]*Line, error) {
	if p, err := ParsePath(pattern + "-1"); err == nil {
		if p.Occurrence == 0 {
			return slices.Clone(e.named(p.Segment)), nil
		}
		if l := e.line(p); l != nil {
			return []*Line{l}, nil
		}
		return nil, nil
	}
	if !segmentPattern.MatchString(pattern) {
		return nil, fmt.Errorf("%q names no segments; write a name such as OBX or OBX[2], or a pattern such as Z*", pattern)
	}
	var lines []*Line
	for l := e.header; l != nil; l = l.next {
		if matches, _ := filepath.Match(pattern, l.name); matches && l.name != "" { // the pattern has been checked
			lines = append(lines, l)
		}
	}
	return lines, nil
}

// Append ends the message with the segments in text, which has one on each
// line, written with the message's delimiters. It returns the last of them. On
// an error the message is unchanged.
func (e *Editor) Append(text string) (*Line, error) {
	var lines []*Line
	for text := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		raw, err := e.header.charset.encode(text)
		switch {
		case err != nil:
			return nil, err
		case !e.header.isSegment(raw):
			return nil, fmt.Errorf("a segment is a name such as NTE, alone or followed by %c and its fields", e.header.delimiters.field)
		case isStructural(text[:nameLength]):
			return nil, errAnother(text[:nameLength])
		case strings.ContainsFunc(text, isControl):
			return nil, errControl
		}
		lines = append(lines, e.newLine(raw))
	}
	if len(lines) == 0 {
		return nil, errors.New("there is no segment to append")
	}
	for _, l := range lines {
		e.insert(l, e.last)
	}
	return e.last, nil
}

func errAnother(name string) error {
	return fmt.Errorf("a message cannot be given another %s segment", name)
}

func (l *Line) whole() span { return span{0, len(l.raw)} }

// Name returns the segment's name.
func (l *Line) Name() string { return l.name }

// Text returns the segment decoded, but otherwise as it is written.
func (l *Line) Text() string { return l.charset.decode(l.raw) }

// Get is [Message.Get] within this segment, whichever occurrence p states.
func (l *Line) Get(p Path) string { return l.valueIn(l.whole(), p) }

// GetAll is [Message.GetAll] within this segment.
func (l *Line) GetAll(p Path) []string { return l.appendValues(nil, l.whole(), p) }

// GetRaw returns the value at p as it is written, with its delimiters and
// escapes. A path that states only a field gives all its repetitions.
func (l *Line) GetRaw(p Path) string {
	if p.namesDelimiters() {
		return l.Get(p)
	}
	s, _ := l.locateRaw(p)
	return l.charset.decode(l.bytes(s))
}

func (l *Line) locateRaw(p Path) (s span, g gap) {
	if p.Repetition != 0 || p.Component != 0 {
		return l.locate(l.whole(), p)
	}
	s, g.fields = l.part(l.whole(), l.delimiters.field, fieldPosition(p.Segment, p.Field))
	return s, g
}

// Remove takes the segment out of its message, unless it is out already. It can
// still be read.
func (l *Line) Remove() error {
	e := l.editor
	switch {
	case l == e.header:
		return errors.New("MSH cannot be removed")
	case l.removed:
		return nil
	case l == e.last:
		e.last = l.prev
	default:
		l.next.prev = l.prev
	}
	l.prev.next, l.removed, e.thinned[l.name] = l.next, true, true
	return nil
}
