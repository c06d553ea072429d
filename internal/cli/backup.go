package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/config"
	"github.com/sluice-engine/sluice/internal/datadir"
	"github.com/sluice-engine/sluice/internal/node"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/setting"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Category: groupControl, Usage: "Copy the store of a running engine to a file", ArgsUsage: "FILE",
		Description: examples("The file holds every payload, unencrypted. Nothing is overwritten.", "sluice backup monday.db"),
		Action:      withEngine(1, 1, backup),
	}
}

func backup(ctx context.Context, c *cli.Command, engine *api.Client) error {
	path := c.Args().First()
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists; choose another name, or remove it", path)
	}
	// The name appears only on a whole backup.
	file, err := os.CreateTemp(filepath.Dir(path), ".sluice-backup-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	size, err := engine.Backup(ctx, file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	result := struct {
		File string `json:"file"`
		Size int64  `json:"size"`
	}{path, size}
	return show(c, result, func(p *printer) { p.line("Wrote %s (%.1f MB).", path, float64(size)/float64(setting.MB)) })
}

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name: "restore", Category: groupControl, Usage: "Copy a backup into an empty data folder or database", ArgsUsage: "FILE",
		Description: examples("It goes to --store, else to the configuration's store, else to the data folder. No engine\nmay be running there. Every channel is left stopped.",
			"sluice restore monday.db", "sluice restore monday.db --store postgres://sluice@db.example.org/sluice"),
		Flags:  []cli.Flag{storeFlag(), configPathFlag(), envFileFlag()},
		Action: restore,
	}
}

func restore(ctx context.Context, c *cli.Command) error {
	if err := arguments(c, 1, 1); err != nil {
		return err
	}
	url, beside := setting.Secret(c.String("store")), "."
	if _, err := os.Stat(config.FileName); url == "" && (err == nil || c.IsSet("config")) {
		cfg, err := load(c, c.String("config"))
		if err != nil {
			return err
		}
		url, beside = cfg.Store, cfg.Dir
	}
	channels, err := node.Restore(ctx, c.Args().First(), url, cmp.Or(c.String("data"), filepath.Join(beside, datadir.Name)))
	if err != nil {
		return err
	}
	return show(c, map[string]int{"channels": channels}, func(p *printer) {
		p.line("Restored, with %s stopped.", phrase.Count(channels, "channel"))
		p.line("What was waiting when the backup was made may have gone since. Run the engine, look at")
		p.line("sluice status, and then start each with sluice channel start NAME.")
	})
}
