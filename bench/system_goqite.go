package main

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"maragu.dev/goqite"
)

type goqiteQueue struct {
	settings
	queue *goqite.Queue
}

func openGoqite(db *sql.DB, j job) system {
	// goqite ships its schema as a file, for the application to apply.
	if scalar(db, `SELECT count(*) FROM sqlite_master WHERE name = 'goqite'`) == 0 {
		schema := must(os.ReadFile(filepath.Join(moduleDir("maragu.dev/goqite"), "schema_sqlite.sql")))
		must(db.Exec(string(schema)))
	}
	return goqiteQueue{j.Settings, goqite.New(goqite.NewOpts{DB: db, Name: operation, Timeout: time.Hour})}
}

func (g goqiteQueue) add(tx *sql.Tx, payloads [][]byte) error {
	for _, p := range payloads {
		if err := g.queue.SendTx(context.Background(), tx, goqite.Message{Body: p}); err != nil {
			return err
		}
	}
	return nil
}

// run makes the calls that goqite's jobs.Runner makes, without what would slow
// it: a gob envelope, a goroutine to extend each message, and a sleep while all
// workers are busy. goqite has no call that takes or deletes several messages.
func (g goqiteQueue) run(ctx context.Context, to target) error {
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(g.Workers)
	steady := context.WithoutCancel(ctx)
	for {
		m, err := g.queue.ReceiveAndWait(working, g.Poll)
		if working.Err() != nil {
			return workers.Wait()
		}
		if err != nil {
			return err
		}
		workers.Go(func() error {
			if err := to.deliver(steady, m.Body); err != nil {
				return err
			}
			return g.queue.Delete(steady, m.ID)
		})
	}
}
