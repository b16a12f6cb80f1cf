package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/mikestefanello/backlite"
)

type backliteQueue struct{ client *backlite.Client }

// With no Retention a finished task is only deleted, which is the least work.
var backliteConfig = backlite.QueueConfig{Name: operation, MaxAttempts: 5, Backoff: time.Second}

type backliteTask struct{ json.RawMessage }

func (backliteTask) Config() backlite.QueueConfig { return backliteConfig }

// backliteWorker takes the payload undecoded, unlike one from backlite.NewQueue.
type backliteWorker struct{ to target }

func (backliteWorker) Config() *backlite.QueueConfig { return &backliteConfig }

func (w backliteWorker) Process(ctx context.Context, payload []byte) error {
	return w.to.deliver(ctx, bytes.TrimSpace(payload))
}

func openBacklite(db *sql.DB, j job) system {
	client := must(backlite.NewClient(backlite.ClientConfig{DB: db, NumWorkers: max(j.Settings.Workers, 1), ReleaseAfter: time.Hour}))
	check(client.Install())
	return backliteQueue{client}
}

func (b backliteQueue) add(tx *sql.Tx, payloads [][]byte) error {
	tasks := make([]backlite.Task, len(payloads))
	for i, p := range payloads {
		tasks[i] = backliteTask{p}
	}
	_, err := b.client.Add(tasks...).Tx(tx).Save()
	return err
}

func (b backliteQueue) run(ctx context.Context, to target) error {
	b.client.Register(backliteWorker{to})
	// A context that can end would cost every statement a goroutine.
	steady := context.WithoutCancel(ctx)
	b.client.Start(steady)
	<-ctx.Done()
	grace, cancel := context.WithTimeout(steady, time.Second)
	defer cancel()
	b.client.Stop(grace)
	return nil
}
