// Package outboxtest lets an application's test see what was queued, deliver it
// synchronously to a fake Paddle, and move the clock. It needs no server.
package outboxtest

import (
	"database/sql"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// Env is an outbox, a fake Paddle and the clock that both run on. Its methods
// fail the test on an error.
type Env struct {
	DB     *sql.DB
	Outbox *outbox.Outbox
	Paddle *paddletest.Server
	Clock  *Clock
	// Config is what Drain runs with. It starts with the route to the fake
	// Paddle; append the application's routes and hooks.
	Config outbox.Config

	t testing.TB
}

// New returns an Env on a temporary file.
func New(t testing.TB) *Env {
	t.Helper()
	pool, err := sqlite.Open(filepath.Join(t.TempDir(), "test.db"))
	must(t, err)
	t.Cleanup(func() { pool.Close() })
	return On(t, pool)
}

// On returns an Env on the application's own pool, which it migrates. For
// ":memory:", that must be a pool of one.
func On(t testing.TB, pool *sql.DB) *Env {
	t.Helper()
	e := &Env{DB: pool, Clock: NewClock(time.Now()), t: t}
	_, err := outbox.Migrate(t.Context(), pool)
	must(t, err)
	e.Outbox, err = outbox.New(t.Context(), pool, outbox.WithClock(e.Clock.Now))
	must(t, err)
	e.Paddle = paddletest.Start(t, paddletest.Config{Now: e.Clock.Now})
	paddle, err := paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: e.Paddle.URL, Rate: -1})
	must(t, err)
	t.Cleanup(func() { paddle.Close() })
	e.Config = outbox.Config{Routes: []outbox.Route{paddle.Route()}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	return e
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("outboxtest: %v", err)
	}
}

// Pending returns the pending rows whose operation fits a pattern, the oldest
// first, with their payloads.
func (e *Env) Pending(pattern string) []outbox.Row {
	e.t.Helper()
	rows, err := e.Outbox.List(e.t.Context(), outbox.Filter{Status: outbox.Pending, Operation: pattern})
	must(e.t, err)
	slices.Reverse(rows)
	for i, row := range rows {
		rows[i] = e.Row(row.ID)
	}
	return rows
}

// Queued fails the test unless exactly one pending row fits the pattern, and
// returns it.
func (e *Env) Queued(pattern string) outbox.Row {
	e.t.Helper()
	return e.expect(pattern, 1)[0]
}

// NotQueued fails the test if a pending row fits the pattern.
func (e *Env) NotQueued(pattern string) {
	e.t.Helper()
	e.expect(pattern, 0)
}

func (e *Env) expect(pattern string, n int) []outbox.Row {
	e.t.Helper()
	rows := e.Pending(pattern)
	if len(rows) != n {
		var all []string
		for _, row := range e.Pending("*") {
			all = append(all, row.Operation)
		}
		e.t.Fatalf("outboxtest: %d pending rows fit %q, not %d; pending are %q", len(rows), pattern, n, all)
	}
	return rows
}

// Row returns a row as it is now.
func (e *Env) Row(id int64) outbox.Row {
	e.t.Helper()
	row, err := e.Outbox.Get(e.t.Context(), id)
	must(e.t, err)
	return row
}

// Drain runs a real relay until nothing more is due on the Clock.
func (e *Env) Drain() outbox.Report {
	e.t.Helper()
	relay, err := e.Outbox.Relay(e.Config)
	must(e.t, err)
	report, err := relay.Drain(e.t.Context())
	must(e.t, err)
	return report
}

// Clock stands still until it is moved. It is safe for concurrent use.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// NewClock returns a clock that shows start, to the millisecond.
func NewClock(start time.Time) *Clock { return &Clock{now: start.UTC().Truncate(time.Millisecond)} }

// Now returns the time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Advance moves the clock by d, which may be negative.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}
