package db_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/relay"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox/sqlite"
)

// exercise takes rows down every path of a relay and of status, and returns the
// statements that ran.
func exercise(t *testing.T, pool *sql.DB) []string {
	is := is.New(t)
	store, err := db.Open(t.Context(), pool, time.Now)
	is.NoErr(err)
	_, err = pool.Exec(`INSERT INTO paddle_outbox (operation, payload, ordering_key, idempotency_key) VALUES
		('refuse', '{}', 'k', NULL), ('ok', '{}', 'k', NULL), ('fail', '{}', NULL, NULL), ('hooked', '{}', NULL, NULL), ('lost', '{}', NULL, NULL),
		('ok', '{', NULL, NULL), ('customer.create', '{}', NULL, 'c'), ('customer.update', '{"id":"outbox:c"}', NULL, NULL), ('hold', '{}', NULL, NULL)`)
	is.NoErr(err)
	policy := relay.Policy{MaxAttempts: 2, BackoffBase: 1, BackoffCap: 1, Timeout: time.Minute}
	route := &relay.Route{Policy: policy, Name: "all", Workers: 1, Rate: 1000, RatePer: time.Minute, Deliver: func(_ context.Context, a *relay.Attempt) ([]byte, error) {
		if a.Operation == "customer.create" {
			a.Receipts = []db.Receipt{{Subject: "ctm"}}
			return []byte(`{"id":"ctm"}`), a.MarkSending()
		}
		down := errors.New("down")
		return nil, map[string]error{"refuse": retry.As(retry.Refused, down), "fail": down, "hold": &retry.Error{Kind: retry.Throttled, OneOperation: true}}[a.Operation]
	}}
	_, err = relay.New(store, relay.Config{
		Policy: policy, Routes: []*relay.Route{route}, Sleep: time.Second, Lease: time.Minute, Logger: slog.New(slog.DiscardHandler),
		Secrets: func() []string { return nil },
		Route: func(operation string) relay.Routing {
			return map[string]relay.Routing{"lost": {Unrouted: "no route"}, "hooked": {Route: route, OnDelivered: func(context.Context, *sql.Tx, *db.Record) error { return nil }},
				"": {Route: route}}[regexp.MustCompile(`^(lost|hooked)`).FindString(operation)]
		},
	}).Drain(t.Context())
	is.NoErr(err)

	_, errCounts := store.Counts()
	_, errDue := store.Due(time.Now())
	_, errBlocked := store.Blocked(1, 1)
	_, errHooks := store.FailingHooks(1)
	failed, errFind := store.Find(db.Filter{Status: db.StatusFailed})
	is.NoErr(errors.Join(errCounts, errDue, errBlocked, errHooks, errFind))
	is.NoErr(store.Write(t.Context(), func(tx *db.Tx) error {
		_, err := tx.Prune(time.Now().Add(time.Hour), []int64{2, 7})
		return errors.Join(err, tx.Retry(failed))
	}))
	return store.Statements()
}

// These tables grow with the rows. The others hold a few rows for each route.
var scansALargeTable = regexp.MustCompile(`^SCAN (o|q|f|n|b|paddle_outbox|paddle_outbox_(queue|attempts|receipts))\b|AUTOMATIC .*\((id|key|state|waits_for)\b`)

func TestNoHotQueryScansATableThatGrows(t *testing.T) {
	is := is.New(t)
	pool, err := sqlite.Open(":memory:")
	is.NoErr(err)
	defer pool.Close()
	_, err = db.Migrate(t.Context(), pool)
	is.NoErr(err)
	statements := exercise(t, pool)
	is.True(len(statements) > 50)

	// A host's ANALYZE on a small table leaves statistics that stay when it has grown.
	for _, setup := range []string{`SELECT 1`, `ANALYZE`} {
		_, err = pool.Exec(setup)
		is.NoErr(err)
		for _, query := range statements {
			for _, step := range plan(t, pool, query) {
				if scansALargeTable.MatchString(step) {
					t.Errorf("after %s: %s in\n%s", setup, step, query)
				}
			}
		}
	}
}

func plan(t *testing.T, pool *sql.DB, query string) (steps []string) {
	rows, err := pool.Query("EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?")+10)...)
	is.New(t).NoErr(err)
	defer rows.Close()
	for rows.Next() {
		var step string
		is.New(t).NoErr(rows.Scan(new(int), new(int), new(int), &step))
		steps = append(steps, step)
	}
	return steps
}
