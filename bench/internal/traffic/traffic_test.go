package traffic

import (
	"bytes"
	"errors"
	"net"
	"testing"

	"github.com/sluice-engine/sluice/bench/internal/mllp"
)

// TestReceiverCatchesAFaultyRelay sends six messages, about two patients, through
// a relay that passes on what each case says.
func TestReceiverCatchesAFaultyRelay(t *testing.T) {
	const garbled = -1
	cases := []struct {
		name   string
		order  Order
		passed []int
		want   Violation
	}{
		{"faithful", AsSent, []int{0, 1, 2, 3, 4, 5}, Violation{}},
		{"loses", AnyOrder, []int{0, 1, 3, 5}, Violation{Lost: 2}},
		{"repeats", AnyOrder, []int{0, 1, 2, 3, 4, 5, 2}, Violation{Repeated: 1}},
		{"repeats one for another", AnyOrder, []int{0, 1, 2, 3, 4, 4}, Violation{Lost: 1, Repeated: 1}},
		{"garbles", AnyOrder, []int{garbled, 1, 2, 3, 4, 5}, Violation{Lost: 1, Damaged: 1}},
		{"swaps where it may", AnyOrder, []int{1, 0, 2, 3, 4, 5}, Violation{}},
		{"swaps within a patient", ByPatient, []int{1, 0, 2, 3, 4, 5}, Violation{OutOfOrder: 1}},
		{"swaps patients where it may", ByPatient, []int{0, 1, 3, 2, 4, 5}, Violation{}},
		{"swaps patients", AsSent, []int{0, 1, 3, 2, 4, 5}, Violation{OutOfOrder: 1}},
	}
	for name, plan := range map[string]Plan{"http": {Protocol: HTTP, Form: JSON}, "mllp": {Protocol: MLLP, Form: HL7}} {
		for _, tc := range cases {
			t.Run(name+"/"+tc.name, func(t *testing.T) {
				plan.Order = tc.order
				c, err := Open(plan)
				check(t, err)
				defer c.Close()
				sent := map[int][]byte{}
				for i := range 2 * visit {
					sent[i] = plan.Form.fill(nil, stamp{c.ledger.issue(), i / visit})
				}
				sent[garbled] = bytes.Replace(sent[0], []byte("walk"), []byte("talk"), 1)

				socket, err := net.Dial("tcp", c.Receiver())
				check(t, err)
				defer socket.Close()
				relay := &conn{ReadWriter: mllp.Buffer(socket), address: c.Receiver()}
				for _, i := range tc.passed {
					check(t, plan.Protocol.send(relay, sent[i]))
				}

				_, err = c.ledger.await(t.Context(), 0)
				var got Violation
				if errors.As(err, &got); got != tc.want || (err == nil) != (tc.want == Violation{}) {
					t.Errorf("got %v; want %v", err, tc.want)
				}
			})
		}
	}
}

func TestMessagesAreOneKiB(t *testing.T) {
	for _, form := range []Form{JSON, HL7} {
		if message := form.fill(nil, stamp{}); len(message) != 1024 {
			t.Errorf("%d bytes in %q", len(message), message)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
