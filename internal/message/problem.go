package message

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Problem says what went wrong in two parts, so that patients' data can be
// shown to an operator and still stay out of logs, metrics and alerts.
type Problem struct {
	// Cause is in Sluice's own words and is safe anywhere. It holds no secret
	// and no text from a payload, reply, script or filled-in template. Like
	// failures have the same Cause: it names no id, time or ephemeral port.
	Cause string `json:"cause"`
	// Detail is the private part: text from a payload, a reply or a script.
	// It holds no secret either. It may begin with a place: see [Problem.At].
	Detail string `json:"detail,omitempty"`
}

// Problemf returns a Problem with a formatted Cause.
func Problemf(format string, args ...any) Problem {
	return Problem{Cause: fmt.Sprintf(format, args...)}
}

// ProblemOf returns the Problem that err wraps, or else one whose Cause is
// err's text. An error with private text must therefore be a Problem.
func ProblemOf(err error) Problem {
	p, _ := errors.AsType[Problem](err)
	return Problem{Cause: err.Error(), Detail: p.Detail}
}

// With returns p with the given Detail.
func (p Problem) With(detail string) Problem {
	p.Detail = detail
	return p
}

// endOfPlace is ASCII's unit separator.
const endOfPlace = "\x1f"

// At returns p with a place, such as "line 3", around any that it has. The place
// is kept in the Detail, so that like faults have the same Cause wherever they are.
func (p Problem) At(place string) Problem {
	if strings.Contains(p.Detail, endOfPlace) {
		return p.With(place + ", " + p.Detail)
	}
	return p.With(place + endOfPlace + p.Detail)
}

// Error returns the Cause alone, which makes a Problem safe to log.
func (p Problem) Error() string { return p.Cause }

// Full returns the place, the Cause and the rest of the Detail, for someone who
// may see payloads.
func (p Problem) Full() string {
	parts := []string{p.Cause, p.Detail}
	if place, rest, placed := strings.Cut(p.Detail, endOfPlace); placed {
		parts = []string{place, p.Cause, strings.TrimSpace(rest)}
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// A Notice records something on a channel that belongs to no delivery and that
// an operator should see, such as one client's bad frame. It never counts
// towards a halt.
type Notice struct {
	Time    time.Time
	Peer    string // a network address, if there is one
	Problem Problem
}
