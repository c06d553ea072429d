package cli

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/ops"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Category: groupAccess, Usage: "List who changed what and who looked at messages, newest first",
		Description: examples("An entry is stored before the thing is done, which may then have failed.", "sluice audit", "sluice audit --limit 0 --json > audit.jsonl"),
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "limit", Value: 100, Usage: "list at most `N`; 0 for all", Validator: atLeast(0)},
			&cli.Int64Flag{Name: "before", Usage: "begin before this `ID`", HideDefault: true},
		},
		Action: withEngine(0, 0, listAudit),
	}
}

func listAudit(ctx context.Context, c *cli.Command, engine *api.Client) error {
	before, left := c.Int64("before"), cmp.Or(c.Int("limit"), many)
	for first := true; ; first = false {
		page, err := engine.Audit(ctx, before, min(left, api.MaxLimit))
		if err != nil || len(page) == 0 {
			if err == nil && first && !c.Bool("json") {
				remark("The audit log has no entry.")
			}
			return err
		}
		before, left = page[len(page)-1].ID, left-len(page)
		if err := showEach(c, page, func(p *printer) { p.auditEntries(page, first) }); err != nil || before == 1 {
			return err
		}
		if left == 0 {
			remark("There are more. Add --before %d for the older ones, or raise --limit.", before)
			return nil
		}
	}
}

func (p *printer) auditEntries(entries []ops.AuditEntry, heading bool) {
	if heading {
		p.row("ID", "TIME", "ACTOR", "ROLE", "ACTION", "SUBJECT")
	}
	for _, e := range entries {
		p.row(e.ID, clock(e.Time), dash(e.Actor), dash(string(e.Role)), e.Action, brief(e.Subject))
	}
}
