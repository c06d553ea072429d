package connector_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
)

// The clock of a synctest bubble starts on a whole day.

func TestPaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errGone := errors.New("the folder is gone")
		polls := []struct {
			due, takes time.Duration
			pace       connector.Pace
			err        error
		}{
			{0, 3 * time.Second, connector.Steady, nil},
			{13 * time.Second, time.Second, connector.AtOnce, nil},
			{14 * time.Second, 0, connector.AtOnce, connector.ErrUnavailable},
			{24 * time.Second, 0, connector.Idle, nil},
			{30 * time.Second, 0, connector.Idle, nil},
			{40 * time.Second, 12 * time.Second, connector.Idle, nil},
			{60 * time.Second, 0, connector.Idle, errGone},
		}
		start := time.Now()
		err := connector.Poll(t.Context(), ct.NewInlet(), "here", 10*time.Second, func() (connector.Pace, error) {
			p := polls[0]
			if polls = polls[1:]; time.Since(start) != p.due {
				t.Errorf("the poll that was due at %s came at %s", p.due, time.Since(start))
			}
			time.Sleep(p.takes)
			return p.pace, p.err
		})
		if !errors.Is(err, errGone) {
			t.Errorf("Poll returned %v", err)
		}
	})
}

func TestPollsOnlyWhileTheGateIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 65*time.Second)
		defer cancel()
		in, start := ct.NewInlet(), time.Now()
		time.AfterFunc(15*time.Second, func() { in.SetGate(connector.Held) })
		time.AfterFunc(52*time.Second, func() { in.SetGate(connector.Open) })
		var seconds []float64
		ct.Must(t, connector.Poll(ctx, in, "here", 10*time.Second, func() (connector.Pace, error) {
			seconds = append(seconds, time.Since(start).Seconds())
			return connector.Idle, nil
		}))
		if want := []float64{0, 10, 52, 60}; !slices.Equal(seconds, want) || in.Address() != "here" {
			t.Errorf("polled %q at %v, want %v", in.Address(), seconds, want)
		}
	})
}
