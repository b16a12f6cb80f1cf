//go:build cgo

package mattn

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"
	_ "github.com/mattn/go-sqlite3"

	"github.com/literelay/literelay/outbox"
)

func open(t *testing.T, dsn string, connections int) *sql.DB {
	pool, err := sql.Open("sqlite3", dsn)
	is.New(t).NoErr(err)
	pool.SetMaxOpenConns(connections)
	t.Cleanup(func() { pool.Close() })
	return pool
}

// host is an application with its own pool.
type host struct {
	*is.I
	ctx  context.Context
	pool *sql.DB
	box  *outbox.Outbox
}

func newHost(t *testing.T, dsn string, connections int) host {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	h := host{I: is.New(t), ctx: ctx, pool: open(t, dsn, connections)}
	_, err := outbox.Migrate(ctx, h.pool)
	h.NoErr(err)
	h.box, err = outbox.New(ctx, h.pool)
	h.NoErr(err)
	return h
}

func (h host) exec(query string) {
	h.Helper()
	_, err := h.pool.Exec(query)
	h.NoErr(err)
}

func (h host) query(query string) (text string) {
	h.Helper()
	h.NoErr(h.pool.QueryRow(query).Scan(&text))
	return text
}

func (h host) enqueue(operation string, end func(*sql.Tx) error) int64 {
	h.Helper()
	tx, err := h.pool.Begin()
	h.NoErr(err)
	id, err := h.box.Enqueue(h.ctx, tx, outbox.Message{Operation: operation})
	h.NoErr(errors.Join(err, end(tx)))
	return id
}

func (h host) relay(answer func(outbox.Delivery) error, hooks ...outbox.Hook) *outbox.Relay {
	route := outbox.Handle("*", func(_ context.Context, d outbox.Delivery, _ any) error { return answer(d) })
	relay, err := h.box.Relay(outbox.Config{Routes: []outbox.Route{route}, Hooks: hooks, Logger: slog.New(slog.DiscardHandler)})
	h.NoErr(err)
	return relay
}

func accept(outbox.Delivery) error { return nil }

func TestNoOtherSQLiteIsLinked(t *testing.T) {
	is.New(t).Equal(sql.Drivers(), []string{"sqlite3"})
}

func TestARowsWholeLife(t *testing.T) {
	for name, c := range map[string]struct {
		dsn         string
		connections int
	}{
		"defaults":               {filepath.Join(t.TempDir(), "app.db"), 0},
		"a pool of one":          {filepath.Join(t.TempDir(), "app.db"), 1},
		"immediate transactions": {filepath.Join(t.TempDir(), "app.db") + "?_txlock=immediate&_foreign_keys=1", 4},
		"in memory":              {":memory:", 1},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, c.dsn, c.connections)
			h.exec(`CREATE TABLE outcomes (what TEXT)`)
			delivered, err := h.box.SQLHook(h.ctx, `INSERT INTO outcomes VALUES (:operation)`)
			h.NoErr(err)
			failed := func(ctx context.Context, tx *sql.Tx, row outbox.Row) error {
				_, err := tx.ExecContext(ctx, `INSERT INTO outcomes VALUES (?)`, row.LastError)
				return err
			}
			var refused atomic.Bool
			relay := h.relay(func(d outbox.Delivery) error {
				if d.Operation == "hard" && !refused.Swap(true) {
					return outbox.Refuse(errors.New("no"))
				}
				return nil
			}, outbox.Hook{Match: "*", OnDelivered: delivered, OnFailed: failed})
			running, stop := context.WithCancel(h.ctx)
			defer stop()
			done := make(chan error, 1)
			go func() { done <- relay.Run(running) }()

			h.enqueue("never", (*sql.Tx).Rollback)
			_, err = h.box.Wait(h.ctx, h.enqueue("easy", (*sql.Tx).Commit))
			h.NoErr(err)
			id := h.enqueue("hard", (*sql.Tx).Commit)
			_, err = h.box.Wait(h.ctx, id)
			h.True(errors.As(err, new(*outbox.FailedError)))
			selection, err := h.box.Retryable(h.ctx, outbox.Filter{})
			h.NoErr(err)
			_, err = h.box.Retry(h.ctx, selection.Rows)
			h.NoErr(err)
			row, err := h.box.Wait(h.ctx, id)
			h.NoErr(err)
			h.True(!row.DeliveredAt.IsZero() && !row.CreatedAt.IsZero())
			status, err := h.box.Status(h.ctx)
			h.NoErr(err)
			h.Equal(status.Counts, outbox.Counts{Delivered: 2})
			h.Equal(len(status.Relays), 1)
			stop()
			h.NoErr(<-done)

			h.Equal(h.query(`SELECT group_concat(what, ' ') FROM outcomes`), "easy no hard")
			pruned, err := h.box.Prune(h.ctx, outbox.Pruning{Before: time.Now().Add(time.Minute)})
			h.NoErr(err)
			h.Equal(pruned, int64(2))
			h.Equal(h.query(`PRAGMA integrity_check`), "ok")
			h.Equal(h.pool.Stats().InUse, 0)
		})
	}
}

func TestTheConnectionGoesBackAsItCame(t *testing.T) {
	h := newHost(t, filepath.Join(t.TempDir(), "app.db")+"?_synchronous=OFF&_busy_timeout=123&_foreign_keys=1", 1)
	const pragmas = `SELECT synchronous || ' ' || timeout || ' ' || foreign_keys || ' ' || query_only
		FROM pragma_synchronous, pragma_busy_timeout, pragma_foreign_keys, pragma_query_only`
	h.exec(`CREATE TEMP TABLE same_connection (n); CREATE TABLE outbox (id INTEGER PRIMARY KEY, event_type, payload, processed, updated_at DATETIME);
		INSERT INTO outbox VALUES (1, 'a', '{}', 0, NULL); ALTER TABLE paddle_outbox DROP COLUMN pruned`)
	did, err := outbox.Repair(h.ctx, h.pool)
	h.NoErr(err)
	h.True(strings.Contains(did[0], "pruned"))
	_, err = h.box.Adopt(h.ctx, "outbox")
	h.NoErr(err)

	var during string
	_, err = h.relay(accept, outbox.Hook{Match: "*", OnDelivered: func(ctx context.Context, tx *sql.Tx, _ outbox.Row) error {
		return tx.QueryRowContext(ctx, pragmas).Scan(&during)
	}}).Drain(h.ctx)
	h.NoErr(err)
	h.Equal(during, "2 123 1 0")
	h.Equal(h.query(pragmas), "0 123 1 0")
	h.Equal(h.query(`SELECT processed + (SELECT count(*) FROM same_connection) FROM outbox`), "1")
	h.exec(`BEGIN; COMMIT`) // no transaction was left open
}

func TestABusyDatabaseIsWaitedFor(t *testing.T) {
	dsn := filepath.Join(t.TempDir(), "app.db") + "?_busy_timeout=0"
	h := newHost(t, dsn, 0)
	h.enqueue("a", (*sql.Tx).Commit)
	writer, err := open(t, dsn+"&_txlock=immediate", 1).Begin()
	h.NoErr(err)

	short, cancel := context.WithTimeout(h.ctx, 200*time.Millisecond)
	defer cancel()
	err = h.box.Pause(short, "")
	h.True(err != nil && strings.Contains(err.Error(), "holds the write lock"))

	release := time.AfterFunc(100*time.Millisecond, func() { _ = writer.Rollback() })
	defer release.Stop()
	report, err := h.relay(accept).Drain(h.ctx)
	h.NoErr(err)
	h.Equal(report.Delivered, 1)
}
