package hl7

import "bytes"

// Get returns the value at p, decoded and unescaped, or "" if there is none.
// An occurrence or repetition that p does not state is the first.
//
// A value that has parts comes with the delimiters between them, so PID-5 gives
// DOE^JOHN. An escaped delimiter then looks like a real one; name the part to
// tell them apart.
func (m *Message) Get(p Path) string {
	s, missing := m.occurrence(p.Segment, p.Occurrence)
	if missing > 0 {
		return ""
	}
	return m.valueIn(s, p)
}

// GetAll is like Get, but covers every occurrence and repetition that p does
// not state. Empty values are included, so each segment gives at least one.
func (m *Message) GetAll(p Path) []string {
	var values []string
	n := 0
	for _, s := range m.segments() {
		if !s.is(p.Segment) {
			continue
		}
		if n++; p.Occurrence != 0 && p.Occurrence != n {
			continue
		}
		if p.Repetition != 0 || p.namesDelimiters() {
			values = append(values, m.valueIn(s.span, p))
			continue
		}
		field := m.field(s.span, p.Segment, p.Field)
		for rest := field; rest.start <= field.end; {
			repetition, _ := m.part(rest, m.delimiters.repetition, 1)
			value, _, _ := m.within(repetition, p)
			values = append(values, m.text(value))
			rest.start = repetition.end + 1
		}
	}
	return values
}

// occurrence returns the nth segment of a name, or else how many are missing.
func (m *Message) occurrence(name string, n int) (found span, missing int) {
	if name == "MSH" && n <= 1 {
		return m.header, 0
	}
	missing = max(n, 1)
	for _, s := range m.segments() {
		if s.is(name) {
			if missing--; missing == 0 {
				return s.span, 0
			}
		}
	}
	return span{}, missing
}

func (m *Message) valueIn(segment span, p Path) string {
	if !p.namesDelimiters() {
		value, _ := m.locate(segment, p)
		return m.text(value)
	}
	switch {
	case max(p.Repetition, p.Component, p.Subcomponent) > 1:
		return ""
	case p.Field == 1:
		return string(rune(m.delimiters.field))
	}
	return m.charset.decode(m.bytes(m.field(segment, "MSH", 2)))
}

func (m *Message) text(s span) string {
	return m.charset.decode(m.delimiters.unescape(m.bytes(s), m.view[s.start:s.end]))
}

// A gap counts the separators that a segment lacks to have a place for a value.
type gap struct{ fields, repetitions, components, subcomponents int }

// locate returns the value at p in a segment. For a value that is missing, it
// returns the empty span at which the gap would be filled.
func (m *Message) locate(segment span, p Path) (s span, g gap) {
	s, g.fields = m.part(segment, m.delimiters.field, fieldPosition(p.Segment, p.Field))
	s, g.repetitions = m.part(s, m.delimiters.repetition, max(p.Repetition, 1))
	s, g.components, g.subcomponents = m.within(s, p)
	return s, g
}

// within narrows a repetition to the component and subcomponent that p states.
func (m *Message) within(s span, p Path) (_ span, missingComponents, missingSubcomponents int) {
	if p.Component > 0 {
		s, missingComponents = m.part(s, m.delimiters.component, p.Component)
	}
	if p.Subcomponent > 0 {
		s, missingSubcomponents = m.part(s, m.delimiters.subcomponent, p.Subcomponent)
	}
	return s, missingComponents, missingSubcomponents
}

// field returns a field with all its repetitions.
func (m *Message) field(segment span, name string, n int) span {
	s, _ := m.part(segment, m.delimiters.field, fieldPosition(name, n))
	return s
}

// fieldPosition says which part of a segment its nth field is. The name is the
// first part, and in MSH the separator after it counts as a field.
func fieldPosition(name string, n int) int {
	if name == "MSH" {
		return n
	}
	return n + 1
}

// part returns the nth part of s. If there are fewer, it returns the empty span
// at the end of s, and how many separators are missing.
func (m *Message) part(s span, separator byte, n int) (_ span, missing int) {
	for ; separator != absent; n-- {
		i := bytes.IndexByte(m.view[s.start:s.end], separator)
		if i < 0 {
			break
		}
		if n <= 1 {
			return span{s.start, s.start + i}, 0
		}
		s.start += i + 1
	}
	if n <= 1 {
		return s, 0
	}
	return span{s.end, s.end}, n - 1
}
