package policy

import (
	"slices"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/rules/alert"
)

func TestAFullStatePushesBackAlertsAndPauses(t *testing.T) {
	t.Parallel()
	start := time.Unix(1_900_000_000, 0)
	c := NewChannel("s", BuiltIn(), start)
	d := c.AddDestination("@prepare", BuiltIn())
	for i, step := range []struct {
		at                 time.Duration
		bytes, limit       setting.Size
		pushesBack, pauses bool
		alerts             []alert.Kind
	}{
		{at: 0, bytes: setting.MB, limit: setting.MB},
		{at: time.Second, bytes: setting.MB + 1, limit: setting.MB, pushesBack: true, alerts: []alert.Kind{alert.StateFull}},
		{at: 2 * time.Second, bytes: setting.MB, limit: setting.MB, alerts: []alert.Kind{alert.Recovered}},
		// A state that hovers at its limit raises no further alert within a minute.
		{at: 3 * time.Second, bytes: 2 * setting.MB, limit: setting.MB, pushesBack: true},
		{at: 4 * time.Second, bytes: setting.MB, limit: setting.MB},
		{at: 5 * time.Second, bytes: 257 * setting.MB, limit: setting.MB, pushesBack: true},
		{at: 61 * time.Second, bytes: 258 * setting.MB, limit: setting.MB, pushesBack: true, pauses: true, alerts: []alert.Kind{alert.StateFull}},
		{at: 62 * time.Second, bytes: 258 * setting.MB, limit: setting.GB, alerts: []alert.Kind{alert.Recovered}},
	} {
		d.Load.MaxState = step.limit
		d.Measured(int64(step.bytes))
		raised, _ := c.Tick(start.Add(step.at))
		var kinds []alert.Kind
		for _, a := range raised {
			kinds = append(kinds, a.Kind)
		}
		if pauses := !d.Throttle().Open; c.PushesBack() != step.pushesBack || pauses != step.pauses || !slices.Equal(kinds, step.alerts) {
			t.Errorf("step %d: pushes back %t, pauses %t, and alerts %v; want %+v", i, c.PushesBack(), pauses, kinds, step)
		}
	}
}
