package hl7

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxGap is the most segments, or separators of one kind, that a Set may add.
const maxGap = 1000

var errTooFar = fmt.Errorf("it lies more than %d places past the last one in the message; check its numbers", maxGap)

// Set replaces the value at p, with all its parts, by text that it escapes and
// writes in the message's character set. An occurrence or repetition that p
// does not state is the first. On an error the message is unchanged.
//
// What is missing is created, unless the value is empty. A new segment follows
// the last of its name and that one's notes, or else ends the message.
//
// Setting MSH-18 relabels the bytes; [Message.Convert] is what changes them.
func (m *Message) Set(p Path, value string) error {
	if err := m.set(p, value); err != nil {
		return fmt.Errorf("set %s: %w", p, err)
	}
	if p.Segment == "MSH" && p.Field == charsetField && !m.stated {
		m.detectCharset()
	}
	return nil
}

func (m *Message) set(p Path, value string) error {
	switch {
	case !isName([]byte(p.Segment)) || p.Field < 1:
		return errors.New("the path names no field")
	case p.namesDelimiters():
		return errors.New("MSH-1 and MSH-2 define the delimiters, and cannot be changed")
	}
	encoded, err := m.charset.encode(string(m.delimiters.appendEscaped(nil, value)))
	if err != nil {
		return err
	}
	segment, missing := m.occurrence(p.Segment, p.Occurrence)
	if missing > 0 {
		return m.setInNewSegment(p, missing, encoded)
	}
	target, g := m.locate(segment, p)
	if g == (gap{}) {
		m.splice(target, encoded)
		return nil
	}
	if value == "" {
		return nil
	}
	padding, err := m.delimiters.fill(g)
	if err != nil {
		return err
	}
	if m.wouldMisread(span{segment.start, target.start}, g) {
		return errors.New("the value before it ends in broken text that a separator would run into; set that value first")
	}
	m.splice(target, append(padding, encoded...))
	return nil
}

// setInNewSegment adds count segments, with the value in the last.
func (m *Message) setInNewSegment(p Path, count int, encoded []byte) error {
	switch {
	case len(encoded) == 0:
		return nil
	case isStructural(p.Segment):
		return fmt.Errorf("a message cannot be given another %s segment", p.Segment)
	case count > maxGap:
		return errTooFar
	}
	padding, err := m.delimiters.fill(gap{p.Field, max(p.Repetition-1, 0), max(p.Component-1, 0), max(p.Subcomponent-1, 0)})
	if err != nil {
		return err
	}
	at := m.placeFor(p.Segment)
	m.splice(span{at, at}, slices.Concat([]byte(strings.Repeat(m.terminator()+p.Segment, count)), padding, encoded))
	m.reindex()
	return nil
}

// placeFor returns the end of the line after which a new segment belongs.
func (m *Message) placeFor(name string) (at int) {
	inGroup := false
	for _, s := range m.segments() {
		if inGroup = s.is(name) || inGroup && s.is("NTE"); inGroup {
			at = s.end
		}
	}
	if at == 0 {
		for line := range m.lines {
			at = line.end
		}
	}
	return at
}

// fill returns the separators that close a gap.
func (d delimiters) fill(g gap) ([]byte, error) {
	switch {
	case max(g.fields, g.repetitions, g.components, g.subcomponents) > maxGap:
		return nil, errTooFar
	case g.subcomponents > 0 && d.subcomponent == absent:
		return nil, errors.New("this message's MSH-2 defines no subcomponent separator")
	}
	return slices.Concat(
		slices.Repeat([]byte{d.field}, g.fields),
		slices.Repeat([]byte{d.repetition}, g.repetitions),
		slices.Repeat([]byte{d.component}, g.components),
		slices.Repeat([]byte{d.subcomponent}, g.subcomponents),
	), nil
}

// wouldMisread reports whether separators put after s would complete half a
// character, or make the last line of a wrapped text look like a segment.
func (m *Message) wouldMisread(s span, g gap) bool {
	if m.charset.doubleByte && isLeadByte(m.view[s.end-1]) {
		return true
	}
	lf := s.end - nameLength - 1
	return g.fields > 0 && lf > s.start && m.raw[lf] == '\n' && isName(m.raw[lf+1:s.end])
}

// splice replaces the bytes of s, which lies within one segment or at its end.
func (m *Message) splice(s span, with []byte) {
	if !m.owned {
		m.raw, m.owned = slices.Clone(m.raw), true
	}
	m.raw = slices.Replace(m.raw, s.start, s.end, with...)
	if m.charset.doubleByte {
		m.view = slices.Replace(m.view, s.start, s.end, maskTrailBytes(with)...)
	} else {
		m.view = m.raw
	}

	growth := len(with) - (s.end - s.start)
	for i := len(m.index) - 1; i >= 0 && m.index[i].end >= s.end; i-- {
		if m.index[i].end += growth; m.index[i].start > s.end {
			m.index[i].start += growth
		}
	}
	if s.end <= m.header.end {
		m.header.end = m.header.start + lineLength(m.raw[m.header.start:])
	}
}
