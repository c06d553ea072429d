package ops

import "github.com/sluice-engine/sluice/internal/message"

// Resubmitted is what people are shown in place of cancelled, for a message that reached no
// destination and was then given to its channel again.
const Resubmitted = "resubmitted"

// Fate returns the word with which a person is shown the delivery's state.
func (d Delivery) Fate() string {
	if d.State == message.Cancelled && d.Destination == "" && d.Successor != 0 {
		return Resubmitted
	}
	return string(d.State)
}
