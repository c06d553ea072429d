package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/phrase"
)

// harden turns off the library's habits that would change what a user typed,
// and makes every slip a [usageError].
func harden(c *cli.Command) {
	c.DisableSliceFlagSeparator, c.HideHelpCommand = true, true
	c.OnUsageError = func(_ context.Context, c *cli.Command, err error, _ bool) error {
		if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
			return usagef(c, "unknown flag --%s; %s", name, phrase.Hint("--"+name, flagNames(c), "it is not one of this command's"))
		}
		return usagef(c, "%v", err)
	}
	if c.Action == nil {
		c.Action = chooseCommand
	}
	for _, sub := range c.Commands {
		harden(sub)
	}
}

func flagNames(c *cli.Command) (names []string) {
	for _, level := range c.Lineage() {
		for _, f := range level.Flags {
			names = append(names, "--"+f.Names()[0])
		}
	}
	return names
}

// chooseCommand is the action of a command that only holds others.
func chooseCommand(_ context.Context, c *cli.Command) error {
	var names []string
	for _, sub := range c.VisibleCommands() {
		names = append(names, sub.Name)
	}
	switch {
	case c.Args().Present():
		return usagef(c, "unknown command %q; %s", c.Args().First(), phrase.Hint(c.Args().First(), names, "use "+phrase.Or(names)))
	case c == c.Root():
		return cli.ShowRootCommandHelp(c)
	default:
		return usagef(c, "say what to do: %s", phrase.Or(names))
	}
}

// A usageError is a command line that is wrong in itself.
type usageError struct{ command, reason string }

func (e *usageError) Error() string {
	return fmt.Sprintf("%s\nSee: %s --help", e.reason, e.command)
}

func usagef(c *cli.Command, format string, args ...any) error {
	return &usageError{c.FullName(), fmt.Sprintf(format, args...)}
}

// arguments checks that a command has from least to most arguments.
func arguments(c *cli.Command, least, most int) error {
	switch n := c.Args().Len(); {
	case n < least:
		return usagef(c, "an argument is missing: %s %s", c.FullName(), c.ArgsUsage)
	case n > most:
		return usagef(c, "unexpected argument %q", c.Args().Get(most))
	}
	return nil
}

// examples returns a command's description.
func examples(about string, lines ...string) string {
	return strings.TrimSpace(about + "\n\nExamples:\n  " + strings.Join(lines, "\n  "))
}

// helpCommand stands at the top only. The library's own would be at every level,
// and would swallow an argument that is named help.
func helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Usage: "Describe a command", ArgsUsage: "[COMMAND]",
		Description: examples("", "sluice help retry"),
		Action: func(ctx context.Context, c *cli.Command) error {
			if !c.Args().Present() {
				return cli.ShowRootCommandHelp(c.Root())
			}
			return cli.ShowCommandHelp(ctx, c.Root(), c.Args().First())
		},
	}
}
