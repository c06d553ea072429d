package traffic

import "math/rand/v2"

// Messages returns n messages, which must then arrive as if they had been sent.
func (c *Circuit) Messages(n int) [][]byte {
	messages := make([][]byte, n)
	for i := range messages {
		messages[i] = c.plan.Form.fill(nil, stamp{number: c.ledger.issue(), patient: rand.N(patients)})
	}
	return messages
}

// Arrived checks off a message that came by another way than the circuit's receiver.
func (c *Circuit) Arrived(message []byte) { c.ledger.record(c.plan.Form.read(message)) }
