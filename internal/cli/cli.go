// Package cli is Sluice's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/config/decode"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/streamql"
	"github.com/sluice-engine/sluice/internal/terminal"
	"github.com/sluice-engine/sluice/internal/version"
)

// The groups of commands in the help.
const (
	groupProject = "1. Set up and run"
	groupLook    = "2. Look at a running engine"
	groupRepair  = "3. Repair"
	groupControl = "4. Control"
	groupAccess  = "5. Access"
)

// Main runs a command line, and returns the exit status: 0, 1 for a failure,
// or 2 for wrong usage.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := &cli.Command{
		Name:    "sluice",
		Usage:   "take messages, store them, and deliver them whatever goes wrong",
		Version: version.String(),
		Description: examples("New here? The demo needs no set-up.",
			"sluice demo", "sluice init && sluice run", "sluice status"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "data", Usage: "the data `FOLDER` (default: .sluice, beside the configuration)", Sources: cli.EnvVars("SLUICE_DATA"), TakesFile: true},
			&cli.BoolFlag{Name: "json", Usage: "print JSON, one object a line"},
		},
		Commands: []*cli.Command{
			demoCommand(), initCommand(), checkCommand(), schemaCommand(), testCommand(), runCommand(), sendCommand(), listenCommand(),
			evalCommand(), explainCommand(), simulateCommand(),
			statusCommand(), listCommand(), showCommand(), errorsCommand(),
			retryCommand(), editCommand(), cancelCommand(), moveCommand(), replayCommand(),
			channelCommand(), queueCommand(), overrideCommand(), reloadCommand(), alertCommand(), backupCommand(), restoreCommand(), verifyCommand(),
			consoleCommand(), userCommand(), tokenCommand(), auditCommand(),
			versionCommand(), helpCommand(),
		},
		EnableShellCompletion: true,
		ConfigureShellCompletionCommand: func(c *cli.Command) {
			c.Hidden, c.Usage = false, "Print a completion script for bash, zsh, fish or pwsh"
		},
		ExitErrHandler: func(context.Context, *cli.Command, error) {},
	}
	harden(root)
	return report(os.Stderr, root.Run(ctx, args))
}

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

// errReported fails a command that has already said why.
var errReported = errors.New("reported")

func report(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	prefix := "sluice: "
	if errors.As(err, new(decode.Errors)) || errors.As(err, new(*streamql.Error)) {
		prefix = "" // editors look for FILE:LINE at the start of a line
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(w, prefix+terminal.Block(err.Error()))
	}
	_, ours := errors.AsType[*usageError](err)
	if _, libraries := errors.AsType[cli.ExitCoder](err); ours || libraries {
		return 2
	}
	return 1
}

// examples returns a command's description.
func examples(about string, lines ...string) string {
	return strings.TrimSpace(about + "\n\nExamples:\n  " + strings.Join(lines, "\n  "))
}

func versionCommand() *cli.Command {
	return &cli.Command{
		Name: "version", Usage: "Print the version",
		Description: examples("", "sluice version"),
		Action: func(_ context.Context, c *cli.Command) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return show(c, build, func(p *printer) { p.line("sluice %s (%s, %s)", build.Version, build.Go, build.Platform) })
		},
	}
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
