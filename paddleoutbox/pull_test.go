package paddleoutbox_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"
	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// newPuller pulls from env's fake Paddle with no limit of rate, unless cfg says otherwise.
func newPuller(t *testing.T, env *outboxtest.Env, cfg paddleoutbox.Config, pull paddleoutbox.PullConfig) *paddleoutbox.Puller {
	if cfg.APIKeyFile == "" {
		cfg.APIKey = cmp.Or(cfg.APIKey, paddletest.APIKey)
	}
	cfg.URL, cfg.Rate, pull.Logger = cmp.Or(cfg.URL, env.Paddle.URL), cmp.Or(cfg.Rate, -1), env.Config.Logger
	paddle, err := paddleoutbox.New(cfg)
	is.New(t).NoErr(err)
	t.Cleanup(func() { paddle.Close() })
	puller, err := paddle.Puller(t.Context(), env.Outbox, pull)
	is.New(t).NoErr(err)
	return puller
}

func plainPuller(t *testing.T, env *outboxtest.Env) *paddleoutbox.Puller {
	return newPuller(t, env, paddleoutbox.Config{}, paddleoutbox.PullConfig{})
}

func mustPull(t *testing.T, p *paddleoutbox.Puller) paddleoutbox.Pulled {
	t.Helper()
	pulled, err := p.Pull(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return pulled
}

func askFake(s *paddletest.Server, method, target, body string) gjson.Result {
	req, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+paddletest.APIKey)
	req.Header.Set("Content-Type", "application/json")
	s.ServeHTTP(w, req)
	return gjson.Get(w.Body.String(), "data")
}

// makeEvents makes n of product.created.
func makeEvents(s *paddletest.Server, n int) {
	for range n {
		askFake(s, http.MethodPost, "/products", `{"name":"Tea","tax_category":"standard"}`)
	}
}

func TestAFirstPullStartsNowOnPaddlesClock(t *testing.T) {
	for _, skew := range []time.Duration{0, 5 * time.Hour, -5 * time.Hour} {
		is := is.New(t)
		env := outboxtest.New(t)
		env.Paddle = paddletest.Start(t, paddletest.Config{Now: func() time.Time { return env.Clock.Now().Add(skew) }})
		makeEvents(env.Paddle, 3)
		env.Clock.Advance(time.Hour)
		makeEvents(env.Paddle, 210)
		env.Clock.Advance(5 * time.Second)
		p := plainPuller(t, env)
		is.Equal(mustPull(t, p).Events, 0)
		makeEvents(env.Paddle, 2)
		is.Equal(mustPull(t, p).Events, 2)
		is.Equal(len(env.Pending("paddle.product.created")), 2)
	}
}

func TestAFirstPullThatFailsStillMarksTheStart(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	file := filepath.Join(t.TempDir(), "key")
	p := newPuller(t, env, paddleoutbox.Config{APIKeyFile: file}, paddleoutbox.PullConfig{})
	_, err := p.Pull(t.Context())
	is.True(errors.Is(err, outbox.ErrCredentials))
	env.Clock.Advance(time.Minute)
	makeEvents(env.Paddle, 2)
	env.Clock.Advance(3 * time.Hour)
	is.NoErr(os.WriteFile(file, []byte(paddletest.APIKey), 0o600))
	is.Equal(mustPull(t, p).Events, 2)
}

func TestSinceReachesBackOnceAndTypesNarrow(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	makeEvents(env.Paddle, 1)
	env.Clock.Advance(time.Hour)
	since := env.Clock.Now()
	makeEvents(env.Paddle, 2)
	askFake(env.Paddle, http.MethodPost, "/customers", `{"email":"ada@example.com"}`)
	env.Clock.Advance(time.Hour)
	is.Equal(mustPull(t, plainPuller(t, env)).Events, 0)
	p := newPuller(t, env, paddleoutbox.Config{}, paddleoutbox.PullConfig{Since: since, Types: []string{"product.*"}})
	is.Equal(mustPull(t, p).Events, 2)
	before := len(env.Paddle.Requests())
	is.Equal(mustPull(t, p).Events, 0)
	is.Equal(len(env.Paddle.Requests()), before+1)
}

func TestPullersAndAnInboxTogetherDeliverEachEventOnce(t *testing.T) {
	is := is.New(t)
	r := newInboxRig(t)
	mustPull(t, plainPuller(t, r.Env))
	makeEvents(r.Paddle, 450)
	r.Clock.Advance(time.Hour)
	var all sync.WaitGroup
	for range 3 {
		p := plainPuller(t, r.Env)
		all.Go(func() {
			if _, err := p.Pull(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	for _, e := range askFake(r.Paddle, http.MethodGet, "/events", "").Array() {
		is.Equal(r.post(`{"notification_id":"ntf_1",`+e.Raw[1:]), 200)
	}
	all.Wait()
	is.Equal(len(consumeEvents(r.Env)), 450)
}

func TestAPassThatFailsKeepsItsPagesAndTheNextCarriesOn(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	p := plainPuller(t, env)
	mustPull(t, p)
	makeEvents(env.Paddle, 250)
	env.Clock.Advance(time.Hour)
	env.Paddle.Script(paddletest.Fault{}, paddletest.Fault{Status: 500})
	pulled, err := p.Pull(t.Context())
	is.True(err != nil && !errors.Is(err, outbox.ErrCredentials))
	is.Equal(pulled.Events, 200)
	before := len(env.Paddle.Requests())
	is.Equal(mustPull(t, p).Events, 50)
	is.Equal(len(env.Paddle.Requests()), before+1)
}

func TestAPageThatIsLostIsAskedForInSmallerParts(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	p := plainPuller(t, env)
	mustPull(t, p)
	makeEvents(env.Paddle, 30)
	env.Paddle.Misbehave(func(r *http.Request) *paddletest.Fault {
		return &paddletest.Fault{Truncate: r.URL.Query().Get("per_page") == "200"}
	})
	is.Equal(mustPull(t, p).Events, 30)
}

// serveEvents serves a stream that the test writes, as one page.
func serveEvents(t *testing.T, env *outboxtest.Env, events *atomic.Pointer[[]string]) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := slices.DeleteFunc(slices.Clone(*events.Load()), func(e string) bool { return gjson.Get(e, "event_id").Str <= r.URL.Query().Get("after") })
		w.Header().Set("Date", env.Clock.Now().Format(http.TimeFormat))
		fmt.Fprintf(w, `{"data":[%s],"meta":{"pagination":{"has_more":false}}}`, strings.Join(page, ","))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnEventThatLandsLateOrCannotBeReadIsNotLost(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	var stream atomic.Pointer[[]string]
	stream.Store(&[]string{})
	p := newPuller(t, env, paddleoutbox.Config{URL: serveEvents(t, env, &stream)}, paddleoutbox.PullConfig{})
	mustPull(t, p)
	makeEvents(env.Paddle, 3)
	made := askFake(env.Paddle, http.MethodGet, "/events?order_by=id[ASC]", "").Array()
	stream.Store(&[]string{made[2].Raw})
	env.Clock.Advance(9 * time.Minute)
	is.Equal(mustPull(t, p).Events, 1)
	stream.Store(&[]string{made[0].Raw, strings.Replace(made[1].Raw, "product.created", "Odd Type", 1), made[2].Raw})
	env.Clock.Advance(time.Hour)
	is.Equal(mustPull(t, p).Events, 2)
	is.Equal(gjson.GetBytes(env.Queued("paddle.event.unreadable").Payload, "event_id").Str, made[1].Get("event_id").Str)

	stream.Store(&[]string{`{"event_id":"zzz"}`})
	_, err := p.Pull(t.Context())
	is.True(err != nil && strings.Contains(err.Error(), "unusable reply"))
}

func TestAnIdlePullWritesOnlyItsShareOfTheRate(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	writes := func() (n int) {
		is.NoErr(env.DB.QueryRow(`SELECT version FROM paddle_outbox_state`).Scan(&n))
		return n
	}
	p := plainPuller(t, env)
	mustPull(t, p)
	makeEvents(env.Paddle, 2)
	mustPull(t, p)
	before := writes()
	env.Clock.Advance(time.Minute)
	mustPull(t, p)
	is.Equal(writes(), before)
	mustPull(t, newPuller(t, env, paddleoutbox.Config{Rate: 200}, paddleoutbox.PullConfig{}))
	is.Equal(writes(), before+1)
}

func TestAPullObeysTheBudgetAPauseAndA429(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	p := newPuller(t, env, paddleoutbox.Config{Rate: 2}, paddleoutbox.PullConfig{})
	is.Equal(mustPull(t, p).Held, "")
	is.Equal(mustPull(t, p).Held, "rate")
	env.Clock.Advance(2 * time.Minute)
	is.NoErr(env.Outbox.Pause(t.Context(), outbox.PaddleRoute))
	is.Equal(mustPull(t, p).Held, "paused")
	is.Equal(len(env.Paddle.Requests()), 2)
	_, err := env.Outbox.Resume(t.Context(), "")
	is.NoErr(err)

	env.Paddle.Script(paddletest.Fault{Status: 429, RetryAfter: "30"})
	is.Equal(mustPull(t, p).Held, "throttled")
	_, err = env.Outbox.Enqueue(t.Context(), env.DB, outbox.Message{Operation: "customer.create", Payload: `{"email":"ada@example.com"}`})
	is.NoErr(err)
	env.Clock.Advance(29 * time.Second)
	is.Equal(mustPull(t, p).Held, "throttled")
	is.Equal(env.Drain().Delivered, 0)
	is.Equal(len(env.Paddle.Requests()), 3)
	env.Clock.Advance(time.Second)
	is.Equal(env.Drain().Delivered, 1)
	is.Equal(mustPull(t, p), paddleoutbox.Pulled{Events: 1})
}

func TestAPullPinsTheEnvironmentAndEachHasItsOwnStream(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	sandbox := plainPuller(t, env)
	mustPull(t, sandbox)
	live := newPuller(t, env, paddleoutbox.Config{APIKey: strings.Replace(paddletest.APIKey, "sdbx", "live", 1)}, paddleoutbox.PullConfig{})
	before := len(env.Paddle.Requests())
	_, err := live.Pull(t.Context())
	is.True(errors.Is(err, outbox.ErrCredentials))
	is.Equal(len(env.Paddle.Requests()), before)
	mustPull(t, sandbox)

	makeEvents(env.Paddle, 2)
	env.Clock.Advance(time.Hour)
	_, err = env.Outbox.SwitchPaddle(t.Context(), "live")
	is.NoErr(err)
	is.Equal(mustPull(t, live).Events, 0)
	_, err = env.Outbox.SwitchPaddle(t.Context(), "sandbox")
	is.NoErr(err)
	is.Equal(mustPull(t, sandbox).Events, 2)

	for _, status := range []int{401, 403} {
		env.Paddle.Script(paddletest.Fault{Status: status})
		_, err = sandbox.Pull(t.Context())
		is.True(errors.Is(err, outbox.ErrCredentials))
	}
}

func TestOnlyAStreamLeftFor90DaysIsSaidToHaveAGap(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	p := plainPuller(t, env)
	mustPull(t, p)
	makeEvents(env.Paddle, 1)
	for range 4 {
		env.Clock.Advance(30 * 24 * time.Hour)
		is.True(!mustPull(t, p).Missed)
	}
	requests := env.Paddle.Requests()
	is.True(!strings.Contains(requests[len(requests)-1].Query, "after")) // Paddle has forgotten that id
	env.Clock.Advance(100 * 24 * time.Hour)
	makeEvents(env.Paddle, 1)
	is.Equal(mustPull(t, p), paddleoutbox.Pulled{Events: 1, Missed: true})
	is.Equal(mustPull(t, p), paddleoutbox.Pulled{})
}

func TestAPullerRunsOnThroughFailures(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	p := newPuller(t, env, paddleoutbox.Config{}, paddleoutbox.PullConfig{Every: time.Millisecond})
	mustPull(t, p)
	makeEvents(env.Paddle, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	env.Paddle.Script(paddletest.Fault{Status: 401}, paddletest.Fault{Status: 502, HTML: true}, paddletest.Fault{}, paddletest.Fault{Before: stop})
	is.NoErr(p.Run(ctx))
	env.Queued("paddle.product.created")
}
