//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/literelay/literelay/paddletest"
)

const (
	hookSecret = "whsec_" + "dG9ydHVyZS10b3J0dXJlLXRvcnR1cmU="
	// keyPrefix and a relay's name make its Paddle key, so a request shows who sent it.
	keyPrefix = "pdl_sdbx_torture_"
)

// world is what the relays talk to: a Paddle and a webhook, which both misbehave
// until calm is set.
type world struct {
	paddle *paddletest.Server
	crew   *crew
	calm   atomic.Bool
	trap   atomic.Pointer[trap]

	paddleMu     sync.Mutex
	paddleRandom *rand.Rand

	hookMu     sync.Mutex
	hookRandom *rand.Rand
	hookLedger io.Writer
	told       map[string]*member // by key
	verifier   *standardwebhooks.Webhook
}

// A moment is a point in a delivery at which its relay can be struck.
type moment int

const (
	anyMoment moment = iota
	afterLookUp
	beforeEffect
	afterEffect
	atWebhook
)

// trap strikes the next relay to reach a moment.
type trap struct {
	at     moment
	strike func(*member)
	sprung chan struct{}
}

func (w *world) reach(at moment, relay *member) {
	if t := w.trap.Load(); t != nil && t.at == at && !relay.struck.Load() && w.trap.CompareAndSwap(t, nil) {
		t.strike(relay)
		close(t.sprung)
	}
}

func (w *world) sender(r *http.Request) *member {
	return w.crew.named(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "+keyPrefix))
}

// servePaddle keeps the one assumption that the relay makes of Paddle, however
// loaded this machine is: a write shows within the backoff, or never. So requests
// go one at a time, and a dead relay's are dropped once half of that has passed.
func (w *world) servePaddle(rw http.ResponseWriter, r *http.Request) {
	body := readBody(r)
	r.Body = io.NopCloser(bytes.NewReader(body))
	time.Sleep(w.latency())
	w.paddleMu.Lock()
	defer w.paddleMu.Unlock()
	if died := w.sender(r).killed.Load(); died != nil && time.Since(*died) > backoff/2 {
		hangUp()
	}
	w.paddle.ServeHTTP(rw, r)
}

var paddleFaults = []paddletest.Fault{
	{Status: 500}, {Status: 502, HTML: true}, {HangUp: true},
	{Applied: true, HangUp: true}, {Applied: true, Status: 500}, {Truncate: true},
}

func (w *world) paddleFault(r *http.Request) *paddletest.Fault {
	var f paddletest.Fault
	switch n := w.paddleRandom.IntN(1000); {
	case w.calm.Load():
	case n < 2:
		f = paddletest.Fault{Status: 429, RetryAfter: "1"}
	case n < 80:
		f = pick(w.paddleRandom, paddleFaults)
	}
	relay := w.sender(r)
	if r.Method == http.MethodGet {
		f.After = func() { w.reach(afterLookUp, relay) }
	} else {
		f.Before, f.After = func() { w.reach(beforeEffect, relay) }, func() { w.reach(afterEffect, relay) }
	}
	return &f
}

// arrival is a line of the webhook's ledger.
type arrival struct {
	Key, Body string
	PID       int
	Signed    bool
	Accepted  bool // the consumer acted on it, whatever it then answered
	Orphan    bool // its relay had been killed
	// Told is the relay that last got a 2xx for this row, if that one is still alive.
	Told int `json:",omitempty"`
}

func (w *world) serveHook(rw http.ResponseWriter, r *http.Request) {
	body, relay := readBody(r), w.crew.named(path.Base(r.URL.Path))
	a := arrival{Key: r.Header.Get("Webhook-Id"), Body: string(body), PID: relay.PID, Signed: w.verifier.Verify(body, r.Header) == nil}
	time.Sleep(w.latency())

	w.hookMu.Lock()
	status := http.StatusNoContent // 0 hangs up
	a.Accepted, a.Orphan = true, relay.killed.Load() != nil
	switch n := w.hookRandom.IntN(10_000); {
	case w.calm.Load():
	case n < 1:
		a.Accepted, status = false, http.StatusTooManyRequests
	case n < 20 && r.Header.Get("Outbox-Ordering-Key") == "": // a refusal would rightly release its key
		a.Accepted, status = false, http.StatusUnprocessableEntity
	case n < 400:
		a.Accepted, status = n%2 == 0, pick(w.hookRandom, []int{0, http.StatusInternalServerError})
	}
	if told := w.told[a.Key]; told != nil && told.killed.Load() == nil {
		a.Told = told.PID
	}
	if status == http.StatusNoContent {
		w.told[a.Key] = relay
	}
	fmt.Fprintln(w.hookLedger, toJSON(a))
	w.hookMu.Unlock()

	if w.reach(atWebhook, relay); status == 0 {
		hangUp()
	}
	rw.WriteHeader(status)
}

// latency makes some requests slow, so that there are always some in flight.
func (w *world) latency() time.Duration {
	w.hookMu.Lock()
	defer w.hookMu.Unlock()
	if w.calm.Load() || w.hookRandom.IntN(10) > 0 {
		return 0
	}
	return time.Duration(w.hookRandom.IntN(80)) * time.Millisecond
}

func readBody(r *http.Request) []byte {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		hangUp()
	}
	return body
}

func hangUp() { panic(http.ErrAbortHandler) }
