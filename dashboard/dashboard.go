// Package dashboard serves literelay's dashboard, /healthz and /metrics from the
// application's own HTTP server.
//
// Its links are relative, so it works under any path prefix that ends in a slash:
// mount it with [http.StripPrefix], or behind a proxy that strips the prefix.
package dashboard

import (
	"log/slog"
	"net/http"

	"github.com/literelay/literelay/internal/web"
	"github.com/literelay/literelay/outbox"
)

// Config configures a dashboard. Only Token is required.
type Config struct {
	// Token lets its holder read payloads and move money. It must have at least 16
	// characters. It is taken from a login form, from ?token= or as a Bearer token.
	Token string
	// Relay is the relay in this process, if there is one. /healthz then fails
	// unless it is running.
	Relay *outbox.Relay
	// Hooks are given to [outbox.Outbox.MarkDelivered]. Without them, a relay that
	// has the row's hook runs it.
	Hooks []outbox.Hook
	// Logger is told of each change and each internal error. It is slog.Default by
	// default, and is never given the token or a payload.
	Logger *slog.Logger
}

// New returns the handler. All but /healthz and /metrics needs the token. It
// starts nothing and needs no closing; time-outs are the server's to set.
func New(box *outbox.Outbox, cfg Config) (http.Handler, error) {
	return web.New(box, web.Config(cfg))
}
