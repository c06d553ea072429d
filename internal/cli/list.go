package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Category: groupLook, Usage: "List deliveries, oldest first",
		Description: examples("", "sluice list --state failed", "sluice list --where patient=7001", "sluice list --since 2h --search 'SAMPLE^PATIENT' --json"),
		Flags: filterFlags(
			&cli.IntFlag{Name: "limit", Value: 100, Usage: "list at most `N`; 0 for all", Validator: atLeast(0)},
			&cli.Int64Flag{Name: "after", Usage: "begin after this `ID`", HideDefault: true},
		),
		Action: withEngine(0, 0, list),
	}
}

func atLeast(least int) func(int) error {
	return func(n int) error {
		if n < least {
			return fmt.Errorf("it must be at least %d", least)
		}
		return nil
	}
}

func list(ctx context.Context, c *cli.Command, engine *api.Client) error {
	q, err := query(c)
	if err != nil {
		return err
	}
	after, left := message.ID(c.Int64("after")), cmp.Or(c.Int("limit"), many)
	for first := true; ; first = false {
		page, err := engine.List(ctx, q, after, min(left, api.MaxLimit))
		if err != nil {
			return err
		}
		if len(page.Deliveries) == 0 {
			if first && !c.Bool("json") {
				remark("No delivery matches.")
			}
			return nil
		}
		if err := showEach(c, page.Deliveries, func(p *printer) { p.deliveries(page.Deliveries, first) }); err != nil || !page.More {
			return err
		}
		after, left = page.Deliveries[len(page.Deliveries)-1].ID, left-len(page.Deliveries)
		if left == 0 {
			remark("There are more. Add --after %d for the next ones, or raise --limit.", after)
			return nil
		}
	}
}

func (p *printer) deliveries(deliveries []ops.Delivery, heading bool) {
	if heading {
		p.row("ID", "ACCEPTED", "DESTINATION", "STATE", "ATTEMPTS", "ERROR")
	}
	for _, d := range deliveries {
		state := string(d.State)
		if d.PossibleDuplicate {
			state += " (possible duplicate)"
		}
		p.row(d.ID, clock(d.Accepted), d.Address(), state, d.Attempts, brief(d.Error))
	}
}

func errorsCommand() *cli.Command {
	return &cli.Command{
		Name: "errors", Category: groupLook, Usage: "Show the error queue, grouped by cause",
		Description: examples("Failures that differ only in ids and times are one row.", "sluice errors", "sluice errors --channel admissions --since 1d"),
		Flags:       filterFlags()[1:], // the state is failed
		Action: withEngine(0, 0, func(ctx context.Context, c *cli.Command, engine *api.Client) error {
			q, err := query(c)
			if err != nil {
				return err
			}
			causes, err := engine.Errors(ctx, q)
			if err != nil {
				return err
			}
			return showEach(c, causes, func(p *printer) { p.causes(causes) })
		}),
	}
}

func (p *printer) causes(causes []ops.Cause) {
	if len(causes) == 0 {
		p.line("No failed delivery matches.")
		return
	}
	p.row("CAUSE", "COUNT", "DESTINATION", "LAST", "EXAMPLE", "ERROR")
	for _, c := range causes {
		to := message.Address{Channel: c.Channel, Destination: c.Destination}
		p.row(dash(c.Cause), c.Count, to, age(c.Last)+" ago", c.Example, brief(c.Error))
	}
	p.line("")
	if causes[0].Cause == "" { // for a viewer
		p.line("Look at one with sluice show %d. An operator sees more, and can retry them.", causes[0].Example)
		return
	}
	p.line("Look at one with sluice show %d. Once the cause is mended: sluice retry --cause %s", causes[0].Example, causes[0].Cause)
}
