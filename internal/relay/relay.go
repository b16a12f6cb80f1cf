// Package relay claims rows, dispatches them and settles them. It knows no
// destination by name.
//
// One goroutine (loop.go) does all writing. In each transaction (cycle.go) it
// settles what the workers (lane.go) have finished and leases what they will do
// next (plan.go), while they carry on.
package relay

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/retry"
)

// Policy says how hard a row is tried.
type Policy struct {
	MaxAttempts             int
	BackoffBase, BackoffCap time.Duration
	Timeout                 time.Duration
}

func (p Policy) backoff(attempts int) time.Duration {
	return retry.Backoff(p.BackoffBase, p.BackoffCap, attempts)
}

// Route is one destination with its own workers.
type Route struct {
	Policy
	Name    string
	Deliver func(context.Context, *Attempt) ([]byte, error)
	Workers int
	// Rate requests may be made in any RatePer, by all relays together; 0 for any number.
	Rate    int
	RatePer time.Duration
	// InProcess says that Deliver runs the application's code, which can crash.
	InProcess bool
	// ManyRequests says that Deliver calls Attempt.Spend and applies the time-out
	// itself, for each of its requests.
	ManyRequests bool
}

// HookFunc runs in the transaction that gives a row its final status.
type HookFunc func(ctx context.Context, tx *sql.Tx, row *db.Record) error

// Routing is what to do with one operation.
type Routing struct {
	Route                 *Route // one of Config.Routes, or nil
	Unrouted              string // why Route is nil
	OnDelivered, OnFailed HookFunc
}

// Config has no defaults: package outbox fills them in.
type Config struct {
	// Policy applies to hooks and to rows that have no route.
	Policy
	Routes         []*Route
	Route          func(operation string) Routing
	RetryRefusals  bool
	WaitOutOutages bool
	NoPaddle       bool
	Sleep, Lease   time.Duration
	Logger         *slog.Logger
	Secrets        func() []string // a new slice on each call
}

// Report counts what one run did.
type Report struct {
	Delivered, Failed, Retrying, Waiting int
}

// ErrCredentials ends a Once or a Drain that left rows for want of credentials.
var ErrCredentials = errors.New("credentials are missing or were rejected")

// Relay can be run any number of times.
type Relay struct {
	store *db.Store
	cfg   Config
	// due is when the loop should next come round; nil while none runs.
	due atomic.Pointer[time.Time]
}

// New starts nothing.
func New(store *db.Store, cfg Config) *Relay { return &Relay{store: store, cfg: cfg} }

// Run delivers until ctx ends, then finishes what is in flight.
func (r *Relay) Run(ctx context.Context) (Report, error) { return r.run(ctx, forever, 0) }

// Drain delivers all that is due, and what that unblocks.
func (r *Relay) Drain(ctx context.Context) (Report, error) { return r.run(ctx, drain, 0) }

// Once delivers the oldest n rows that are due.
func (r *Relay) Once(ctx context.Context, n int) (Report, error) { return r.run(ctx, once, n) }

// stuckAfter is how late the loop may be and still count as healthy.
const stuckAfter = 30 * time.Second

// Health returns an error unless the loop is running and gets its work done.
func (r *Relay) Health() error {
	switch due := r.due.Load(); {
	case due == nil:
		return errors.New("the relay is not running")
	case time.Since(*due) > stuckAfter:
		return errors.New("the relay's loop is stuck; its log says why, or a hook or a writer holds the database")
	}
	return nil
}
