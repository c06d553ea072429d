package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

// filterFlags returns the flags that pick deliveries. [readFilter] reads them.
func filterFlags(more ...cli.Flag) []cli.Flag {
	const category = "Filters"
	return append([]cli.Flag{
		&cli.StringSliceFlag{Name: "state", Category: category, Usage: "in this `STATE`: " + phrase.Or(stateNames), Validator: checkEach(parseStates)},
		&cli.StringFlag{Name: "channel", Category: category, Usage: "of this `CHANNEL`; @alerts for alerts"},
		&cli.StringFlag{Name: "destination", Category: category, Usage: "for this `DESTINATION`, or CHANNEL/DESTINATION"},
		&cli.StringFlag{Name: "queue", Category: category, Usage: "in this `QUEUE`"},
		&cli.StringFlag{Name: "since", Category: category, Usage: "accepted since `WHEN`: 2h, 2026-03-01, '2026-03-01 08:00', or RFC 3339", Validator: checkTime},
		&cli.StringFlag{Name: "until", Category: category, Usage: "accepted before `WHEN`", Validator: checkTime},
		&cli.StringSliceFlag{Name: "where", Category: category, Usage: "with this indexed value, as `KEY=VALUE`"},
		&cli.StringFlag{Name: "search", Category: category, Usage: "with this `TEXT` in the payload"},
		&cli.StringFlag{Name: "cause", Category: category, Usage: "failed for this `CAUSE`, as sluice errors lists them"},
	}, more...)
}

var stateNames = []string{"queued", "sending", "suspended", "delivered", "failed", "cancelled", "filtered"}

func checkEach[T any](parse func([]string) (T, error)) func([]string) error {
	return func(values []string) error {
		_, err := parse(values)
		return err
	}
}

func parseStates(values []string) (states []message.State, err error) {
	for _, value := range values {
		for name := range strings.SplitSeq(strings.ToLower(value), ",") {
			if !slices.Contains(stateNames, name) {
				return nil, fmt.Errorf("unknown state %q; %s", name, phrase.Hint(name, stateNames, "use "+phrase.Or(stateNames)))
			}
			states = append(states, message.State(name))
		}
	}
	return states, nil
}

func parseSince(s string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, s, time.Local); err == nil {
			return t, nil
		}
	}
	ago, err := setting.ParseDuration(s)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is neither a duration like 2h nor a time like '2026-03-01 08:00'", s)
	}
	return time.Now().Add(-ago), nil
}

func checkTime(s string) error {
	_, err := parseSince(s)
	return err
}

// readPeriod reads --since and --until, which [checkTime] has passed. One that is not given is zero.
func readPeriod(c *cli.Command) (since, until time.Time, _ error) {
	if c.IsSet("since") {
		since, _ = parseSince(c.String("since"))
	}
	if c.IsSet("until") {
		until, _ = parseSince(c.String("until"))
	}
	if !until.IsZero() && until.Before(since) {
		return since, until, usagef(c, "--until is earlier than --since; from two days ago until one day ago is --since 2d --until 1d")
	}
	return since, until, nil
}

// refuseEmpty refuses the flags that are given with no text. An empty filter is most often an unset
// shell variable, and would match everything.
func refuseEmpty(c *cli.Command, flags ...string) error {
	for _, name := range flags {
		if c.IsSet(name) && c.String(name) == "" {
			return usagef(c, "--%s is empty", name)
		}
	}
	return nil
}

func readFilter(c *cli.Command) (_ ops.Filter, err error) {
	if err := refuseEmpty(c, "channel", "destination", "queue", "search", "cause"); err != nil {
		return ops.Filter{}, err
	}
	filter := ops.Filter{
		Channel: c.String("channel"), Destination: c.String("destination"), Queue: c.String("queue"),
		Where: c.StringSlice("where"), Search: c.String("search"), Cause: c.String("cause"),
	}
	for _, where := range filter.Where {
		if !strings.Contains(where, "=") {
			return filter, usagef(c, "--where takes KEY=VALUE, such as patient=7001")
		}
	}
	filter.States, _ = parseStates(c.StringSlice("state")) // the flag has checked these
	filter.Since, filter.Until, err = readPeriod(c)
	return filter, err
}

func parseIDs(c *cli.Command) (ids []message.ID, err error) {
	for _, arg := range c.Args().Slice() {
		id, err := strconv.ParseInt(arg, 10, 64)
		if err != nil || id < 1 {
			return nil, usagef(c, "%q is not a delivery's id, which is a number from sluice list", arg)
		}
		ids = append(ids, message.ID(id))
	}
	return ids, nil
}

// checkIDs reports a mistyped id as wrong usage, before any engine is looked for.
func checkIDs(ctx context.Context, c *cli.Command) (context.Context, error) {
	_, err := parseIDs(c)
	return ctx, err
}
