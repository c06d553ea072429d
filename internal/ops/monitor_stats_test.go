package ops

import (
	"testing"
	"time"
	_ "time/tzdata"
)

// It sets the zone of the process, so it is not parallel.
func TestDaysFollowTheLocalClock(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	for _, c := range []struct {
		zone, noon, start string
		hours             float64
	}{
		{"Asia/Kathmandu", "2026-03-01T12:00:00+05:45", "2026-03-01T00:00:00+05:45", 24},
		{"Europe/Berlin", "2026-03-29T12:00:00+02:00", "2026-03-29T00:00:00+01:00", 23},
		{"Europe/Berlin", "2026-10-25T12:00:00+01:00", "2026-10-25T00:00:00+02:00", 25},
		{"America/Santiago", "2024-09-08T12:00:00-03:00", "2024-09-08T01:00:00-03:00", 23}, // The clock skips midnight.
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		time.Local = zone
		noon, _ := time.Parse(time.RFC3339, c.noon)
		start := Day.Start(noon)
		day := Stats{By: Hour, Since: start, Until: Day.Next(start)}
		if got, hours := start.Format(time.RFC3339), day.Until.Sub(start).Hours(); got != c.start || hours != c.hours || len(day.Starts()) != int(hours) {
			t.Errorf("%s: the day begins at %s, and has %v hours in %d periods; want %s and %v", c.zone, got, hours, len(day.Starts()), c.start, c.hours)
		}
	}
}
