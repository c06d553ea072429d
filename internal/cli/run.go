package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/config"
	"github.com/sluice-engine/sluice/internal/node"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/version"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Category: groupProject, Usage: "Run the engine", ArgsUsage: "[PATH]",
		Description: examples("PATH is a YAML file, a folder that holds sluice.yaml, or a .sql stream script. SIGHUP reloads it.\nSIGTERM or Ctrl-C lets attempts in flight finish for 10 s.",
			"sluice run", "sluice run fevers.sql", "sluice run /etc/sluice --data /var/lib/sluice --log-format json"),
		Flags: append(configFlags(), storeFlag(),
			&cli.StringFlag{Name: "node", Usage: "this node's `NAME` in a cluster (default: its host and admin port)", Sources: cli.EnvVars("SLUICE_NODE")},
			&cli.StringFlag{Name: "log-format", Value: "text", Usage: "text or json", Sources: cli.EnvVars("SLUICE_LOG_FORMAT")},
			&cli.StringFlag{Name: "log-level", Value: "info", Usage: "info, warn or error", Sources: cli.EnvVars("SLUICE_LOG_LEVEL")},
		),
		Action: run,
	}
}

func run(ctx context.Context, c *cli.Command) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	log, err := logger(c)
	if err != nil {
		return err
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // losing the reader of the log must not end the engine

	n, err := node.Start(ctx, node.Options{
		Path: cmp.Or(c.Args().First(), config.FileName), Config: configOptions(c), Data: c.String("data"), Name: c.String("node"), Log: log, Stdout: os.Stdout,
	})
	if err != nil {
		return err
	}
	log.Info("ready", "version", version.String(), "admin", n.URL, "data", n.DataFolder(), "channels", len(n.Config().Channels))
	for {
		select {
		case <-signals:
			_, _ = n.Engine.As(ops.BuiltIn("signal")).Reload(ctx) // it logs its result
		case <-ctx.Done():
			log.Info("stopping")
			if err := n.Stop(); err != nil {
				return err
			}
			log.Info("stopped")
			return nil
		}
	}
}

func logger(c *cli.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.String("log-level"))) != nil {
		return nil, usagef(c, "unknown log level %q; use info, warn or error", c.String("log-level"))
	}
	options := &slog.HandlerOptions{Level: level}
	switch format := c.String("log-format"); {
	case format == "json", c.Bool("json"):
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	case format == "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	default:
		return nil, usagef(c, "unknown log format %q; use text or json", format)
	}
}
