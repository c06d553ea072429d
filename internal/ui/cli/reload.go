package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/ui/api"
)

func reloadCommand() *cli.Command {
	return &cli.Command{
		Name: "reload", Category: groupControl, Usage: "Apply the configuration file again",
		Description: examples("A bad file changes nothing. A channel that has not changed keeps its connections.", "sluice reload --dry-run", "sluice reload"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "dry-run", Usage: "only say what would change, and what would become of the backlogs"}},
		Action: withEngine(0, 0, func(ctx context.Context, c *cli.Command, engine *api.Client) error {
			if c.Bool("dry-run") {
				return previewReload(ctx, c, engine)
			}
			r, err := engine.Reload(ctx)
			if err != nil {
				return err
			}
			return show(c, r, func(p *printer) {
				for _, w := range r.Warnings {
					p.line("%s", w)
				}
				p.line("Reloaded %s: %s.", r.File, phrase.Count(r.Channels, "channel"))
			})
		}),
	}
}
