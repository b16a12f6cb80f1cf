package paddle_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/fixtures"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

type rig struct {
	*outboxtest.Env
	*is.I
	t *testing.T
}

// newRig's Paddle approves refunds at once, since a pending one would hide a repeat.
func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Env: outboxtest.New(t), I: is.New(t), t: t}
	r.Config.Logger = slog.New(slog.DiscardHandler)
	r.Paddle = paddletest.Start(t, paddletest.Config{Now: r.Clock.Now, AutoApprove: true})
	r.use(paddleoutbox.Config{})
	return r
}

// use replaces the Paddle route, as a restart with other settings would.
func (r *rig) use(cfg paddleoutbox.Config) {
	if cfg.APIKey == "" && cfg.APIKeyFile == "" {
		cfg.APIKey = paddletest.APIKey
	}
	if cfg.URL == "" {
		cfg.URL = r.Paddle.URL
	}
	if cfg.Rate == 0 {
		cfg.Rate = -1
	}
	p, err := paddleoutbox.New(cfg)
	r.NoErr(err)
	r.t.Cleanup(func() { p.Close() })
	r.Config.Routes = []outbox.Route{p.Route()}
}

func (r *rig) enqueue(m outbox.Message) int64 {
	r.Helper()
	id, err := r.Outbox.Enqueue(r.t.Context(), r.DB, m)
	r.NoErr(err)
	return id
}

func (r *rig) add(operation, payload string, args ...any) int64 {
	r.Helper()
	return r.enqueue(outbox.Message{Operation: operation, Payload: fmt.Sprintf(payload, args...)})
}

func (r *rig) sample(operation string) int64 {
	r.Helper()
	payload, err := fixtures.Prepare(r.Paddle, operation)
	r.NoErr(err)
	return r.enqueue(outbox.Message{Operation: operation, Payload: payload})
}

func (r *rig) after(d time.Duration) outbox.Report {
	r.Clock.Advance(d)
	return r.Drain()
}

func (r *rig) retry(ids ...int64) {
	r.Helper()
	s, err := r.Outbox.Retryable(r.t.Context(), outbox.Filter{IDs: ids})
	r.NoErr(err)
	_, err = r.Outbox.Retry(r.t.Context(), s.Rows)
	r.NoErr(err)
}

// expect checks a row's status, and that its last error has each of these parts.
func (r *rig) expect(id int64, status string, parts ...string) outbox.Row {
	r.t.Helper()
	row := r.Row(id)
	if row.Status != status {
		r.t.Fatalf("row %d (%s) is %s, not %s: %s", id, row.Operation, row.Status, status, row.LastError)
	}
	for _, part := range parts {
		if !strings.Contains(row.LastError, part) {
			r.t.Fatalf("row %d: %q lacks %q", id, row.LastError, part)
		}
	}
	return row
}

func (r *rig) effects() (names []string) {
	for _, e := range r.Paddle.Effects() {
		names = append(names, e.Operation)
	}
	return names
}

func (r *rig) writes() (n int) {
	for _, req := range r.Paddle.Requests() {
		if req.Method != "GET" {
			n++
		}
	}
	return n
}

// backup copies the file, and returns what puts the copy in its place.
func (r *rig) backup() (restore func()) {
	path := r.t.TempDir() + "/backup.db"
	_, err := r.DB.Exec(`VACUUM INTO ?`, path)
	r.NoErr(err)
	return func() {
		r.DB, err = sqlite.Open(path)
		r.NoErr(err)
		r.t.Cleanup(func() { r.DB.Close() })
		r.Outbox, err = outbox.New(r.t.Context(), r.DB, outbox.WithClock(r.Clock.Now))
		r.NoErr(err)
		r.use(paddleoutbox.Config{})
	}
}

var lostAnswer = paddletest.Fault{Method: "POST", Applied: true, HangUp: true}
