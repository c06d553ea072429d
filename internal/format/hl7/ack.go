package hl7

import (
	"errors"
	"regexp"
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

// Commit reports whether c is a commit code, which an application's code may follow.
func (c Code) Commit() bool { return c == CA || c == CE || c == CR }

// A Condition is an error code of HL7 table 0357.
type Condition int

// The conditions that Sluice itself reports.
const (
	UnsupportedMessageType Condition = 200
	InternalError          Condition = 207
)

// conditions is table 0357.
var conditions = map[Condition]struct {
	name         string
	aboutMessage bool
}{
	100:                    {"Segment sequence error", true},
	101:                    {"Required field missing", true},
	102:                    {"Data type error", true},
	103:                    {"Table value not found", true},
	104:                    {"Value too long", true},
	198:                    {"Non-conformant cardinality", true},
	199:                    {"Other HL7 error", true},
	UnsupportedMessageType: {"Unsupported message type", true},
	201:                    {"Unsupported event code", true},
	202:                    {"Unsupported processing id", true},
	203:                    {"Unsupported version id", true},
	204:                    {"Unknown key identifier", true},
	205:                    {"Duplicate key identifier", true},
	206:                    {"Application record locked", false},
	InternalError:          {"Application internal error", false},
}

// AboutMessage reports whether the fault lies in the message and not in the state
// of its receiver, so that the same message would meet it again.
func (c Condition) AboutMessage() bool { return conditions[c].aboutMessage }

// An Ack is what an acknowledgement says.
type Ack struct {
	Code       Code
	ControlID  string      // MSA-2: the MSH-10 of the message that it answers
	Conditions []Condition // one for each error, and none for a warning
	Text       string      // the reason, for people

	// The fields below are used only in writing an acknowledgement, and stay empty when one is read.
	OwnID    string // the acknowledgement's own MSH-10; a random one if this is empty
	Sequence string // MSA-4, for a sender that numbers its messages
	// Final makes MSH-15 and MSH-16 say that the acknowledgement wants no answer itself.
	Final bool
	// OwnCodes are the error codes that are not from HL7's table. They are as private as Text.
	OwnCodes []string
}

// ControlID returns MSH-10.
func (m *Message) ControlID() string { return m.Get(Path{Segment: "MSH", Field: 10}) }

// IsAck reports whether MSH-9 calls the message a general acknowledgement.
func (m *Message) IsAck() bool { return m.Get(Path{Segment: "MSH", Field: 9, Component: 1}) == "ACK" }

// anonymous stands in for a message whose header could not be read.
var anonymous, _ = Parse([]byte(`MSH|^~\&|||||||||P|2.5.1`), "")

// AppendAck appends, in wire form, the acknowledgement of a message: in its
// delimiters and character set, addressed to its sender. The message is nil if
// it could not be read. An empty ack.ControlID stands for the message's own.
func AppendAck(dst []byte, to *Message, ack Ack, now time.Time) []byte {
	if to == nil {
		to = anonymous
	}
	w := ackWriter{dst, to, strings.TrimSpace(to.Get(Path{Segment: "MSH", Field: 12, Component: 1}))}
	w.header(ack, now)

	w.begin("MSA")
	w.field(string(ack.Code))
	if ack.ControlID == "" {
		w.copy(10)
	} else {
		w.field(ack.ControlID)
	}
	if ack.Text != "" || ack.Sequence != "" {
		w.field(ack.Text)
	}
	if ack.Sequence != "" {
		w.field(ack.Sequence)
	}
	for _, c := range ack.Conditions {
		w.condition(c, ack.Text)
	}
	return append(w.b, '\r')
}

type ackWriter struct {
	b       []byte
	to      *Message
	version string // the HL7 version of the message that is answered
}

func (w *ackWriter) header(ack Ack, now time.Time) {
	all := w.to.delimiters.all()
	w.b = append(append(w.b, "MSH"...), all[:indexOrLen(all[:], absent)]...)
	w.copy(5, 6, 3, 4)
	w.field(now.Format(timeLayout))
	w.skip(1)
	w.messageType()
	if ack.OwnID == "" {
		ack.OwnID = NewControlID()
	}
	w.field(ack.OwnID)
	w.copy(11, 12)

	end := len(w.b)
	w.skip(2)
	if ack.Final {
		w.field(string(Never))
		w.field(string(Never))
	} else {
		w.skip(2)
	}
	w.skip(1)
	w.copy(charsetPath.Field)
	w.skip(1)
	if w.to.charset.switches() {
		w.copy(schemePath.Field)
	}
	for len(w.b) > end && w.b[len(w.b)-1] == w.to.delimiters.field {
		w.b = w.b[:len(w.b)-1]
	}
}

// messageType writes MSH-9, which gained the event in version 2.2, and the
// structure in version 2.3.1.
func (w *ackWriter) messageType() {
	event := w.to.Get(Path{Segment: "MSH", Field: 9, Component: 2})
	switch {
	case w.before("2.2"), w.before("2.3.1") && event == "":
		w.field("ACK")
	case w.before("2.3.1"):
		w.field("ACK", event)
	default:
		w.field("ACK", event, "ACK")
	}
}

// before reports whether the message states a version, and an earlier one than this.
func (w *ackWriter) before(version string) bool { return w.version != "" && w.version < version }

func (w *ackWriter) condition(c Condition, text string) {
	d := w.to.delimiters
	coded := []string{strconv.Itoa(int(c)), conditions[c].name, "HL70357"}
	w.begin("ERR")
	w.skip(1)
	// Before version 2.5, ERR has only its first field.
	if w.before("2.5") && d.subcomponent != absent {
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
		letters := slices.DeleteFunc([]rune(string(w.b[start:])), w.to.charset.lacks)
		encoded, _ := w.to.charset.tryEncode(string(letters))
		w.b = append(w.b[:start], encoded...)
	}
}

// These paths say where the versions of HL7 put error codes and their explanations.
var (
	conditionPaths = []Path{
		{Segment: "ERR", Field: 3, Component: 1},
		{Segment: "ERR", Field: 1, Component: 4, Subcomponent: 1},
		{Segment: "ERR", Field: 1, Component: 1}, // in version 2.1, the field is only a code
		{Segment: "MSA", Field: 6, Component: 1},
	}
	ownCodePaths = []Path{{Segment: "ERR", Field: 5, Component: 1}}
	severityPath = Path{Segment: "ERR", Field: 4}
	reasonPaths  = []Path{
		{Segment: "MSA", Field: 3},
		{Segment: "ERR", Field: 8},
		{Segment: "ERR", Field: 7},
		{Segment: "ERR", Field: 3, Component: 2},
		{Segment: "ERR", Field: 1, Component: 4, Subcomponent: 2},
	}
)

// ownCode matches a receiver's own code, such as E101, in the place of a condition.
var ownCode = regexp.MustCompile(`^[A-Za-z_-]{0,12}[1-9]\d{0,4}[A-Za-z]?$|^[A-Za-z_-]{1,12}\d{1,5}$`)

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
	for _, stated := range m.distinct(conditionPaths, m.isWarning) {
		// Anything longer is no code of the table, and might identify a patient.
		if n, err := strconv.Atoi(stated); err == nil && 0 < n && n < 1000 {
			ack.Conditions = append(ack.Conditions, Condition(n))
		} else if ownCode.MatchString(stated) {
			ack.OwnCodes = append(ack.OwnCodes, stated)
		}
	}
	ack.OwnCodes = append(ack.OwnCodes, m.distinct(ownCodePaths, m.isWarning)...)
	ack.Text = strings.Join(m.distinct(reasonPaths, func(segment) bool { return false }), "; ")
	return ack, nil
}

// isWarning reports whether a segment is an ERR that only warns or informs.
func (m *Message) isWarning(s segment) bool {
	severity := m.valueIn(s.span, severityPath)
	return s.is(severityPath.Segment) && (severity == "W" || severity == "I")
}

// distinct returns the first few different values at the paths, outside the segments to skip.
func (m *Message) distinct(paths []Path, skip func(segment) bool) []string {
	var values []string
	for _, p := range paths {
		for _, s := range m.segments() {
			if !s.is(p.Segment) || skip(s) {
				continue
			}
			for _, v := range m.appendValues(nil, s.span, p) {
				if v = strings.TrimSpace(v); v != "" && len(values) < maxFindings && !slices.Contains(values, v) {
					values = append(values, v)
				}
			}
		}
	}
	return values
}
