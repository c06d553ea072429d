package console

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/setting"
	"github.com/sluice-engine/sluice/internal/simulate"
)

// A plot is a simulation on a logarithmic scale of time, since the waits of a
// policy run from milliseconds to hours. Places are percentages of its width.
type plot struct {
	Tracks []track
	Ticks  []tick
	Legend []string // the states of its marks
}

// A track is the events of one message, or of one other kind.
type track struct {
	Name  string
	End   string // where the line of a message's life ends
	Marks []mark
}

type mark struct{ X, State, Title string }

type tick struct{ X, Label string }

// The order of tracks: messages by their number, and then these.
const (
	laterMessages = iota + 7
	queueTrack
	channelTrack
	alertTrack
)

var tickTimes = []time.Duration{0, time.Second, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}

func drawPlot(events []simulate.Event) *plot {
	if len(events) == 0 {
		return nil
	}
	scale := func(d time.Duration) float64 { return math.Log1p(float64(d) / float64(200*time.Millisecond)) }
	at := func(e simulate.Event) time.Duration { return time.Duration(e.AtMS) * time.Millisecond }
	end := max(at(events[len(events)-1]), time.Second)
	// Rounding bounds the marks of a track: of like ones in one place, the first is drawn.
	place := func(d time.Duration) string { return fmt.Sprintf("%g%%", math.Round(200*scale(d)/scale(end))/2) }

	p, tracks := &plot{}, map[int]*track{}
	for _, d := range tickTimes {
		if d <= end {
			p.Ticks = append(p.Ticks, tick{place(d), setting.FormatDuration(d)})
		}
	}
	for _, e := range events {
		order, name, state := classify(e)
		if state == "" {
			continue
		}
		if tracks[order] == nil {
			tracks[order] = &track{Name: name}
		}
		t, x := tracks[order], place(at(e))
		if order <= laterMessages {
			t.End = x
		}
		if !slices.ContainsFunc(t.Marks, func(m mark) bool { return m.X == x && m.State == state }) {
			title := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", phrase.Span(at(e)), lookOf(cmp.Or(string(e.Kind), state)).Word, e.Error), ": ")
			t.Marks = append(t.Marks, mark{x, state, title})
		}
		if !slices.Contains(p.Legend, state) {
			p.Legend = append(p.Legend, state)
		}
	}
	for _, order := range slices.Sorted(maps.Keys(tracks)) {
		p.Tracks = append(p.Tracks, *tracks[order])
	}
	return p
}

// classify returns an event's track, and the state that marks it. An attempt
// that ends its delivery has none: the next event, in the same place, tells that.
func classify(e simulate.Event) (order int, track, state string) {
	state = string(e.Name)
	switch e.Name {
	case simulate.Alert:
		return alertTrack, "Alerts", state
	case simulate.QueueBlocked:
		return queueTrack, "Queue", state
	case simulate.ChannelHalted, simulate.ChannelRestarted:
		return channelTrack, "Channel", state
	case simulate.Attempt:
		state = map[message.Outcome]string{message.SendError: string(message.SendError), "": "no_answer"}[e.Outcome]
	}
	if e.Message >= laterMessages {
		return laterMessages, "Later ones", state
	}
	return e.Message, fmt.Sprint("Message ", e.Message), state
}
