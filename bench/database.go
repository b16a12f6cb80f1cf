package main

import (
	"context"
	"database/sql"
	"sync/atomic"
	"time"

	modernc "modernc.org/sqlite"

	"github.com/literelay/literelay/outbox/sqlite"
)

const slowSync = 5 * time.Millisecond

// A disk is what a commit costs. The zero value is the real one, under FULL.
type disk struct {
	Slow   bool // each timed commit holds the write lock for slowSync more
	Normal bool // synchronous=NORMAL
}

var (
	commits atomic.Int64 // write transactions of this process
	timing  atomic.Bool  // set-up is not slowed
)

// mount applies d to each connection that this process opens. SQLite's own commit
// hook does the counting, so it is the same for all and wraps no statement. It is
// also called for a write transaction that changed nothing, and never for a checkpoint.
func (d disk) mount() {
	modernc.RegisterConnectionHook(func(conn modernc.ExecQuerierContext, _ string) error {
		conn.(modernc.HookRegisterer).RegisterCommitHook(func() int32 {
			commits.Add(1)
			if d.Slow && timing.Load() {
				time.Sleep(slowSync)
			}
			return 0
		})
		if !d.Normal {
			return nil
		}
		_, err := conn.ExecContext(context.Background(), `PRAGMA synchronous=NORMAL`, nil)
		return err
	})
}

// connect gives every system the same driver and pragmas.
func connect(path string) *sql.DB {
	db := must(sqlite.Open(path))
	must(db.Exec(`PRAGMA journal_mode=WAL`))
	return db
}

func transact(db *sql.DB, fn func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

func scalar(db *sql.DB, query string, args ...any) (n int) {
	check(db.QueryRow(query, args...).Scan(&n))
	return n
}

// checkpoint keeps the writes of a set-up from being billed to what follows.
func checkpoint(db *sql.DB) { must(db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)) }
