package main

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
)

// defaultWorkers is the default of outbox.Config.Workers.
const defaultWorkers = 64

// plainTable is the limit of an enqueue: a prepared insert, and no index.
type plainTable struct{ insert *sql.Stmt }

func openPlainTable(db *sql.DB, _ job) system {
	must(db.Exec(`CREATE TABLE plain (id INTEGER PRIMARY KEY, operation TEXT NOT NULL, payload TEXT NOT NULL)`))
	return plainTable{must(db.Prepare(`INSERT INTO plain (operation, payload) VALUES (?, ?)`))}
}

func (t plainTable) add(tx *sql.Tx, payloads [][]byte) error {
	insert := tx.Stmt(t.insert)
	for _, p := range payloads {
		if _, err := insert.Exec(operation, p); err != nil {
			return err
		}
	}
	return nil
}

func (plainTable) run(context.Context, target) error { return errors.ErrUnsupported }

// bareDrain is the limit of a drain: the same requests, with no database.
func bareDrain(j job) span {
	payloads, arrivals := j.payloads(), newLedger(j.Rows, 0)
	to := j.target(arrivals)
	s := j.timedCall(func() {
		var next atomic.Int64
		var workers sync.WaitGroup
		for range defaultWorkers {
			workers.Go(func() {
				for n := int(next.Add(1)); n <= j.Rows; n = int(next.Add(1)) {
					check(to.deliver(context.Background(), payloads[n-1]))
				}
			})
		}
		workers.Wait()
	})
	check(arrivals.verify())
	return s
}
