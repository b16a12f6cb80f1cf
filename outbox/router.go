package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/pattern"
	"github.com/literelay/literelay/internal/relay"
)

// paddleDestination is what paddleoutbox.Route delivers to.
type paddleDestination interface {
	Destination
	HasPaddleKey() bool
}

// router turns a Config, with its defaults, into what package relay runs.
type router struct {
	Config
	routes []*relay.Route // one for each of Config.Routes
	paddle *relay.Route
	// guarded keeps near misses of Paddle's names from a catch-all.
	guarded bool
}

func newRouter(c Config) *router {
	t := &router{Config: c}
	for _, r := range c.Routes {
		paddle, isPaddle := r.To.(paddleDestination)
		_, isHandler := r.To.(HandlerFunc)
		route := &relay.Route{
			Policy: r.policy(), Name: r.Name, Workers: r.Workers, Rate: r.Rate, RatePer: r.RatePer,
			InProcess: isHandler, ManyRequests: isPaddle,
			Deliver: func(ctx context.Context, a *relay.Attempt) ([]byte, error) {
				if isPaddle {
					ctx = relay.WithAttempt(ctx, a)
				}
				return r.To.Deliver(ctx, Delivery{
					ID: a.ID, Operation: a.Operation, Key: a.Key, OrderingKey: a.OrderingKey, Payload: a.Payload, Attempt: a.Attempts + 1,
				})
			},
		}
		if t.routes = append(t.routes, route); isPaddle {
			t.paddle, t.guarded = route, paddle.HasPaddleKey()
		}
	}
	return t
}

func (t *router) config() relay.Config {
	return relay.Config{
		MaxAttempts: t.MaxAttempts, BackoffBase: t.BackoffBase, BackoffCap: t.BackoffCap, Timeout: t.Timeout,
		Routes: t.routes, Route: t.route, RetryRefusals: t.RetryRefusals, WaitOutOutages: t.WaitOutOutages, NoPaddle: t.NoPaddle,
		Sleep: t.Sleep, Lease: t.Lease, Logger: t.Logger, Secrets: t.secrets,
	}
}

func (t *router) route(name string) relay.Routing {
	to := relay.Routing{
		OnDelivered: hooksFor(t.Hooks, name, func(h Hook) HookFunc { return h.OnDelivered }),
		OnFailed:    hooksFor(t.Hooks, name, func(h Hook) HookFunc { return h.OnFailed }),
	}
	if !t.NoPaddle && operation.Find(name) != nil {
		to.Route = t.paddle
		to.Unrouted = fmt.Sprintf("no route: %s is a Paddle call, and this relay has no Paddle route (if it is your own event, set NoPaddle)", name)
		return to
	}
	entity := ""
	if t.guarded {
		entity = operation.Entity(name)
	}
	for i, r := range t.Routes {
		if t.routes[i] != t.paddle && pattern.Match(r.Match, name) && strings.HasPrefix(r.Match, entity) {
			to.Route = t.routes[i]
			return to
		}
	}
	to.Unrouted = fmt.Sprintf("no route: nothing matches %s", name)
	if entity != "" {
		to.Unrouted = fmt.Sprintf("no route: %s is not a Paddle call, and no route names %s", name, entity)
	}
	if near := t.nearest(name); near != "" {
		to.Unrouted += "; the nearest known name is " + near
	}
	return to
}

func (t *router) nearest(name string) string {
	var known []string
	for _, r := range t.Routes {
		if r.Match != "" && r.Match != "*" {
			known = append(known, r.Match)
		}
	}
	if !t.NoPaddle {
		known = append(known, operation.Names()...)
	}
	if known == nil {
		return ""
	}
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(a, name) - levenshtein.ComputeDistance(b, name)
	})
}

// secrets asks each time, because a key file can be read again.
func (t *router) secrets() []string {
	all := slices.Clone(t.Secrets)
	for _, r := range t.Routes {
		if d, ok := r.To.(interface{ Secrets() []string }); ok {
			all = append(all, d.Secrets()...)
		}
	}
	return all
}
