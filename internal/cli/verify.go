package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name: "verify", Category: groupControl, Usage: "Check that every accepted message is accounted for", ArgsUsage: "[FILE]",
		Description: examples("It checks a backup if one is named, else the running engine's store, else the data folder.\nIt changes nothing, and exits with 1 if it finds a fault.",
			"sluice verify", "sluice verify monday.db"),
		Flags:  []cli.Flag{configPathFlag()},
		Action: verify,
	}
}

func verify(ctx context.Context, c *cli.Command) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	account, err := takeAccount(ctx, c)
	if err != nil {
		return err
	}
	if err := show(c, account, func(p *printer) { p.account(account) }); err != nil || len(account.Faults) == 0 {
		return err
	}
	return fmt.Errorf("%s; keep this store as it is, and restore a backup that sluice verify FILE finds whole", phrase.Count(len(account.Faults), "fault"))
}

func takeAccount(ctx context.Context, c *cli.Command) (account store.Account, err error) {
	atRest := func(b *sqlite.Backup) (err error) {
		account, err = b.Verify(ctx)
		return err
	}
	if c.Args().Present() {
		b, err := sqlite.OpenBackup(ctx, c.Args().First())
		if err == nil {
			err = errors.Join(atRest(b), b.Close())
		}
		return account, err
	}
	err = withStore(ctx, c, func(engine *api.Client) (err error) {
		account, err = engine.Verify(ctx)
		return err
	}, atRest)
	return account, err
}

func (p *printer) account(a store.Account) {
	if a.LastID > 0 {
		p.line("%s made, and %s still stored:", phrase.Count(int(a.LastID), "delivery"), phrase.Count(a.Messages, "message"))
		p.row("WAITING", "FAILED", "DELIVERED", "CANCELLED", "FILTERED", "REMOVED")
		p.row(a.Waiting, a.Failed, a.Delivered, a.Cancelled, a.Filtered, a.Removed)
	}
	for _, fault := range a.Faults {
		p.line("Fault: %s", fault)
	}
	if len(a.Faults) == 0 {
		p.line("Every accepted message is accounted for.")
	}
}
