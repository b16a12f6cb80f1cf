package outbox

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/relay"
)

// Config configures a relay. Zero values give the defaults.
type Config struct {
	// Routes are tried in order, and the first match wins. A row that has none
	// stays pending, for another relay.
	Routes []Route
	// Every hook that matches a row runs, in order.
	Hooks []Hook

	// These are the defaults of every route.
	Workers     int           // deliveries at once; 64
	MaxAttempts int           // 5
	BackoffBase time.Duration // the wait after the first failure, doubled after each; 60 s
	BackoffCap  time.Duration // the longest such wait; 1 h
	Timeout     time.Duration // for one delivery, and for one hook; 30 s

	// RetryRefusals treats a refusal as a transient failure.
	RetryRefusals bool
	// WaitOutOutages spends no attempts on a destination that is down.
	WaitOutOutages bool
	// NoPaddle makes Paddle's names, such as customer.create, ordinary events.
	// All relays on a file must agree on it.
	NoPaddle bool
	// Retain prunes rows this long after they were delivered or discarded. By
	// default nothing is pruned.
	Retain time.Duration

	Sleep time.Duration // the longest idle wait; 2 s
	Lease time.Duration // how long a frozen relay keeps its rows; 30 s

	// Logger is slog.Default by default. It is never given a payload.
	Logger *slog.Logger
	// Secrets are removed from errors and results, as destinations' own are.
	Secrets []string
}

// Route sends some operations to one destination. Each route has its own
// workers, so one that hangs delays no other.
type Route struct {
	// Match is a name or a pattern, in which * stands for any text.
	Match string
	To    Destination
	// Name is what status shows and [Outbox.Pause] takes. The default is Match,
	// or "default" for a bare *.
	Name string

	// Zero takes the [Config]'s.
	Workers     int
	MaxAttempts int
	BackoffBase time.Duration
	BackoffCap  time.Duration
	Timeout     time.Duration

	// Rate is the most requests in any RatePer (a minute by default), by all
	// relays on the file together. Zero is no limit.
	Rate    int
	RatePer time.Duration
}

// PaddleRoute is the name of the route from paddleoutbox.Route. It takes all of
// Paddle's operations, wherever it stands among the routes.
const PaddleRoute = "paddle"

func (c Config) withDefaults() (Config, error) {
	c.Workers, c.MaxAttempts = cmp.Or(c.Workers, 64), cmp.Or(c.MaxAttempts, 5)
	c.BackoffBase, c.BackoffCap = cmp.Or(c.BackoffBase, time.Minute), cmp.Or(c.BackoffCap, time.Hour)
	c.Timeout, c.Sleep, c.Lease = cmp.Or(c.Timeout, 30*time.Second), cmp.Or(c.Sleep, 2*time.Second), cmp.Or(c.Lease, 30*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if min(c.Workers, c.MaxAttempts) < 0 || min(c.BackoffBase, c.BackoffCap, c.Timeout, c.Sleep, c.Retain) < 0 {
		return c, errors.New("no number or duration in the relay's config may be negative")
	}
	if c.Lease < 100*time.Millisecond {
		return c, errors.New("the lease must be 100 ms or more")
	}
	for i, h := range c.Hooks {
		if h.Match == "" || h.OnDelivered == nil && h.OnFailed == nil {
			return c, fmt.Errorf("hook %d needs a match and something to run", i+1)
		}
	}
	c.Routes, c.Hooks = slices.Clone(c.Routes), slices.Clone(c.Hooks)
	taken := map[string]bool{"invalid": true, "*": true}
	for i := range c.Routes {
		r := &c.Routes[i]
		if err := r.fill(c); err != nil {
			return c, fmt.Errorf("route %d (%s): %w", i+1, r.Name, err)
		}
		if taken[r.Name] {
			return c, fmt.Errorf("route %d: the name %q is taken; give the route another", i+1, r.Name)
		}
		taken[r.Name] = true
	}
	return c, nil
}

func (r *Route) fill(c Config) error {
	if r.Name == "" {
		if r.Name = r.Match; r.Match == "*" {
			r.Name = "default"
		}
	}
	r.Workers, r.MaxAttempts = cmp.Or(r.Workers, c.Workers), cmp.Or(r.MaxAttempts, c.MaxAttempts)
	r.BackoffBase, r.BackoffCap = cmp.Or(r.BackoffBase, c.BackoffBase), cmp.Or(r.BackoffCap, c.BackoffCap)
	r.Timeout, r.RatePer = cmp.Or(r.Timeout, c.Timeout), cmp.Or(r.RatePer, time.Minute)
	_, isPaddle := r.To.(paddleDestination)
	switch {
	case r.To == nil:
		return errors.New("it has no destination")
	case isPaddle != (r.Name == PaddleRoute):
		return fmt.Errorf("the name %q belongs to Paddle's route, and only to that", PaddleRoute)
	case isPaddle && c.NoPaddle:
		return errors.New("it cannot be used with NoPaddle")
	case r.Match == "" && !isPaddle:
		return errors.New("it has no match")
	case min(r.Workers, r.MaxAttempts, r.Rate) < 0 || min(r.BackoffBase, r.BackoffCap, r.Timeout) < 0:
		return errors.New("no number or duration may be negative")
	case r.Workers > limit.Workers:
		return fmt.Errorf("it has more than %d workers", limit.Workers)
	case r.RatePer < time.Second:
		return errors.New("the period of a rate must be a second or more")
	}
	return check.Name("name", r.Name)
}

func (r Route) policy() relay.Policy {
	return relay.Policy{MaxAttempts: r.MaxAttempts, BackoffBase: r.BackoffBase, BackoffCap: r.BackoffCap, Timeout: r.Timeout}
}
