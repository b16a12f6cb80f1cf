package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/relay"
)

// Relay delivers rows. Any number may run on one file, in any processes.
type Relay struct {
	box    *Outbox
	router *router
	relay  *relay.Relay
}

// Relay checks cfg and returns a relay. It starts nothing.
func (o *Outbox) Relay(cfg Config) (*Relay, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	router := newRouter(cfg)
	return &Relay{box: o, router: router, relay: relay.New(o.store, router.config())}, nil
}

// Report counts the outcomes of one run. A row that was tried twice counts twice.
type Report struct {
	Delivered int `json:"delivered"`
	Failed    int `json:"failed"`   // now in the dead letters
	Retrying  int `json:"retrying"` // spent an attempt, and will be tried again
	Waiting   int `json:"waiting"`  // told to wait, or held
}

// ErrCredentials is returned by [Relay.Once] and [Relay.Drain] when a route was
// held because its credentials are missing or were rejected.
var ErrCredentials = relay.ErrCredentials

// Run delivers until ctx ends. It then finishes the deliveries in flight, stores
// their results and returns nil. It waits out a busy database and a full disk,
// and returns an error only for a database that is damaged or gone.
func (r *Relay) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var pruner sync.WaitGroup
	defer pruner.Wait()
	defer stop()
	if r.router.Retain > 0 {
		pruner.Go(func() { r.keepPruning(ctx) })
	}
	_, err := r.relay.Run(ctx)
	return err
}

// Drain delivers every row that is due, and what that unblocks, then returns. It
// waits for a route's own Rate, but not for a backoff or a hold. Rows that fail
// are in the report, and are not an error.
func (r *Relay) Drain(ctx context.Context) (Report, error) {
	report, err := r.relay.Drain(ctx)
	return Report(report), r.afterRun(ctx, err)
}

// Once is [Relay.Drain] for one batch: the oldest n rows that could go out at the
// moment of the call. Zero means 100.
func (r *Relay) Once(ctx context.Context, n int) (Report, error) {
	if n < 0 || n > limit.Batch {
		return Report{}, fmt.Errorf("a batch has from 1 to %d rows; to deliver all, drain", limit.Batch)
	}
	report, err := r.relay.Once(ctx, cmp.Or(n, 100))
	return Report(report), r.afterRun(ctx, err)
}

// Health returns nil while the relay is running and its loop comes round.
func (r *Relay) Health() error { return r.relay.Health() }

// Destination returns the name of the route that takes an operation, or an
// error that says why none does.
func (r *Relay) Destination(operation string) (string, error) {
	to := r.router.route(operation)
	if to.Route == nil {
		return "", errors.New(to.Unrouted)
	}
	return to.Route.Name, nil
}

func (r *Relay) afterRun(ctx context.Context, err error) error {
	if r.router.Retain > 0 && (err == nil || errors.Is(err, ErrCredentials)) {
		return errors.Join(err, r.prune(ctx))
	}
	return err
}

func (r *Relay) keepPruning(ctx context.Context) {
	for {
		start := time.Now()
		if err := r.prune(ctx); err != nil {
			r.router.Logger.Warn("could not prune; will try again", "error", err)
		}
		// A pass reads the whole table, so a large one is read less often.
		gap := max(min(r.router.Retain/10, 10*time.Minute), 10*time.Since(start), time.Second)
		select {
		case <-time.After(gap):
		case <-ctx.Done():
			return
		}
	}
}

func (r *Relay) prune(ctx context.Context) error {
	n, err := r.box.Prune(ctx, Pruning{Before: r.box.Now().Add(-r.router.Retain)})
	if n > 0 {
		r.router.Logger.Info("pruned", "rows", n)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
