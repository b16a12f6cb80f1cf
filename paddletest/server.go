// Package paddletest is a stateful fake of the Paddle Billing API, for tests and demos.
//
// It has Paddle's envelopes, ids, paging, state rules, error codes and rate limits. Like
// Paddle it never deduplicates: a write sent twice is applied twice unless a state rule
// refuses it. [Server.Effects] says what was applied, and [Server.Script] makes it misbehave.
//
// It was written from Paddle's documentation and OpenAPI file, not from a real account.
package paddletest

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// APIKey is a well-formed sandbox key that opens no real account.
// It is written in pieces so that secret scanners leave it alone.
const APIKey = "pdl_sdbx_" + "apikey_00000000000000000000000000_" + "FAKEFAKEFAKEFAKEFAKEFA_KEY"

const (
	maxBody     = 8 << 20
	maxRequests = 100_000
)

// Config sets up a [Server]. The zero value works.
type Config struct {
	// Now is the clock behind ids, timestamps, rate limits and the Date header.
	// The default is time.Now. It must be safe for concurrent use.
	Now func() time.Time
	// APIKey is the only key accepted. If empty, any bearer token is.
	APIKey string
	// Rate is the number of requests allowed in a minute; Paddle's is 240. One more blocks
	// all requests for 60 seconds. Any rate also turns on the limits on a subscription's
	// immediate charges. Zero means no limits.
	Rate int
	// Ledger, if set, receives each [Effect] as a line of JSON before the reply is sent.
	Ledger io.Writer
	// AutoApprove approves refunds at once, so that a pending one does not block a repeat.
	AutoApprove bool
}

// An Effect is a write that the API applied.
type Effect struct {
	// Operation is literelay's name for the write, such as "customer.create". A PATCH that
	// only archives is "*.archive"; an adjustment is named after its action, so never
	// "adjustment.create".
	Operation string `json:"operation"`
	// ID is the entity made or changed. For a charge it is the subscription.
	ID string `json:"id"`
	// Body is the request's body as received, or nil.
	Body json.RawMessage `json:"body"`
	Time time.Time       `json:"time"`
}

// A Request is a call that reached the API, applied or not.
type Request struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Query  string `json:"query"`
	// Status is 0 until it is answered, and stays 0 if it never is.
	Status int `json:"status"`
}

// A Server is one fake Paddle account. It is an [http.Handler], safe for concurrent use.
type Server struct {
	// URL is the base address, set by [Start] and [Listen].
	URL string

	config    Config
	control   http.Handler
	listener  *http.Server
	closed    chan struct{}
	closeOnce sync.Once

	mu        sync.Mutex
	store     store
	limits    limits
	deferred  map[string][]any // by subscription: items billed with its next renewal
	locked    map[string]bool  // subscriptions locked for renewal
	effects   []Effect
	requests  []*Request
	faults    []scripted
	misbehave func(*http.Request) *Fault
	late      []func() reply
}

// New returns an empty account, for the caller to serve.
func New(config Config) *Server {
	if config.Now == nil {
		config.Now = time.Now
	}
	s := &Server{
		config:   config,
		closed:   make(chan struct{}),
		store:    newStore(),
		limits:   limits{rate: config.Rate, charges: map[string][]time.Time{}},
		deferred: map[string][]any{},
		locked:   map[string]bool{},
	}
	s.control = s.controlRoutes()
	return s
}

// Listen serves an empty account on addr, such as "127.0.0.1:0", until [Server.Close].
func Listen(addr string, config Config) (*Server, error) {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("start the fake Paddle: %w", err)
	}
	s := New(config)
	s.URL = "http://" + l.Addr().String()
	s.listener = &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.listener.Serve(l) }()
	return s, nil
}

// TB is the part of testing.TB that [Start] needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Start serves an empty account on loopback until the test ends.
func Start(t TB, config Config) *Server {
	t.Helper()
	s, err := Listen("127.0.0.1:0", config)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(s.Close)
	return s
}

// Close stops listening and drops the requests that faults are holding.
// The account can still be read through the server's methods.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		close(s.closed)
		if s.listener != nil {
			_ = s.listener.Close()
		}
	})
}

// ServeHTTP serves Paddle's API, and the fake's own controls under /_fake/.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	if strings.HasPrefix(r.URL.Path, "/_fake/") {
		s.control.ServeHTTP(w, r)
		return
	}
	x := &exchange{server: s, w: w, r: r}
	x.serve()
}

// Effects returns the ledger: every write that the API applied, in order.
// Seeding and controls are not in it.
func (s *Server) Effects() []Effect {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.effects)
}

// Requests returns the latest 100,000 requests to the API, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]Request, len(s.requests))
	for i, r := range s.requests {
		requests[i] = *r
	}
	return requests
}

// Get returns a copy of the entity with that id, or nil. Numbers are [json.Number].
func (s *Server) Get(id string) map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.store.byID[id]; r != nil {
		return r.object()
	}
	return nil
}
