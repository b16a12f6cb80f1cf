package paddletest_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/paddletest"
)

func TestEachFaultAppliesAndAnswersAsDocumented(t *testing.T) {
	for name, c := range map[string]struct {
		fault   paddletest.Fault
		outcome string
		broken  bool
		effects int
	}{
		"slow":             {paddletest.Fault{Delay: time.Millisecond}, "201", false, 1},
		"status":           {paddletest.Fault{Status: 429, RetryAfter: "7"}, "429 too_many_requests", false, 0},
		"code":             {paddletest.Fault{Code: "subscription_payment_declined"}, "400 subscription_payment_declined", false, 0},
		"html":             {paddletest.Fault{HTML: true}, "502", false, 0},
		"hang up":          {paddletest.Fault{HangUp: true}, "0", true, 0},
		"applied, hang up": {paddletest.Fault{Applied: true, HangUp: true}, "0", true, 1},
		"applied, 5xx":     {paddletest.Fault{Applied: true, Status: 503}, "503 service_unavailable", false, 1},
		"truncated":        {paddletest.Fault{Truncate: true}, "201", true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			a, is := start(t, paddletest.Config{})
			a.Script(c.fault)
			got, err := a.try(t.Context(), "Bearer k", "POST", "/products", product)
			is.Equal(err != nil, c.broken)
			is.Equal(got.outcome(), c.outcome)
			is.Equal(got.header.Get("Retry-After"), c.fault.RetryAfter)
			is.Equal(strings.Contains(got.body, "<html>"), c.fault.HTML)
			is.Equal(len(a.Effects()), c.effects)
			is.Equal(a.Requests()[0].Status, got.status)
			is.Equal(a.post("/products", product).status, 201) // the fault is used up
		})
	}
}

func TestFaultsMatchInOrderUntilUsedUpOrCleared(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	a.Script(
		paddletest.Fault{Method: "POST", Path: "/subscriptions/*", Times: 2, Status: 500},
		paddletest.Fault{Method: "POST", Times: -1, Status: 503},
	)
	a.Misbehave(func(*http.Request) *paddletest.Fault { return &paddletest.Fault{Status: 540} })
	is.Equal(a.post("/products", product).status, 503)
	for _, want := range []int{500, 500, 503, 503} {
		is.Equal(a.post("/subscriptions/x/cancel", "").status, want)
	}
	is.Equal(a.get("/products").status, 540)
	a.ClearFaults()
	is.Equal(a.post("/products", product).status, 201)
}

func TestALateRequestIsAppliedOnlyByApplyLate(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	a.Script(paddletest.Fault{Late: true, Before: leave})
	_, err := a.try(ctx, "Bearer k", "POST", "/products", product)
	is.True(err != nil)
	is.Equal(a.get("/products").count(), 0)
	is.Equal(a.ApplyLate(), 1)
	is.Equal(a.get("/products").count(), 1)
	is.Equal(a.ApplyLate(), 0)
}

func TestCallbacksRunOnEitherSideOfTheEffect(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	seen := make(chan int, 2)
	look := func() { seen <- len(a.Effects()) }
	a.Script(paddletest.Fault{Before: look, After: look})
	a.post("/products", product)
	is.Equal([]int{<-seen, <-seen}, []int{0, 1})
}

func TestTheFakeCanBeScriptedOverHTTP(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	is.Equal(a.get("/_fake/effects").at("data"), "[]")
	sub := a.post("/_fake/seed", `{"entity":"subscription","status":"active"}`).id()
	cancel := "/subscriptions/" + sub + "/cancel"
	is.Equal(a.post("/_fake/lock/"+sub, "").status, 200)
	is.Equal(a.post(cancel, "").outcome(), "409 subscription_locked_renewal")
	is.Equal(a.post("/_fake/unlock/"+sub, "").status, 200)

	is.Equal(a.post("/_fake/faults", `{"path":"*/cancel","times":-1,"applied":true,"status":500,"delay_ms":1}`).status, 200)
	is.Equal(a.post(cancel, "").status, 500)
	is.Equal(a.do("DELETE", "/_fake/faults", "").status, 200)
	is.Equal(a.post(cancel, "").outcome(), "400 subscription_locked_pending_changes")
	is.Equal(a.post("/_fake/renew/"+sub, "").at("data.status"), "canceled")
	is.Equal(a.get("/_fake/effects").at("data.#.operation"), `["subscription.cancel"]`)
	is.Equal(a.get("/_fake/requests").at("data.#.status"), `[409,500,400]`)

	is.Equal(a.post("/_fake/faults", `{"hangup":true}`).status, 400)
	is.Equal(a.post("/_fake/faults", `{"status":5}`).status, 400)
	is.Equal(a.post("/_fake/seed", `{"entity":"subscription","status":"cancelled"}`).status, 400)
	is.Equal(a.post("/_fake/complete/"+sub, "").status, 404)
}
