package cli

import (
	"context"
	"errors"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/datadir"
)

// connect finds the engine: by --data, else by SLUICE_URL, else by SLUICE_DATA,
// else from the current folder upwards.
func connect(c *cli.Command) (*api.Client, error) {
	dir, token := c.String("data"), os.Getenv("SLUICE_TOKEN")
	if url := os.Getenv("SLUICE_URL"); url != "" && dir == os.Getenv("SLUICE_DATA") {
		if token == "" {
			return nil, errors.New("SLUICE_URL is set and SLUICE_TOKEN is not; the token is in the file token in the engine's data folder")
		}
		return api.NewClient(url, token)
	}
	if dir == "" {
		var err error
		if dir, err = datadir.Find(); err != nil {
			return nil, err
		}
	}
	url, own, err := datadir.Endpoint(dir)
	if err != nil {
		return nil, err
	}
	if token == "" || os.Getenv("SLUICE_URL") != "" { // that token is another engine's
		token = own
	}
	return api.NewClient(url, token)
}

// many is the most arguments of a command that takes any number.
const many = 1 << 30

// withEngine returns the action of a command that has from least to most
// arguments and needs a running engine.
func withEngine(least, most int, action func(context.Context, *cli.Command, *api.Client) error) cli.ActionFunc {
	return func(ctx context.Context, c *cli.Command) error {
		if err := arguments(c, least, most); err != nil {
			return err
		}
		engine, err := connect(c)
		if err != nil {
			return err
		}
		return action(ctx, c, engine)
	}
}
