package hl7

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
)

// A Code is the verdict of an acknowledgement, MSA-1.
type Code string

// The codes: accept, error and reject, from the application (A) or from the
// part of an enhanced-mode receiver that commits a message to storage (C).
const (
	AA Code = "AA"
	AE Code = "AE"
	AR Code = "AR"
	CA Code = "CA"
	CE Code = "CE"
	CR Code = "CR"
)

// Positive reports whether c accepts a message.
func (c Code) Positive() bool { return c == AA || c == CA }

// Commit reports whether c is a commit code, which the application's may follow.
func (c Code) Commit() bool { return c == CA || c == CE || c == CR }

// A Condition is an error code of HL7 table 0357.
type Condition int

// The conditions that reject a message unread.
const (
	UnsupportedMessageType  Condition = 200
	UnsupportedEvent        Condition = 201
	UnsupportedProcessingID Condition = 202
	UnsupportedVersion      Condition = 203
	InternalError           Condition = 207
)

var conditionNames = map[Condition]string{
	UnsupportedMessageType:  "Unsupported message type",
	UnsupportedEvent:        "Unsupported event code",
	UnsupportedProcessingID: "Unsupported processing id",
	UnsupportedVersion:      "Unsupported version id",
	InternalError:           "Application internal error",
}

// An Ack is what an acknowledgement says.
type Ack struct {
	Code       Code
	ControlID  string      // MSA-2: the MSH-10 of the message that it answers
	Conditions []Condition // one for each ERR segment
	Text       string      // the reason, for people
}

// ControlID returns MSH-10.
func (m *Message) ControlID() string { return m.Get(Path{Segment: "MSH", Field: 10}) }

// anonymous stands in for a message whose header could not be read.
var anonymous, _ = Parse([]byte(`MSH|^~\&|||||||||P|2.5.1`), "")

// AppendAck appends, in wire form, the acknowledgement of a message: in its
// delimiters and character set, addressed to its sender, with a new random
// MSH-10. The message is nil if it could not be read. An empty ack.ControlID
// stands for the message's own.
func AppendAck(dst []byte, to *Message, ack Ack, now time.Time) []byte {
	if to == nil {
		to = anonymous
	}
	w := ackWriter{dst, to}
	w.header(now)

	w.begin("MSA")
	w.field(string(ack.Code))
	if ack.ControlID == "" {
		w.copy(10)
	} else {
		w.field(ack.ControlID)
	}
	if ack.Text != "" {
		w.field(ack.Text)
	}
	for _, c := range ack.Conditions {
		w.condition(c, ack.Text)
	}
	return append(w.b, '\r')
}

type ackWriter struct {
	b  []byte
	to *Message
}

func (w *ackWriter) header(now time.Time) {
	w.b = append(w.b, "MSH"...)
	w.copy(2, 5, 6, 3, 4)
	w.field(now.Format(timeLayout))
	w.skip(1)
	w.field("ACK", w.to.Get(Path{Segment: "MSH", Field: 9, Component: 2}), "ACK")
	w.field(newControlID())
	w.copy(11, 12)
	if w.to.Get(charsetPath) != "" {
		w.skip(charsetField - 13)
		w.copy(charsetField)
	}
}

func (w *ackWriter) condition(c Condition, text string) {
	d := w.to.delimiters
	coded := []string{strconv.Itoa(int(c)), conditionNames[c], "HL70357"}
	w.begin("ERR")
	w.skip(1)
	// Before version 2.5, ERR has only its first field.
	if version := w.to.Get(Path{Segment: "MSH", Field: 12, Component: 1}); version < "2.5" && d.subcomponent != absent {
		w.b = append(w.b, d.component, d.component, d.component)
		w.join(d.subcomponent, coded)
	}
	w.skip(1)
	w.field(coded...)
	w.field("E")
	if text != "" {
		w.skip(3)
		w.field(text)
	}
}

func (w *ackWriter) begin(segment string) { w.b = append(append(w.b, '\r'), segment...) }

// skip writes n empty fields.
func (w *ackWriter) skip(n int) {
	for range n {
		w.b = append(w.b, w.to.delimiters.field)
	}
}

// copy writes fields of the message's MSH, byte for byte.
func (w *ackWriter) copy(fields ...int) {
	for _, n := range fields {
		w.skip(1)
		w.b = append(w.b, w.to.bytes(w.to.field(w.to.header, "MSH", n))...)
	}
}

func (w *ackWriter) field(components ...string) {
	w.skip(1)
	w.join(w.to.delimiters.component, components)
}

func (w *ackWriter) join(separator byte, parts []string) {
	for i, part := range parts {
		if i > 0 {
			w.b = append(w.b, separator)
		}
		start := len(w.b)
		if w.b = w.to.delimiters.appendEscaped(w.b, part); isASCII(w.b[start:]) {
			continue
		}
		// An answer with a letter missing is better than none.
		escaped := string(w.b[start:])
		w.b = w.b[:start]
		for _, r := range escaped {
			if encoded, ok := w.to.charset.tryEncode(string(r)); ok {
				w.b = append(w.b, encoded...)
			}
		}
	}
}

// Where the versions of HL7 put error codes and their explanations.
var (
	conditionPaths = []Path{
		{Segment: "ERR", Field: 3, Component: 1},
		{Segment: "ERR", Field: 1, Component: 4, Subcomponent: 1},
		{Segment: "MSA", Field: 6, Component: 1},
	}
	reasonPaths = []Path{
		{Segment: "MSA", Field: 3},
		{Segment: "ERR", Field: 8},
		{Segment: "ERR", Field: 7},
		{Segment: "ERR", Field: 3, Component: 2},
		{Segment: "ERR", Field: 1, Component: 4, Subcomponent: 2},
	}
)

// maxFindings bounds the conditions, and the reasons, that are read from an Ack.
const maxFindings = 32

// Ack reads the message as an acknowledgement, whatever its MSH-9 says. Only a
// negative one is searched for Conditions and Text, each of which is kept once.
func (m *Message) Ack() (Ack, error) {
	msa, missing := m.occurrence("MSA", 1)
	if missing > 0 {
		return Ack{}, errors.New("it has no MSA segment")
	}
	code := m.valueIn(msa, Path{Segment: "MSA", Field: 1})
	ack := Ack{
		Code:      Code(strings.ToUpper(strings.TrimSpace(code))),
		ControlID: m.valueIn(msa, Path{Segment: "MSA", Field: 2}),
	}
	switch ack.Code {
	case AA, CA:
		return ack, nil
	case AE, AR, CE, CR:
	default:
		return Ack{}, message.Problemf("its MSA-1 is none of AA, AE, AR, CA, CE and CR").With(code)
	}
	for _, digits := range m.distinct(conditionPaths) {
		// Anything longer is no code of the table, and might identify a patient.
		if n, err := strconv.Atoi(digits); err == nil && 0 < n && n < 1000 {
			ack.Conditions = append(ack.Conditions, Condition(n))
		}
	}
	ack.Text = strings.Join(m.distinct(reasonPaths), "; ")
	return ack, nil
}

// distinct returns the first few different values at the paths.
func (m *Message) distinct(paths []Path) []string {
	var values []string
	for _, p := range paths {
		for _, v := range m.GetAll(p) {
			if v = strings.TrimSpace(v); v != "" && len(values) < maxFindings && !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
	}
	return values
}
