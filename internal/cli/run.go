package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/config"
	"github.com/sluice-engine/sluice/internal/node"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/setting"
	"github.com/sluice-engine/sluice/internal/version"
)

const flagMatchers = "appl-retry-msg-ids"

// configFlags are the flags that outrank the configuration file.
func configFlags() []cli.Flag {
	return []cli.Flag{
		envFileFlag(),
		&cli.StringFlag{Name: "admin", Usage: "the `ADDRESS` of the API", Sources: cli.EnvVars("SLUICE_ADMIN")},
		&cli.StringFlag{Name: flagMatchers, Aliases: []string{"appl_retry_msg_ids"}, Usage: "the `LIST` of PeopleSoft errors to retry; outranks UPPSAPPLRETRYMSGIDS and defaults.errors"},
	}
}

func envFileFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "env-file", Usage: "a `FILE` of NAME=VALUE lines for ${NAME}; the environment outranks it"}
}

func storeFlag() cli.Flag {
	return &cli.StringFlag{Name: "store", Usage: "the `URL` of a PostgreSQL database (default: SQLite in the data folder)", Sources: cli.EnvVars("SLUICE_STORE")}
}

func configOptions(c *cli.Command) config.Options {
	o := node.ConfigOptions()
	o.Admin, o.Store = c.String("admin"), setting.Secret(c.String("store"))
	o.EnvFiles = c.StringSlice("env-file")
	if c.IsSet(flagMatchers) {
		o.ApplRetryMsgIDs = new(c.String(flagMatchers))
	}
	return o
}

func load(c *cli.Command, path string) (*config.Config, error) {
	return config.Load(cmp.Or(path, config.FileName), configOptions(c))
}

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

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Category: groupProject, Usage: "Check a configuration without running it", ArgsUsage: "[PATH]",
		Description: examples("Errors fail the check. Warnings, such as a rule that can never fire, do not.", "sluice check", "sluice check staging/sluice.yaml", "sluice check fevers.sql"),
		Flags:       configFlags(),
		Action: func(_ context.Context, c *cli.Command) error {
			if err := arguments(c, 0, 1); err != nil {
				return err
			}
			cfg, err := load(c, c.Args().First())
			if err != nil {
				return err
			}
			result := struct {
				File         string   `json:"file"`
				Channels     int      `json:"channels"`
				Destinations int      `json:"destinations"`
				Warnings     []string `json:"warnings"`
			}{File: cfg.File, Channels: len(cfg.Channels), Warnings: []string{}}
			for _, channel := range cfg.Channels {
				result.Destinations += len(channel.Destinations)
			}
			for _, w := range cfg.Warnings {
				result.Warnings = append(result.Warnings, w.String())
			}
			return show(c, result, func(p *printer) {
				for _, w := range result.Warnings {
					p.line("%s", w)
				}
				p.line("%s is valid: %s, %s.", cfg.File, phrase.Count(result.Channels, "channel"), phrase.Count(result.Destinations, "destination"))
			})
		},
	}
}

func reloadCommand() *cli.Command {
	return &cli.Command{
		Name: "reload", Category: groupControl, Usage: "Apply the configuration file again",
		Description: examples("A bad file changes nothing. A channel that has not changed keeps its connections.", "sluice reload"),
		Action: withEngine(0, 0, func(ctx context.Context, c *cli.Command, engine *api.Client) error {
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
