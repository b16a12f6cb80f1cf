package paddle_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

func (r *rig) checkout() (customer, address, transaction int64) {
	return r.enqueue(outbox.Message{Operation: "customer.create", Key: "c", Payload: `{"email":"ada@example.com","name":"outbox:c"}`}),
		r.enqueue(outbox.Message{Operation: "address.create", Key: "a", Payload: `{"customer_id":"outbox\u003ac","country_code":"DE"}`}),
		r.add("transaction.create", `{"customer_id":"outbox:c","address_id":"outbox:a","custom_data":{"user_id":"outbox:none"},"items":[%s]}`,
			catalog(r.Paddle.SeedPrice(false), 1))
}

func TestReferencesArriveAsRealIDs(t *testing.T) {
	r := newRig(t)
	customer, address, _ := r.checkout()
	r.Equal(r.Drain(), outbox.Report{Delivered: 3})
	effects := r.Paddle.Effects()
	r.Equal(gjson.GetBytes(effects[0].Body, "name").Str, "outbox:c")
	r.Equal(gjson.GetBytes(effects[2].Body, "[customer_id,address_id,custom_data.user_id]").Raw,
		fmt.Sprintf(`[%q,%q,"outbox:none"]`, r.Row(customer).ResultID(), r.Row(address).ResultID()))
}

func TestDependantsWaitWithTheReasonAndFlowAfterARetry(t *testing.T) {
	r := newRig(t)
	r.Paddle.Script(paddletest.Fault{Code: "invalid_field"})
	customer, address, transaction := r.checkout()
	r.Drain()
	r.after(30 * 24 * time.Hour)
	for _, id := range []int64{address, transaction} {
		r.Equal(r.expect(id, outbox.Pending, fmt.Sprintf("row %d (customer.create) failed: paddle invalid_field", customer)).Attempts, 0)
	}
	r.retry()
	r.expect(transaction, outbox.Pending, "is not delivered yet")
	r.Equal(r.Drain(), outbox.Report{Delivered: 3})
}

func TestAReferenceToNoEarlierPaddleRowFails(t *testing.T) {
	r := newRig(t)
	r.enqueue(outbox.Message{Operation: "order.paid", Key: "event"})
	var ids []int64
	for _, key := range []string{"nobody", "later", "event", "self"} {
		ids = append(ids, r.enqueue(outbox.Message{Operation: "customer.update", Key: map[bool]string{true: key}[key == "self"], Payload: `{"id":"outbox:` + key + `"}`}))
	}
	r.enqueue(outbox.Message{Operation: "customer.create", Key: "later", Payload: `{"email":"ada@example.com"}`})
	r.Drain()
	for _, id := range ids {
		r.expect(id, outbox.Failed, "invalid reference")
	}
	r.Equal(r.writes(), 1)
}

func TestNotFoundIsTransientOnlyForWhatWasJustMade(t *testing.T) {
	r := newRig(t)
	r.Paddle.Script(paddletest.Fault{Path: "*/addresses", Status: 404, Times: -1})
	_, address, _ := r.checkout()
	r.Drain()
	r.expect(address, outbox.Pending, "not_found", "a moment ago")
	r.after(11 * time.Minute)
	r.expect(address, outbox.Failed, "not_found")
}

func TestAResumeNeverOvertakesItsPause(t *testing.T) {
	for name, names := range map[string][2]string{"by id": {"id", "id"}, "pause by reference": {"ref", "id"}, "resume by reference": {"id", "ref"}} {
		for _, key := range []string{"", "elsewhere"} {
			t.Run(name+" "+key, func(t *testing.T) {
				r := newRig(t)
				subscription := r.Paddle.SeedSubscription("active")
				spell := map[string]string{"id": subscription, "ref": "outbox:first"}
				r.enqueue(outbox.Message{Operation: "subscription.update", Key: "first", OrderingKey: key, Payload: `{"id":"` + subscription + `","custom_data":{"a":1}}`})
				r.add("subscription.pause", `{"subscription_id":%q,"effective_from":"immediately"}`, spell[names[0]])
				r.add("subscription.resume", `{"id":%q,"effective_from":"immediately"}`, spell[names[1]])
				r.Paddle.Script(paddletest.Fault{Method: "PATCH", Status: 503}, paddletest.Fault{Path: "*/pause", Status: 503, Times: 2})
				for range 5 {
					r.after(time.Hour)
				}
				r.Equal(r.effects(), []string{"subscription.update", "subscription.pause", "subscription.resume"})
			})
		}
	}
}

func TestAnUpdateByIDWaitsBehindAnEarlierOneByReference(t *testing.T) {
	r := newRig(t)
	made := r.enqueue(outbox.Message{Operation: "customer.create", Key: "c", Payload: `{"email":"ada@example.com"}`})
	r.add("customer.update", `{"id":"outbox:c","name":"First"}`)
	r.Paddle.Script(paddletest.Fault{Method: "PATCH", Status: 503})
	r.Drain()
	customer := r.Row(made).ResultID()
	r.add("customer.update", `{"customer_id":%q,"name":"Second"}`, customer)
	r.Equal(r.Drain(), outbox.Report{})
	r.after(time.Minute)
	r.Equal(r.Paddle.Get(customer)["name"], "Second")
}

func TestNextMonthsChangeHoldsUpNothingUntilItIsDue(t *testing.T) {
	r := newRig(t)
	customer, _ := r.Paddle.SeedCustomer()
	rename := func(name string, at time.Time) {
		r.enqueue(outbox.Message{Operation: "customer.update", At: at, Payload: map[string]string{"id": customer, "name": name}})
	}
	rename("Scheduled", r.Clock.Now().Add(30*24*time.Hour))
	rename("Today", time.Time{})
	r.Equal(r.Drain().Delivered, 1)
	r.Paddle.Script(paddletest.Fault{Status: 503})
	r.after(30 * 24 * time.Hour)
	rename("Last", time.Time{})
	r.Equal(r.Drain(), outbox.Report{})
	r.after(time.Minute)
	r.Equal(r.Paddle.Get(customer)["name"], "Last")
}

func TestNoRowOrIDCrossesFromSandboxToLive(t *testing.T) {
	r := newRig(t)
	signup := outbox.Message{Operation: "customer.create", Key: "c", Payload: `{"email":"ada@example.com"}`}
	r.enqueue(signup)
	r.Drain()
	old := r.sample("product.create")
	r.use(paddleoutbox.Config{APIKey: strings.Replace(paddletest.APIKey, "sdbx", "live", 1)})
	relay, _ := r.Outbox.Relay(r.Config)
	_, err := relay.Drain(t.Context())
	r.True(errors.Is(err, outbox.ErrCredentials))
	r.expect(old, outbox.Pending, "switch-paddle live")

	n, err := r.Outbox.SwitchPaddle(t.Context(), "live")
	r.True(err == nil && n == 1)
	r.retry(old)
	crossing, fresh := r.add("customer.update", `{"id":"outbox:c","name":"Ada"}`), r.sample("product.create")
	_, err = r.Outbox.Enqueue(t.Context(), r.DB, signup)
	r.True(errors.Is(err, outbox.ErrKeyConflict))
	r.Drain()
	r.expect(old, outbox.Failed, "other environment")
	r.expect(crossing, outbox.Failed, "before this file was switched")
	r.expect(fresh, outbox.Delivered)
	r.Equal(len(r.Paddle.Requests()), 2)
}
