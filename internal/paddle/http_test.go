package paddle_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// against points the relay at a server that is not the fake.
func (r *rig) against(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	r.use(paddleoutbox.Config{URL: server.URL})
}

func (r *rig) drainHeld() {
	r.Helper()
	relay, _ := r.Outbox.Relay(r.Config)
	_, err := relay.Drain(r.t.Context())
	r.True(errors.Is(err, outbox.ErrCredentials))
}

func TestErrorsAreClassedByCode(t *testing.T) {
	for _, c := range []struct {
		fault    paddletest.Fault
		status   string
		attempts int
		next     time.Duration
		hold     string
	}{
		{paddletest.Fault{Status: 500}, outbox.Pending, 1, time.Minute, ""},
		{paddletest.Fault{Status: 403, HTML: true}, outbox.Pending, 1, time.Minute, ""},
		{paddletest.Fault{Status: 409, Code: "conflict"}, outbox.Pending, 1, time.Minute, ""},
		{paddletest.Fault{Status: 400, Code: "a_code_from_the_future"}, outbox.Failed, 1, 0, ""},
		{paddletest.Fault{Status: 404}, outbox.Failed, 1, 0, ""},
		{paddletest.Fault{Status: 409, Code: "subscription_locked_renewal"}, outbox.Pending, 0, time.Second, ""},
		{paddletest.Fault{Status: 400, Code: "subscription_credit_creation_against_processing_transaction"}, outbox.Pending, 0, time.Second, ""},
		{paddletest.Fault{Status: 429, Code: "subscription_immediate_charge_hour_limit_exceeded", RetryAfter: "3600"}, outbox.Pending, 0, time.Hour, ""},
		{paddletest.Fault{Status: 429, RetryAfter: "42"}, outbox.Pending, 0, 42 * time.Second, "throttled "},
		{paddletest.Fault{Status: 429, HTML: true}, outbox.Pending, 0, time.Second, "throttled "},
		{paddletest.Fault{Status: 540, Code: "temporarily_unavailable"}, outbox.Pending, 0, time.Second, "throttled customer.update"},
		{paddletest.Fault{Status: 403, Code: "invalid_token"}, outbox.Pending, 0, 0, "credentials "},
		{paddletest.Fault{Status: 403, Code: "forbidden"}, outbox.Pending, 0, 0, "credentials customer.update"},
	} {
		t.Run(fmt.Sprint(c.fault.Status, c.fault.Code), func(t *testing.T) {
			r := newRig(t)
			id := r.sample("customer.update")
			if r.Paddle.Script(c.fault); strings.HasPrefix(c.hold, "credentials") {
				r.drainHeld()
			} else {
				r.Drain()
			}
			row := r.expect(id, c.status, c.fault.Code)
			r.Equal([]any{row.Attempts, row.NextAttemptAt.Sub(r.Clock.Now())}, []any{c.attempts, c.next})
			s, err := r.Outbox.Status(t.Context())
			r.NoErr(err)
			hold := ""
			for _, h := range s.Holds {
				hold += h.Kind + " " + h.Operation
			}
			r.Equal(hold, c.hold)
		})
	}
}

func TestALockSpendsNoAttemptsAndFailsAfterSevenDays(t *testing.T) {
	r := newRig(t)
	subscription := r.Paddle.SeedSubscription("active")
	r.NoErr(r.Paddle.LockForRenewal(subscription))
	id := r.add("subscription.cancel", `{"id":%q}`, subscription)
	r.Drain()
	r.after(7*24*time.Hour - time.Hour)
	r.expect(id, outbox.Pending)
	r.after(time.Hour)
	r.Equal(r.expect(id, outbox.Failed, "subscription_locked_renewal", "seven days").Attempts, 0)
}

func TestTheLastErrorKeepsWhatPaddleSaidAndNoSecret(t *testing.T) {
	r := newRig(t)
	r.against(func(w http.ResponseWriter, req *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":{"code":"invalid_field","detail":"bad \u001b[2J%s %s","errors":[{"field":"email","message":"is odd"}]},"meta":{"request_id":"req-1"}}`,
			req.Header.Get("Authorization"), strings.Repeat("x", 1e5))
	})
	id := r.sample("customer.create")
	r.Drain()
	r.expect(id, outbox.Failed, "paddle invalid_field: bad Bearer [redacted] xx", "; email: is odd (HTTP 400, request req-1)")
}

func TestTheBodyIsPassedOnWithOnlyTheTokenAdded(t *testing.T) {
	r := newRig(t)
	customer, _ := r.Paddle.SeedCustomer()
	const data = `"custom_data":{"big":12345678901234567890.10,"html":"<é>"`
	r.add("address.create", `{"customer_id":%q,"country_code":"DE",`+data+`},"later":[null]}`, customer)
	r.Drain()
	r.add("customer.update", `{"id":%q,`+data+`},"name":null}`, customer)
	r.sample("adjustment.refund")
	r.Config.Routes[0].Workers = 1
	r.Drain()
	effects := r.Paddle.Effects()
	token := regexp.MustCompile(`\b[0-9a-f]{24}\b`)
	body := func(i int) string { return token.ReplaceAllString(strings.TrimSpace(string(effects[i].Body)), "T") }
	r.Equal(body(0), `{"country_code":"DE",`+data+`,"outbox_token":"T"},"later":[null]}`)
	r.Equal(body(1), `{`+data+`},"name":null}`)
	r.True(strings.HasSuffix(gjson.Get(body(2), "reason").Str, " [outbox:T]"))
}

func TestABadPayloadFailsWithNoRequest(t *testing.T) {
	r := newRig(t)
	id := "sub_" + strings.Repeat("a", 26)
	for _, c := range [][3]string{
		{"customer.create", `[]`, "must be a JSON object"},
		{"customer.create", `null`, "must be a JSON object"},
		{"customer.create", `{"email":"a@example.com","custom_data":"x"}`, "custom_data must be"},
		{"subscription.cancel", `{}`, "needs subscription_id"},
		{"subscription.cancel", `{"id":7}`, "must be a string"},
		{"subscription.cancel", `{"id":{},"subscription_id":{}}`, "differ"},
		{"subscription.cancel", `{"id":"../customers"}`, "must be sub_"},
		{"subscription.cancel", `{"id":"` + id + `/pause?x="}`, "must be sub_"},
		{"subscription.cancel", `{"id":"` + id + `\n"}`, "must be sub_"},
		{"address.update", `{"id":"add_` + id[4:] + `"}`, "needs customer_id"},
		{"adjustment.refund", `{"transaction_id":"txn_` + id[4:] + `","reason":"x","action":"credit"}`, "says otherwise"},
		{"adjustment.refund", `{"transaction_id":"txn_` + id[4:] + `"}`, "needs reason"},
		{"adjustment.refund", `{"transaction_id":"a,b","reason":"x"}`, "must be txn_"},
	} {
		row := r.enqueue(outbox.Message{Operation: c[0], Payload: c[1]})
		r.Drain()
		r.expect(row, outbox.Failed, "invalid payload", c[2])
	}
	r.Equal(len(r.Paddle.Requests()), 0)
}

func TestNothingBelowUsRepeatsOrRedirectsAWrite(t *testing.T) {
	r := newRig(t)
	r.sample("customer.update") // leaves a connection to reuse
	r.Drain()
	for _, name := range []string{"subscription.activate", "payment_method.delete", "product.create"} {
		r.sample(name)
		r.Paddle.Script(paddletest.Fault{HangUp: true})
		before := r.writes()
		r.Drain()
		r.Equal(r.writes(), before+1)
	}

	var requests atomic.Int64
	r.against(func(w http.ResponseWriter, req *http.Request) {
		requests.Add(1)
		http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
	})
	id := r.sample("product.create")
	r.Drain()
	r.True(r.expect(id, outbox.Pending, "redirect").InDoubt)
	r.Equal(requests.Load(), int64(1))
}

func TestALookUpThatIsNotAWholeListSendsNothing(t *testing.T) {
	var strayed atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	t.Cleanup(elsewhere.Close)
	for name, reply := range map[string]string{
		"empty":          `{}`,
		"no paging":      `{"data":[]}`,
		"cut off":        `{"data":[],"meta":{"pagination":{"has_more":false`,
		"another origin": `{"data":[],"meta":{"pagination":{"has_more":true,"next":"` + elsewhere.URL + `/adjustments?after=adj_1"}}}`,
		"a loop":         `{"data":[],"meta":{"pagination":{"has_more":true,"next":"/adjustments?after=adj_1"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.against(func(w http.ResponseWriter, req *http.Request) {
				if fmt.Fprint(w, reply); req.Method != "GET" {
					strayed.Add(1)
				}
			})
			id := r.sample("adjustment.refund")
			r.Drain()
			r.True(!r.expect(id, outbox.Pending).InDoubt)
			r.Equal(strayed.Load(), int64(0))
		})
	}
}

func TestTheRateIsSharedByRunsAndCountsLookUps(t *testing.T) {
	r := newRig(t)
	r.use(paddleoutbox.Config{Rate: 6})
	r.Config.Routes[0].Workers = 1
	for range 3 {
		r.sample("adjustment.refund")
	}
	once := func() int {
		relay, _ := r.Outbox.Relay(r.Config)
		_, err := relay.Once(t.Context(), 0)
		r.NoErr(err)
		return len(r.Paddle.Requests())
	}
	r.Equal(once(), 6)
	for range 10 {
		r.sample("product.create")
	}
	r.Clock.Advance(time.Minute)
	r.Equal(once(), 6)
	r.Clock.Advance(2 * time.Second)
	r.Equal(once(), 12)
}

func TestAKeyFileIsReadAgainWhileTheRouteIsHeld(t *testing.T) {
	r := newRig(t)
	r.Paddle = paddletest.Start(t, paddletest.Config{APIKey: paddletest.APIKey})
	file := filepath.Join(t.TempDir(), "key")
	r.use(paddleoutbox.Config{APIKeyFile: file})
	id := r.sample("product.create")
	r.drainHeld()
	r.expect(id, outbox.Pending, "no Paddle key")

	r.NoErr(os.WriteFile(file, []byte("pdl_sdbx_revoked"), 0o600))
	r.Config.Sleep = time.Millisecond
	relay, _ := r.Outbox.Relay(r.Config)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- relay.Run(ctx) }()
	for len(r.Paddle.Requests()) == 0 {
		time.Sleep(time.Millisecond)
	}
	r.NoErr(os.WriteFile(file, []byte("\ufeff"+paddletest.APIKey+"\r\n"), 0o600))
	for r.Row(id).Status == outbox.Pending {
		r.Clock.Advance(time.Second)
		time.Sleep(5 * time.Millisecond)
	}
	stop()
	r.NoErr(<-done)
	r.Equal(r.expect(id, outbox.Delivered).Attempts, 1)
}

func TestAKeyIsNeverSetUpToGoAstray(t *testing.T) {
	for want, cfg := range map[string]paddle.Config{
		"unencrypted":    {APIKey: paddletest.APIKey, URL: "http://paddle.example"},
		"no user":        {APIKey: paddletest.APIKey, URL: "https://me:hunter2@paddle.example"},
		"--paddle-url":   {APIKey: "hunter2"},
		"one word":       {APIKey: "Bearer hunter2", URL: "http://127.0.0.1:1"},
		"keep one":       {APIKey: "hunter2", APIKeyFile: "key"},
		"is for sandbox": {APIKey: paddletest.APIKey, URL: "https://api.paddle.com"},
	} {
		// New connects to nothing.
		if _, err := paddle.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", want, err)
		}
	}
}
