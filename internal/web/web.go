// Package web is the dashboard, /healthz and /metrics. Package dashboard gives
// [New] to programs, and the command serves it through [Listen].
package web

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/literelay/literelay/outbox"
)

// Config is dashboard.Config, which documents it.
type Config struct {
	Token  string
	Relay  *outbox.Relay
	Hooks  []outbox.Hook
	Logger *slog.Logger
}

type site struct {
	box   *outbox.Outbox
	hooks []outbox.Hook
	log   *slog.Logger
	gate  gate
	views views
	// deciding keeps a double click from passing the check of its stamp twice.
	deciding sync.Mutex
}

// New returns the handler of every page. All pages lie in one directory and link
// to each other by relative addresses, so the handler need not know its prefix.
func New(box *outbox.Outbox, cfg Config) (http.Handler, error) {
	if box == nil {
		return nil, errors.New("the dashboard needs an outbox")
	}
	gate, err := newGate(cfg.Token, box.Now)
	if err != nil {
		return nil, err
	}
	s := &site{box: box, hooks: cfg.Hooks, log: cmp.Or(cfg.Logger, slog.Default()), gate: gate}
	if s.views, err = parseViews(box.Now); err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.Handle("GET /healthz", health(box, cfg.Relay))
	mux.Handle("GET /metrics", metrics(box, cfg.Relay))
	mux.HandleFunc("GET /style.css", asset)
	mux.HandleFunc("GET /live.js", asset)
	mux.HandleFunc("GET /icon.svg", asset)
	mux.Handle("POST /login", s.public(s.login))
	for pattern, serve := range map[string]page{
		"GET /{$}":     s.overview,
		"GET /rows":    s.search,
		"GET /row":     s.row,
		"POST /row":    s.decide,
		"GET /text":    s.download,
		"GET /retry":   s.confirmGroup,
		"POST /retry":  s.retryGroup,
		"POST /pause":  s.pause,
		"POST /resume": s.resume,
		"POST /logout": s.logout,
	} {
		mux.Handle(pattern, s.private(serve))
	}
	return harden(http.NewCrossOriginProtection().Handler(rooted(mux))), nil
}

func harden(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "+
			"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		// No other site gets a referrer. Under no-referrer a browser would send our
		// own forms with "Origin: null", which over plain HTTP looks cross-site.
		h.Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}

// rooted restores the slash that stripping a prefix such as "/outbox/" takes.
func rooted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/") {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, ""
		}
		next.ServeHTTP(w, r)
	})
}

// address returns the relative address of a page. It leaves out empty values.
func address(name string, query url.Values) string {
	set := url.Values{}
	for key := range query {
		if value := query.Get(key); value != "" {
			set.Set(key, value)
		}
	}
	return (&url.URL{Path: "./" + name, RawQuery: set.Encode()}).String()
}

// redirect is not http.Redirect, which would make the address absolute and so
// lose the prefix.
func redirect(w http.ResponseWriter, name string, query url.Values) error {
	w.Header().Set("Location", address(name, query))
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
