package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/ui/api"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Category: groupLook, Usage: "List deliveries, oldest first",
		Description: examples("", "sluice list --state failed", "sluice list --where patient=7001", "sluice list --since 2h --search 'SAMPLE^PATIENT' --json"),
		Flags:       filterFlags(pageFlags("after")...),
		Action:      withEngine(0, 0, list),
	}
}

func list(ctx context.Context, c *cli.Command, engine *api.Client) error {
	filter, err := readFilter(c)
	if err != nil {
		return err
	}
	after := message.ID(c.Int64("after"))
	return pages[ops.Delivery]{
		fetch: func(last *ops.Delivery, limit int) ([]ops.Delivery, bool, error) {
			if last != nil {
				after = last.ID
			}
			page, err := engine.List(ctx, filter, after, limit)
			if page.Note != "" && last == nil {
				remark("%s", page.Note)
			}
			return page.Deliveries, page.More, err
		},
		onward: func(last ops.Delivery) string { return fmt.Sprint("--after ", last.ID) },
		rows:   (*printer).deliveries,
		none:   "No delivery matches.",
	}.print(c)
}

func (p *printer) deliveries(deliveries []ops.Delivery, heading bool) {
	if heading {
		p.row("ID", "ACCEPTED", "DESTINATION", "STATE", "ATTEMPTS", "TYPE", "INDEX", "ERROR")
	}
	for _, d := range deliveries {
		state := d.Fate()
		if d.Awaiting {
			state += " (after another)"
		}
		if d.Unconfirmed {
			state += " (unconfirmed)"
		}
		if d.PayloadGone {
			state += " (payload removed)"
		}
		if d.PossibleDuplicate {
			state += " (possible duplicate)"
		}
		p.row(d.ID, clock(d.Accepted), d.Address(), state, d.Attempts, dash(d.Type), brief(indexed(d.Labels)), brief(d.Error))
	}
}

// indexed writes indexed values as --where takes them.
func indexed(l ops.Labels) string {
	var words []string
	for _, v := range l.Index {
		words = append(words, v.Name+"="+v.Value)
	}
	if l.MoreIndex > 0 {
		words = append(words, fmt.Sprintf("and %d more", l.MoreIndex))
	}
	return strings.Join(words, " ")
}
