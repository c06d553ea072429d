package mllp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/format/hl7"
	"github.com/sluice-engine/sluice/internal/message"
)

// mirthFiltered is the text of the AR with which Mirth Connect answers a message
// that its filter does not want. It gives no error code.
const mirthFiltered = "Message Rejected."

// Report gives the outcome that an acknowledgement has by default.
func Report(ack hl7.Ack, payload message.Payload) message.Report {
	r := message.Report{Outcome: message.Success, Reply: &message.Reply{Status: string(ack.Code), Payload: payload}}
	if ack.Code.Positive() {
		return r
	}
	r.Outcome = message.SendError
	if isRefusal(ack) {
		r.Outcome = message.Refusal
	}
	r.Problem = message.Problemf("the receiver answered %s", summary(ack)).With(detail(ack))
	return r
}

// isRefusal reports whether the same message would get a negative answer again. HL7
// uses AR and CE both for "not now" and for "never", so their reason must decide.
func isRefusal(ack hl7.Ack) bool {
	switch {
	case ack.Code != hl7.AR && ack.Code != hl7.CE:
		return true
	case len(ack.Conditions) > 0:
		return slices.ContainsFunc(ack.Conditions, hl7.Condition.AboutMessage)
	}
	return strings.HasPrefix(ack.Text, mirthFiltered)
}

// summary is the part of a negative acknowledgement that may be logged.
func summary(ack hl7.Ack) string {
	if len(ack.Conditions) == 0 {
		return string(ack.Code)
	}
	return fmt.Sprintf("%s with error code %d", ack.Code, ack.Conditions[0])
}

// detail is the rest of it. The receiver's own codes come first, since they tell causes apart.
func detail(ack hl7.Ack) string {
	var text strings.Builder
	for _, code := range ack.OwnCodes {
		text.WriteString("error code " + code + "; ")
	}
	if ack.Text == "" {
		return strings.TrimSuffix(text.String(), "; ")
	}
	return text.String() + ack.Text
}
