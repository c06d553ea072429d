package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/ui/api"
)

func previewReload(ctx context.Context, c *cli.Command, engine *api.Client) error {
	preview, err := api.Rehearsals{Client: engine}.PreviewReload(ctx)
	if err != nil {
		return err
	}
	return show(c, preview, func(p *printer) {
		for _, change := range preview.Changes {
			text := change.Kind + " " + change.Name + " would be " + change.Change
			if len(change.Keys) > 0 {
				text += ": " + strings.Join(change.Keys, ", ")
			}
			if p.line("%s", text); change.Backlog != "" {
				p.line("  its deliveries (%s waiting, %s failed) %s", phrase.Number(change.Waiting), phrase.Number(change.Failed), change.Backlog)
			}
		}
		for _, w := range preview.Warnings {
			p.line("%s", w)
		}
		if len(preview.Changes) == 0 {
			p.line("A reload of %s would change nothing.", preview.File)
		} else {
			p.line("Nothing was changed. To apply %s, run: sluice reload", preview.File)
		}
	})
}
