package mllp

import (
	"fmt"
	"slices"

	"github.com/sluice-engine/sluice/internal/hl7"
	"github.com/sluice-engine/sluice/internal/message"
)

// Report gives the outcome that an acknowledgement has by default. HL7 uses AR and
// CE both for "not now" and for "never", and tells them apart by the error code.
func Report(ack hl7.Ack, payload message.Payload) message.Report {
	r := message.Report{Outcome: message.Success, Reply: &message.Reply{Status: string(ack.Code), Payload: payload}}
	if ack.Code.Positive() {
		return r
	}
	r.Outcome = message.Refusal
	if (ack.Code == hl7.AR || ack.Code == hl7.CE) && !slices.ContainsFunc(ack.Conditions, isUnsupported) {
		r.Outcome = message.SendError
	}
	r.Problem = message.Problemf("the receiver answered %s", summary(ack)).With(ack.Text)
	return r
}

func isUnsupported(c hl7.Condition) bool {
	return hl7.UnsupportedMessageType <= c && c <= hl7.UnsupportedVersion
}

// summary is the part of a negative acknowledgement that may be logged.
func summary(ack hl7.Ack) string {
	if len(ack.Conditions) == 0 {
		return string(ack.Code)
	}
	return fmt.Sprintf("%s with error code %d", ack.Code, ack.Conditions[0])
}
