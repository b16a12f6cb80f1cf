package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

type riverQueue struct {
	settings
	driver   *riversqlite.Driver
	inserter *river.Client[*sql.Tx]
}

// riverArgs passes the payload through, so that River decodes no fields.
type riverArgs struct{ json.RawMessage }

func (riverArgs) Kind() string { return operation }

func openRiver(db *sql.DB, j job) system {
	driver := riversqlite.New(db)
	migrator := must(rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.Default()}))
	must(migrator.Migrate(context.Background(), rivermigrate.DirectionUp, nil))
	// A short cooldown would have the inserter write more notifications.
	return riverQueue{j.Settings, driver, must(river.NewClient(driver, &river.Config{Logger: slog.Default()}))}
}

func (r riverQueue) add(tx *sql.Tx, payloads [][]byte) error {
	params := make([]river.InsertManyParams, len(payloads))
	for i, p := range payloads {
		params[i].Args = riverArgs{p}
	}
	if r.Returning {
		_, err := r.inserter.InsertManyTx(context.Background(), tx, params)
		return err
	}
	_, err := r.inserter.InsertManyFastTx(context.Background(), tx, params)
	return err
}

func (r riverQueue) run(ctx context.Context, to target) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[riverArgs]) error {
		return to.deliver(ctx, job.Args.RawMessage)
	}))
	client := must(river.NewClient(r.driver, &river.Config{
		Workers:           workers,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: r.Workers}},
		FetchCooldown:     r.Cooldown,
		FetchPollInterval: max(r.Poll, r.Cooldown),
		PollOnly:          true, // its listener is one more poll, each 50 ms
		Logger:            slog.Default(),
	}))
	if err := client.Start(ctx); err != nil {
		return err
	}
	<-client.Stopped()
	return nil
}
