package message_test

import (
	"fmt"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
)

func TestAProblemsPlaceComesFirstAndStaysPrivate(t *testing.T) {
	p := message.Problemf("no number")
	for want, p := range map[string]message.Problem{
		"no number":                        p,
		"no number: line 3: x":             p.With("line 3: x"),
		"line 3: no number":                p.At("line 3"),
		"event 2, byte 7: no number: x":    p.With("x").At("byte 7").At("event 2"),
		"line 3: stream A: no number: n/a": message.ProblemOf(fmt.Errorf("stream A: %w", p.With("n/a").At("line 3"))),
	} {
		if got := p.Full(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := p.At("line 3").Error(); got != "no number" {
		t.Errorf("the error is %q", got)
	}
}
