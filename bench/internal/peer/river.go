package peer

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// A delivery holds its message as a string, since jsonb would reformat an object.
type delivery struct {
	Message string `json:"message"`
}

func (delivery) Kind() string { return "delivery" }

// startRiver makes a job of each message, which is committed before it is acknowledged.
func startRiver(ctx context.Context, deliver handler, url string) (handler, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = 32 // with the default of 4, few commits could share a sync
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(pool)
	migrator, err := rivermigrate.New(driver, nil)
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[delivery]) error {
		return deliver(ctx, []byte(job.Args.Message))
	}))
	client, err := river.NewClient(driver, &river.Config{
		Workers:       workers,
		Queues:        map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 100}},
		FetchCooldown: time.Millisecond,
		// A job that follows another closely sends no notification. At the default,
		// the last of a round could wait a second for the poll.
		FetchPollInterval: 50 * time.Millisecond,
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, message []byte) error {
		_, err := client.Insert(ctx, delivery{string(message)}, nil)
		return err
	}, client.Start(ctx)
}
