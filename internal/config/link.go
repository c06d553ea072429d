package config

import (
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/config/decode"
	"github.com/sluice-engine/sluice/internal/policy"
)

// A link is a way for messages to pass from one channel to another.
type link struct {
	from  *destination
	entry *decode.Entry // channel or error_channel
}

// links returns the links that leave the channel.
func (c *channel) links() []link {
	var links []link
	for _, d := range c.destinations {
		if d.Type == TypeChannel {
			links = append(links, link{d, d.entry.Get(TypeChannel)})
		}
		if d.Rules.OnError == policy.Stream && d.Rules.ErrorChannel != "" && d.levels.sound("on_error", "error_channel") {
			links = append(links, link{d, d.levels.entry("error_channel")})
		}
	}
	return links
}

// checkLinks refuses links to channels that are not there, and loops.
func (b *builder) checkLinks() {
	table := b.root.Get("channels")
	enabled, links := map[string]*channel{}, map[*channel][]link{}
	for _, c := range b.channels {
		enabled[c.Name], links[c] = c, c.links()
	}
	for _, c := range b.channels {
		for _, l := range links[c] {
			switch to := enabled[l.entry.Text()]; {
			case !refer(l.entry, "channel", table):
			case to == nil:
				l.entry.RefuseValue("channel %s is disabled, so it cannot be handed messages; enable it, or name another", l.entry.Text())
			default:
				l.checkInput(to)
			}
		}
		// A misspelt error_channel is refused even while nothing uses it.
		for _, d := range c.destinations {
			for _, l := range d.levels {
				if l.ErrorChannel != "" {
					refer(l.entry.Get("error_channel"), "channel", table)
				}
			}
		}
	}

	var path []string
	visited := map[*channel]bool{}
	var visit func(*channel)
	visit = func(c *channel) {
		if c == nil || visited[c] {
			return
		}
		visited[c] = true
		path = append(path, c.Name)
		for _, l := range links[c] {
			if start := slices.Index(path, l.entry.Text()); start >= 0 {
				l.refuseLoop(path[start:])
			} else {
				visit(enabled[l.entry.Text()])
			}
		}
		path = path[:len(path)-1]
	}
	for _, c := range b.channels {
		visit(c)
	}
}

// refuseLoop reports that the link leads back to the first of channels.
func (l link) refuseLoop(channels []string) {
	loop := strings.Join(channels, " -> ") + " -> " + channels[0]
	switch {
	case l.entry.Key() == TypeChannel:
		l.entry.RefuseValue("messages would go round for ever: %s; remove one of these hand-overs", loop)
	case l.from.Rules.Origins["error_channel"].Level == policy.LevelDefaults:
		l.entry.RefuseValue("channel %s inherits this error_channel too, so failures would go round for ever: %s; "+
			"give channel %[1]s errors: {on_error: retry}", l.from.channel.Name, loop)
	default:
		l.entry.RefuseValue("failures would go round for ever: %s; name another channel, or change on_error", loop)
	}
}
