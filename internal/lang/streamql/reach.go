package streamql

import "slices"

// Next returns the streams that the events of s can enter next: those into which
// its queries insert, and its fault stream.
func (s *Stream) Next() []*Stream {
	next := slices.Clone(s.next)
	if s.fault != nil {
		next = append(next, s.fault)
	}
	return next
}
