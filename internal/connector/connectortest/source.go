package connectortest

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/sluice-engine/sluice/internal/connector"
)

// A SourceSuite checks a source against the contract.
type SourceSuite struct {
	// New returns a source, made with in.Env(), and a sender for it.
	New func(t *testing.T, in *Inlet) SourceRig
	// Polls declares that the source fetches its messages, and so has no
	// sender to tell of a failing store: Run returns the error instead.
	Polls bool
}

// A SourceRig is a source with the world around it.
type SourceRig struct {
	Source connector.Source
	// Send offers one HL7 message to the source at [Inlet.Address]. It returns
	// nil once the sender is free to forget it (a positive answer, a file
	// moved), and an error if the source turns it away or ctx ends.
	Send func(ctx context.Context, body []byte) error
	// Obstruct makes it impossible to listen or poll, until undo is called.
	// It is called before the source first runs.
	Obstruct func() (undo func())
}

// Run runs the suite.
func (s SourceSuite) Run(t *testing.T) {
	for _, test := range []struct {
		name string
		run  func(sourceTest)
	}{
		{"keeps bytes and order", sourceTest.keepsBytesAndOrder},
		{"acknowledges nothing that was not stored", sourceTest.failingStore},
		{"takes nothing while held", func(t sourceTest) { t.obeysGate(connector.Held) }},
		{"takes nothing while closed", func(t sourceTest) { t.obeysGate(connector.Closed) }},
		{"finishes its work before it stops", sourceTest.stopsCleanly},
		{"reports that it cannot start", sourceTest.obstructed},
	} {
		t.Run(test.name, func(t *testing.T) {
			in := NewInlet()
			test.run(sourceTest{T: t, SourceRig: s.New(t, in), in: in, polls: s.Polls})
		})
	}
}

type sourceTest struct {
	*testing.T
	SourceRig
	in    *Inlet
	polls bool
}

func (t sourceTest) start() *Run {
	var readies int
	t.in.view(func() { readies = t.in.readies })
	run := Start(t, t.Source, t.in)
	t.in.AwaitReady(t, readies+1)
	return run
}

// offer sends sample n once, in the background.
func (t sourceTest) offer(n int) <-chan error {
	return Go(func() error { return t.Send(t.Context(), Sample(n).Bytes) })
}

// insist sends sample n until it is taken, as a sender does after an outage.
func (t sourceTest) insist(n int) {
	for {
		changed := t.in.Changed()
		err := Await(t, "an answer", t.offer(n))
		if err == nil {
			return
		}
		Await(t, "the source to recover from: "+err.Error(), changed)
	}
}

func (t sourceTest) wantStored(samples ...int) {
	t.Helper()
	var want []string
	for _, n := range samples {
		want = append(want, string(Sample(n).Bytes))
	}
	if got := t.in.Bodies(); !slices.Equal(got, want) {
		t.Fatalf("stored %q, want %q", got, want)
	}
}

func (t sourceTest) keepsBytesAndOrder() {
	t.start()
	var sent []int
	for n := range 10 {
		Must(t, Await(t, "an answer", t.offer(n)))
		sent = append(sent, n)
		t.wantStored(sent...)
	}
	if notices := t.in.Notices(); len(notices) > 0 {
		t.Errorf("good messages gave notices: %v", notices)
	}
}

func (t sourceTest) failingStore() {
	run := t.start()
	release := t.in.Block()
	answer := t.offer(1)
	t.in.AwaitCalls(t, 1)
	errFull := errors.New("the disk is full")
	t.in.Fail(errFull)
	release()

	if !t.polls {
		if Await(t, "an answer", answer) == nil {
			t.Fatal("the message was acknowledged although the store failed")
		}
		t.in.Fail(nil)
		t.insist(1)
		t.wantStored(1)
		return
	}
	if err := run.Wait(); !errors.Is(err, errFull) {
		t.Fatalf("Run returned %v, want the store's error", err)
	}
	t.in.Fail(nil)
	t.start()
	Must(t, Await(t, "the message to be taken", answer))
	t.wantStored(1)
}

func (t sourceTest) obeysGate(gate connector.Gate) {
	run := t.start()
	t.in.SetGate(gate)
	answer := t.offer(1)
	t.in.AwaitGateSeen(t)
	t.in.SetGate(connector.Open)

	// The source may have turned the message away, or kept it waiting.
	if Await(t, "an answer", answer) != nil {
		t.wantStored()
		t.insist(1)
	}
	t.wantStored(1)
	run.Stop()
}

func (t sourceTest) stopsCleanly() {
	run := t.start()
	release := t.in.Block()
	answer := t.offer(1)
	t.in.AwaitCalls(t, 1)
	run.Cancel()
	release()
	run.Stop()
	t.wantStored(1)
	awaitNoGoroutines(t, run.label)

	t.start()
	Must(t, Await(t, "an answer", answer))
	Must(t, Await(t, "an answer", t.offer(2)))
	t.wantStored(1, 2)
}

func (t sourceTest) obstructed() {
	undo := t.Obstruct()
	run := Start(t, t.Source, t.in)
	if run.Wait() == nil {
		t.Fatal("Run returned nil, want an error")
	}
	if address := t.in.Address(); address != "" {
		t.Errorf("the source claimed to be ready at %s", address)
	}
	awaitNoGoroutines(t, run.label)

	undo()
	t.start()
	Must(t, Await(t, "an answer", t.offer(1)))
	t.wantStored(1)
}
