package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/phrase"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Category: groupLook, Usage: "Show channels, destinations and queues",
		Description: examples("What needs a person comes last, with the command to run.", "sluice status", "sluice status --json"),
		Action: withEngine(0, 0, func(ctx context.Context, c *cli.Command, engine *api.Client) error {
			status, err := engine.Status(ctx)
			if err != nil {
				return err
			}
			return show(c, status, func(p *printer) { p.status(status) })
		}),
	}
}

func (p *printer) status(s ops.Status) {
	var destinations []ops.Destination
	p.row("CHANNEL", "STATE", "SOURCE", "FILTERED", "UNREADABLE")
	for _, c := range s.Channels {
		state := string(c.State)
		if c.PushingBack {
			state += ", pushing back"
		}
		sources := make([]string, len(c.Sources))
		for i, source := range c.Sources {
			sources[i] = cmp.Or(source.Address, source.Name)
		}
		p.row(c.Name, state, dash(strings.Join(sources, " ")), c.Filtered, c.Unreadable)
		destinations = append(destinations, c.Destinations...)
	}

	p.line("")
	p.row("DESTINATION", "BACKLOG", "OLDEST", "DELIVERED", "FAILED", "LAST ERROR")
	for _, d := range slices.Concat(destinations, s.Removed, s.Alerts) {
		last := "-"
		if d.LastError != "" {
			last = age(d.LastErrorAt) + " ago: " + brief(d.LastError)
		}
		p.row(d.Channel+"/"+d.Name, d.Backlog, age(d.Oldest), d.Delivered, d.Failed, last)
	}

	p.line("")
	p.queues(s.Queues)
	if len(s.Nodes) > 1 {
		p.line("")
		p.row("NODE", "VERSION", "UP", "CONFIGURATION", "RUNS")
		for _, n := range s.Nodes {
			config, runs := n.Config, dash(strings.Join(n.Runs, " "))
			if n.Differs {
				config += " (differs)"
			}
			if n.Leaving {
				runs += " (shutting down)"
			}
			p.row(n.Name, n.Version, age(n.Started), config, runs)
		}
	}
	for _, c := range s.Channels {
		if len(c.Notices) > 0 {
			p.line("")
			p.line("Notices on %s (the latest %d of %d):", c.Name, len(c.Notices), c.NoticeCount)
		}
		for _, n := range c.Notices {
			p.row("  "+clock(n.Time), dash(n.Peer), n.Error)
		}
	}
	if needs := attention(s); len(needs) > 0 {
		p.line("")
		p.line("Needs attention:")
		for _, need := range needs {
			p.line("  %s", need)
		}
	}
}

func attention(s ops.Status) (needs []string) {
	add := func(format string, args ...any) { needs = append(needs, fmt.Sprintf(format, args...)) }
	if s.Damage != "" {
		add("Not all can be read: %s", s.Damage)
	}
	if shortage := s.Disk.Shortage(); shortage != "" {
		add("Make room: %s", shortage)
	}
	failed := 0
	for _, c := range s.Channels {
		switch {
		case !c.Restart.IsZero():
			add("Channel %s is halted, and restarts in %s: %s", c.Name, phrase.Span(time.Until(c.Restart)), c.Reason)
		case c.State == message.Halted:
			add("Channel %s is halted: %s; run: sluice channel start %[1]s", c.Name, c.Reason)
		case c.State == message.Stopped:
			add("Channel %s is stopped; run: sluice channel start %[1]s", c.Name)
		}
		for _, source := range c.Sources {
			if source.Errors > 0 {
				add("Channel %s cannot receive: %s", c.Name, source.Error)
			}
		}
		failed += c.Unreadable
		for _, d := range c.Destinations {
			if failed += d.Failed; d.Errors > 0 && d.Backlog > 0 {
				add("%s/%s has had %s in a row, and %d waiting; nothing is lost", c.Name, d.Name, phrase.Count(d.Errors, "send error"), d.Backlog)
			}
		}
	}
	for _, q := range s.Queues {
		switch name := phrase.Argument(q.Name); {
		case q.State == message.Blocked:
			add("Queue %s is blocked by delivery %d; see sluice show %[2]d, and then run: sluice queue start %s", q.Name, q.BlockedBy, name)
		case q.State == message.Stopped:
			add("Queue %s is stopped; run: sluice queue start %s", q.Name, name)
		case q.BlockedLines > 0:
			add("Queue %s has %s; see: sluice errors --queue %s", q.Name, phrase.Count(q.BlockedLines, "blocked line"), name)
		}
	}
	for _, n := range s.Nodes {
		if n.Differs {
			add("Node %s has another configuration; give all nodes the same files, and run sluice reload on each", n.Name)
		}
	}
	for _, d := range s.Removed {
		add("%s", d.Rescue())
	}
	for _, route := range s.Alerts {
		if route.Errors > 0 || route.Failed > 0 {
			add("Alerts are not all getting out by %s; run: sluice alert test", route.Name)
		}
	}
	if failed > 0 {
		add("The error queue holds %s; see: sluice errors", phrase.Count(failed, "delivery"))
	}
	return needs
}
