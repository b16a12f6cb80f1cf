package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"
)

const (
	us    = "literelay"
	limit = "limit" // a bare client, or an unindexed table
)

var peers = []string{"river", "goqite", "backlite"}

// A system is an outbox or a queue.
type system interface {
	add(tx *sql.Tx, payloads [][]byte) error
	// run delivers until ctx ends.
	run(ctx context.Context, to target) error
}

// A kind says how to open a system, and how to read its table.
type kind struct {
	open    func(*sql.DB, job) system // creates the tables if they are missing
	table   string
	pending string // true of a row that is not yet marked done
	insert  string // plain SQL that enqueues a payload
}

var kinds = map[string]kind{
	us: {openLiterelay, "paddle_outbox", "status <> 'delivered'",
		`INSERT INTO paddle_outbox (operation, payload) VALUES ('` + operation + `', ?)`},
	"river": {openRiver, "river_job", "state <> 'completed'",
		`INSERT INTO river_job (kind, args, max_attempts) VALUES ('` + operation + `', jsonb(?), 25)`},
	"goqite": {openGoqite, "goqite", "true",
		`INSERT INTO goqite (queue, body) VALUES ('` + operation + `', CAST(? AS BLOB))`},
	"backlite": {open: openBacklite, table: "backlite_tasks", pending: "true"},
	limit:      {open: openPlainTable, table: "plain"},
}

const operation = "order.paid"

// A queue is a system on a job's file.
type queue struct {
	system
	kind
	job      job
	db       *sql.DB
	observer *sql.DB // so that watching takes none of the system's connections
	base     int     // the last row that was there before
}

func openQueue(j job) *queue {
	q := &queue{kind: kinds[j.System], job: j, db: connect(j.path()), observer: connect(j.path())}
	if j.Settings.Pool > 0 {
		q.db.SetMaxOpenConns(j.Settings.Pool)
	}
	q.system = q.open(q.db, j)
	q.base = scalar(q.observer, `SELECT coalesce(max(rowid), 0) FROM `+q.table)
	return q
}

func (j job) payloads() [][]byte {
	all := make([][]byte, j.Rows)
	for n := range all {
		all[n] = payload(n, cmp.Or(j.Bytes, payloadBytes))
	}
	return all
}

func (q *queue) enqueue(payloads [][]byte) {
	for batch := range slices.Chunk(payloads, cmp.Or(q.job.Batch, 1000)) {
		check(transact(q.db, func(tx *sql.Tx) error { return q.add(tx, batch) }))
	}
}

func (q *queue) expectStored() {
	expect("rows stored", scalar(q.observer, `SELECT count(*) FROM `+q.table+` WHERE rowid > ?`, q.base), q.job.Rows)
}

// fill makes the job's backlog.
func (q *queue) fill() {
	q.enqueue(q.job.payloads())
	q.expectStored()
	checkpoint(q.db)
}

// start runs the system until stop is called.
func (q *queue) start(to target) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		check(q.run(ctx, to))
	}()
	return func() { cancel(); <-stopped }
}

const stall = 30 * time.Second

// await returns the moment by which every row was durably marked done, and fails
// unless every row arrived.
func (q *queue) await(arrivals *ledger) time.Time {
	// From the end, a pending row is found at once. Only the look that finds none
	// reads them all, and it sees the table as it was when it began.
	pending := fmt.Sprintf(`SELECT coalesce((SELECT 1 FROM %s WHERE rowid > ? AND %s ORDER BY rowid DESC LIMIT 1), 0)`, q.table, q.pending)
	count, moved := 0, time.Now()
	for {
		select {
		case <-arrivals.complete:
			time.Sleep(time.Millisecond)
		case <-time.After(250 * time.Millisecond):
		}
		now := time.Now()
		if scalar(q.observer, pending, q.base) == 0 {
			check(arrivals.verify())
			return now
		}
		if n := arrivals.count(); n > count {
			count, moved = n, now
		} else if now.Sub(moved) > stall {
			check(fmt.Errorf("stalled for %s with rows pending; %d arrived", stall, count))
		}
	}
}
