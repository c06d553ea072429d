package policy

import "time"

// DropsRemembered is for how long after the last of them a destination's [Drops] are told of.
const DropsRemembered = time.Hour

// Drops counts the deliveries that on_error: log has lately cancelled.
type Drops struct {
	Count   int       `json:"count"`
	Since   time.Time `json:"since" doc:"When the first was dropped."`
	Last    time.Time `json:"last"`
	Ongoing bool      `json:"ongoing" doc:"Nothing has been delivered since the last."`
}

// add counts one more, or begins anew if the earlier ones are no longer recent.
func (d *Drops) add(now time.Time) {
	if !d.IsRecent(now) {
		*d = Drops{Since: now}
	}
	d.Count, d.Last, d.Ongoing = d.Count+1, now, true
}

// AddEvent counts an event that a stream query has dropped. That is never ongoing, since it says nothing of the next event.
func (d *Drops) AddEvent(now time.Time) {
	d.add(now)
	d.Ongoing = false
}

// IsRecent reports whether a person should still be told of the drops.
func (d Drops) IsRecent(now time.Time) bool {
	return d.Ongoing || d.Count > 0 && now.Sub(d.Last) < DropsRemembered
}
