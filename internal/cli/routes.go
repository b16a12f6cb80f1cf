package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/literelay/literelay/destination/amqp"
	"github.com/literelay/literelay/destination/command"
	"github.com/literelay/literelay/destination/kafka"
	"github.com/literelay/literelay/destination/redis"
	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
)

// destination is what every package under destination/ returns.
type destination interface {
	outbox.Destination
	io.Closer
	fmt.Stringer
	Secrets() []string
}

// commandWorkers is low because each is a process, on a server that has other work.
const commandWorkers = 4

// routes returns the file's routes in order, then that of --to.
func (a *app) routes(s *relaySettings) (routes []outbox.Route, err error) {
	for i, r := range a.file.Routes {
		label := a.file.Path + ": " + config.Label("route", i, r.Name, r.Match)
		if r.Match == "*" && s.To != "" {
			return nil, fmt.Errorf("%s takes every event, and would leave none for --to; keep one of them", label)
		}
		to, err := a.fileDestination(r.Target)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
		if r.To == "" {
			r.Workers = cmp.Or(r.Workers, s.Workers, commandWorkers)
		}
		routes = append(routes, outbox.Route{
			Name: r.Name, Match: r.Match, To: to, Workers: int(r.Workers), MaxAttempts: int(r.MaxAttempts),
			BackoffBase: time.Duration(r.BackoffBase), BackoffCap: time.Duration(r.BackoffCap), Timeout: time.Duration(r.Timeout),
			Rate: int(r.Rate.N), RatePer: time.Duration(r.Rate.Per),
		})
	}
	if s.To == "" {
		return routes, nil
	}
	target := config.Target{To: s.To}
	if isWebhook(s.To) {
		target.Secrets = words(os.Getenv("LITERELAY_WEBHOOK_SECRET"))
	}
	to, err := a.destination(target)
	if err != nil {
		return nil, fmt.Errorf("the route of --to: %w", err)
	}
	return append(routes, outbox.Route{Match: "*", To: to}), nil
}

func (a *app) fileDestination(t config.Target) (destination, error) {
	t, err := a.file.Resolve(t)
	if err != nil {
		return nil, err
	}
	return a.destination(t)
}

// destination checks t, and connects to nothing.
func (a *app) destination(t config.Target) (destination, error) {
	var to destination
	var err error
	switch scheme := schemeOf(t.To); {
	case t.To == "":
		hidden, _ := a.file.Variables()
		to, err = command.New(command.Config{Args: t.Command, Dir: t.Dir, HideEnv: hidden})
	case isWebhook(t.To):
		to, err = webhook.New(webhook.Config{URL: t.To, Secrets: t.Secrets, Headers: t.Headers, CAFile: t.CAFile})
	case t.Secrets != nil || t.Headers != nil:
		err = errors.New("secret and headers apply only to http:// and https://; a broker's password goes in its URL")
	case scheme == "kafka" || scheme == "kafkas":
		to, err = kafka.New(kafka.Config{URL: t.To, CAFile: t.CAFile})
	case scheme == "amqp" || scheme == "amqps":
		to, err = amqp.New(amqp.Config{URL: t.To, CAFile: t.CAFile})
	case scheme == "redis" || scheme == "rediss":
		to, err = redis.New(redis.Config{URL: t.To, CAFile: t.CAFile})
	default:
		err = fmt.Errorf("unknown scheme %q; the URL must start with https://, http://, kafka://, kafkas://, amqp://, amqps://, redis:// or rediss://", scheme)
	}
	if err != nil {
		return nil, err
	}
	a.own(to)
	return to, nil
}

// schemeOf returns "" unless the start of url is short enough to be no secret.
func schemeOf(url string) string {
	if scheme, _, ok := strings.Cut(url, "://"); ok && len(scheme) <= 12 {
		return strings.ToLower(scheme)
	}
	return ""
}

func isWebhook(url string) bool { return schemeOf(url) == "http" || schemeOf(url) == "https" }

// hooks checks the file's SQL against the database.
func (a *app) hooks(box *outbox.Outbox) (hooks []outbox.Hook, err error) {
	for i, h := range a.file.Hooks {
		compile := func(key, text string) outbox.HookFunc {
			if text == "" || err != nil {
				return nil
			}
			fn, failure := box.SQLHook(a.ctx, text)
			if failure != nil {
				err = fmt.Errorf("%s: %s: %s: %w", a.file.Path, config.Label("hook", i, h.Match), key, failure)
			}
			return fn
		}
		hooks = append(hooks, outbox.Hook{Match: h.Match, OnDelivered: compile("on_delivered", h.OnDelivered), OnFailed: compile("on_failed", h.OnFailed)})
	}
	return hooks, err
}
