package ops

import (
	"context"
	"time"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/alert"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
)

// Readings are the state of the cluster for /metrics, lane by lane.
type Readings struct {
	Channels []Channel
	Queues   []Queue
	// Lanes has the lane of each destination in its configured queue, and every other lane that has
	// ever held a delivery.
	Lanes map[schedule.Lane]LaneReading
	Nodes int
	// Within are the channels that the reader may see.
	Within auth.Channels
}

// A LaneReading counts the unfinished deliveries of a lane.
type LaneReading struct {
	Backlog, Failed int
	Oldest          time.Time // When the oldest waiting delivery was accepted, or zero if none waits.
}

// Readings returns the state for /metrics.
func (m Monitor) Readings(ctx context.Context) (Readings, error) {
	if err := m.needWithin(auth.Viewer); err != nil {
		return Readings{}, err
	}
	oldest, err := m.store.Oldest(ctx)
	if err != nil {
		return Readings{}, err
	}
	snapshot := m.dispatcher.Snapshot()
	census := takeCensus(&snapshot, oldest)

	r := Readings{Lanes: map[schedule.Lane]LaneReading{}, Nodes: len(snapshot.Nodes), Within: m.actor.Channels}
	for _, c := range snapshot.Channels {
		if c.Name != alert.Channel {
			view := m.viewChannel(c, census)
			if err := m.addStreamState(ctx, &view); err != nil {
				return Readings{}, err
			}
			r.Channels = append(r.Channels, view)
		}
		for _, d := range c.Destinations {
			r.Lanes[schedule.Lane{Address: message.Address{Channel: c.Name, Destination: d.Name}, Queue: d.Queue}] = LaneReading{}
		}
	}
	for _, t := range snapshot.Tallies {
		r.Lanes[t.Lane] = LaneReading{t.Waiting, t.Failed, oldest[t.Lane]}
	}
	r.Queues = viewQueues(&snapshot, census)
	return r, nil
}
