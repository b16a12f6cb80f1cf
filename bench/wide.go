package main

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"time"

	"github.com/literelay/literelay/outbox"
)

// wide is a feature at a usual size and at ten times that.
func wide(name, about string, rows int, measure func(job) []figure) scenario {
	return scenario{name: name, about: about, measure: measure, brief: true, entrants: []entrant{
		{label: "usual", system: us, rows: rows},
		{label: "tenfold", system: us, rows: 10 * rows},
	}}
}

func wideScenarios() []scenario {
	names := wide("wide-names", "drain rows with 1,000 and 10,000 distinct operations", 3000, wideDrain)
	names.entrants[0].names, names.entrants[1].names = 1000, 10_000
	return []scenario{
		wide("wide-enqueue", "Enqueue, one varied row a transaction", 500, wideEnqueue(1)),
		wide("wide-bulk", "EnqueueMany, 1,000 varied rows a transaction", 5000, wideEnqueue(1000)),
		wide("wide-sql", "plain SQL, one varied row a transaction", 500, wideSQL(1)),
		wide("wide-sql-bulk", "plain SQL, 1,000 varied rows a transaction", 5000, wideSQL(1000)),
		wide("wide-drain", "drain varied rows to a Go handler", 5000, wideDrain),
		names,
		wide("wide-due", "scheduled rows that come due together", 3000, wideDue),
		wide("wide-retry", "Retryable and Retry of every row", 10_000, wideRetry),
		wide("wide-prune", "Prune", 3000, widePrune(false)),
		wide("wide-archive", "Prune to an archive", 3000, widePrune(true)),
		wide("wide-status", "Status and List, with a tenth of the rows failed", 5000, wideStatus),
		wide("wide-hook-go", "drain with a Go hook", 500, wideHook(goHook)),
		wide("wide-hook-sql", "drain with an SQL hook", 500, wideHook(sqlHook)),
		wide("wide-paddle-create", "customer.create against the fake Paddle", 300, widePaddle(creates)),
		wide("wide-paddle-refund", "adjustment.refund, each looked up first", 100, widePaddle(refunds)),
		wide("wide-paddle-ref", "customers, and addresses that refer to them", 300, widePaddle(references)),
	}
}

func wideEnqueue(batch int) func(job) []figure {
	return func(j job) []figure {
		j.Batch = batch
		a, messages := openApp(j), j.varied()
		s := j.timedCall(func() { a.enqueue(messages) })
		a.expectAll(outbox.Pending)
		return s.figures()
	}
}

func wideSQL(batch int) func(job) []figure {
	return func(j job) []figure {
		a, messages := openApp(j), j.varied()
		insert := must(a.DB().Prepare(`INSERT INTO paddle_outbox (operation, payload, idempotency_key, ordering_key, meta)
			VALUES (?, ?, nullif(?, ''), nullif(?, ''), ?)`))
		s := j.timedCall(func() {
			for rows := range slices.Chunk(messages, batch) {
				check(transact(a.DB(), func(tx *sql.Tx) error {
					bound := tx.Stmt(insert)
					for _, m := range rows {
						must(bound.Exec(m.Operation, m.Payload, m.Key, m.OrderingKey, m.Meta))
					}
					return nil
				}))
			}
		})
		a.expectAll(outbox.Pending)
		return s.figures()
	}
}

func wideDrain(j job) []figure { return openApp(j).fill().deliver().figures() }

// wideDue has a relay put the rows to sleep, then times them from the next day.
func wideDue(j job) []figure {
	a, messages := openApp(j), j.varied()
	due := time.Now().Add(time.Hour)
	for i := range messages {
		messages[i].At = due
	}
	a.enqueue(messages)
	must(must(a.Relay(routeAll(handler(func([]byte) {})))).Drain(a.ctx))
	a.expectAll(outbox.Pending)
	return a.shifted(24 * time.Hour).deliver().figures()
}

func wideRetry(j job) []figure {
	a := openApp(j).fill().settle(1)
	s := j.timedCall(func() { must(a.Retry(a.ctx, must(a.Retryable(a.ctx, outbox.Filter{})).Rows)) })
	a.expectAll(outbox.Pending)
	return s.figures()
}

func widePrune(archive bool) func(job) []figure {
	return func(j job) []figure {
		a := openApp(j).fill().settle(0)
		pruning := outbox.Pruning{Before: time.Now().Add(time.Second)}
		if archive {
			pruning.Archive = filepath.Join(j.Dir, "archive.jsonl.gz")
		}
		s := j.timedCall(func() { must(a.Prune(a.ctx, pruning)) })
		a.expectEmpty()
		return s.figures()
	}
}

func wideStatus(j job) (figures []figure) {
	a := openApp(j).fill()
	status := func() {
		s := must(a.Status(a.ctx))
		expect("rows in the status", int(s.Pending+s.Delivered+s.Failed), j.Rows)
	}
	list := func(f outbox.Filter, want int) func() {
		f.Limit = 50
		return func() { expect("rows listed", len(must(a.List(a.ctx, f))), min(want, f.Limit)) }
	}
	unseen := latency("status before any relay", status)
	a.settle(10)
	j.timedCall(func() {
		figures = []figure{
			latency("status", status),
			unseen,
			latency("list", list(outbox.Filter{}, j.Rows)),
			latency("list failed", list(outbox.Filter{Status: outbox.Failed}, (j.Rows+9)/10)),
			latency("list with no match", list(outbox.Filter{Operation: "absent.*"}, 0)),
		}
	})
	return figures
}

func goHook(app) outbox.HookFunc {
	return func(ctx context.Context, tx *sql.Tx, row outbox.Row) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO sent VALUES (?, ?)`, row.ID, row.Key)
		return err
	}
}

func sqlHook(a app) outbox.HookFunc {
	return must(a.SQLHook(a.ctx, `INSERT INTO sent VALUES (:id, :idempotency_key)`))
}

func wideHook(hook func(app) outbox.HookFunc) func(job) []figure {
	return func(j job) []figure {
		a := openApp(j).fill()
		must(a.DB().Exec(`CREATE TABLE sent (id INTEGER PRIMARY KEY, key TEXT NOT NULL)`))
		s := a.deliver(outbox.Hook{Match: "*", OnDelivered: hook(a)})
		expect("hooks run", scalar(a.DB(), `SELECT count(*) FROM sent`), j.Rows)
		return s.figures()
	}
}
