package outbox_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
)

// rig is an outbox whose one route gives every event to answer, and keeps a log.
type rig struct {
	*outboxtest.Env
	*is.I
	t *testing.T

	mu     sync.Mutex
	answer func(outbox.Delivery) error
	got    []outbox.Delivery
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, outboxtest.New(t))
}

func rigOn(t *testing.T, env *outboxtest.Env) *rig {
	r := &rig{Env: env, I: is.New(t), t: t}
	r.Config.Logger = slog.New(slog.DiscardHandler)
	r.Config.Routes = append(r.Config.Routes, outbox.Route{Match: "*", To: outbox.HandlerFunc(r.deliver)})
	t.Cleanup(r.countsAgree)
	return r
}

func (r *rig) deliver(_ context.Context, d outbox.Delivery) (json.RawMessage, error) {
	r.mu.Lock()
	r.got = append(r.got, d)
	answer := r.answer
	r.mu.Unlock()
	if answer == nil {
		return nil, nil
	}
	return nil, answer(d)
}

func (r *rig) answers(answer func(outbox.Delivery) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// fails has these rows, or all if none is named, meet err.
func (r *rig) fails(err error, ids ...int64) {
	r.answers(func(d outbox.Delivery) error {
		if len(ids) == 0 || slices.Contains(ids, d.ID) {
			return err
		}
		return nil
	})
}

// sent returns the ids delivered to the route since the last call, in order.
func (r *rig) sent() (ids []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.got {
		ids = append(ids, d.ID)
	}
	r.got = nil
	return ids
}

func (r *rig) add(m outbox.Message) int64 {
	r.Helper()
	if m.Operation == "" {
		m.Operation = "order.paid"
	}
	id, err := r.Outbox.Enqueue(r.t.Context(), r.DB, m)
	r.NoErr(err)
	return id
}

func (r *rig) addMany(n int, m outbox.Message) []int64 {
	r.Helper()
	ids, err := r.Outbox.EnqueueMany(r.t.Context(), r.DB, slices.Repeat([]outbox.Message{m}, n))
	r.NoErr(err)
	return ids
}

func (r *rig) exec(query string, args ...any) int64 {
	r.Helper()
	result, err := r.DB.Exec(query, args...)
	r.NoErr(err)
	id, _ := result.LastInsertId()
	return id
}

func (r *rig) count(query string, args ...any) (n int64) {
	r.Helper()
	r.NoErr(r.DB.QueryRow(query, args...).Scan(&n))
	return n
}

func (r *rig) after(d time.Duration) outbox.Report {
	r.Clock.Advance(d)
	return r.Drain()
}

func (r *rig) relay() *outbox.Relay {
	r.Helper()
	relay, err := r.Outbox.Relay(r.Config)
	r.NoErr(err)
	return relay
}

// run starts a relay, and returns what stops it and waits for it.
func (r *rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	relay, done := r.relay(), make(chan error, 1)
	go func() { done <- relay.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		r.NoErr(<-done)
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) wait(id int64) outbox.Row {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	row, err := r.Outbox.Wait(ctx, id)
	r.NoErr(err)
	return row
}

func (r *rig) retry(f outbox.Filter) outbox.Selection {
	r.Helper()
	s, err := r.Outbox.Retryable(r.t.Context(), f)
	r.NoErr(err)
	reset, err := r.Outbox.Retry(r.t.Context(), s.Rows)
	r.NoErr(err)
	r.Equal(len(reset), len(s.Rows))
	return s
}

func (r *rig) status() outbox.Status {
	r.Helper()
	s, err := r.Outbox.Status(context.Background())
	r.NoErr(err)
	return s
}

// countsAgree runs after every test: the running totals must equal a recount.
func (r *rig) countsAgree() {
	const recount = `SELECT count(*) FROM paddle_outbox WHERE `
	r.Equal(r.status().Counts, outbox.Counts{
		Pending:   r.count(recount + `status NOT IN ('delivered', 'failed')`),
		Delivered: r.count(recount + `status = 'delivered'`),
		Failed:    r.count(recount + `status = 'failed' AND discarded_at IS NULL`),
		Discarded: r.count(recount + `status = 'failed' AND discarded_at IS NOT NULL`),
	})
}

func ids(list ...int64) []int64 { return list }
