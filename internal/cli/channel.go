package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
)

func channelCommand() *cli.Command {
	verb := func(name, usage string) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: "NAME", Description: examples("", "sluice channel "+name+" admissions"),
			Action: withEngine(1, 1, func(ctx context.Context, c *cli.Command, engine *api.Client) error {
				channel, err := engine.Channel(ctx, c.Args().First(), name)
				if err != nil {
					return err
				}
				return show(c, channel, func(p *printer) { p.line("Channel %s is %s.", channel.Name, channel.State) })
			}),
		}
	}
	return &cli.Command{
		Name: "channel", Category: groupControl, Usage: "Stop or start a channel",
		Description: examples("A channel that is not running takes nothing and sends nothing.", "sluice channel stop admissions"),
		Commands: []*cli.Command{
			verb("stop", "Stop a channel until a person starts it"),
			verb("start", "Start a stopped or halted channel"),
		},
	}
}
