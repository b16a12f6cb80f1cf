package paddle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddletest"
)

const inline = `{"quantity":1,"price":{"description":"Overage","unit_price":{"amount":"500","currency_code":"USD"},
	"product":{"name":"Overage","tax_category":"standard"}}}`

func catalog(price string, quantity int) string {
	return fmt.Sprintf(`{"price_id":%q,"quantity":%d}`, price, quantity)
}

func (r *rig) charge(subscription, when, item string) int64 {
	return r.add("subscription.charge", `{"subscription_id":%q,"effective_from":%q,"items":[%s]}`, subscription, when, item)
}

// unmarked runs a test for each kind of charge whose token cannot be seen.
func unmarked(t *testing.T, test func(r *rig, subscription string, charge func() int64)) {
	for _, kind := range []string{"immediately catalog", "next_billing_period catalog", "next_billing_period inline"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t)
			subscription, item := r.Paddle.SeedSubscription("active"), inline
			when, how, _ := strings.Cut(kind, " ")
			if how == "catalog" {
				item = catalog(r.Paddle.SeedPrice(false), 2)
			}
			test(r, subscription, func() int64 { return r.charge(subscription, when, item) })
		})
	}
}

func TestEqualChargesThatRowsAccountForAllGoOut(t *testing.T) {
	unmarked(t, func(r *rig, subscription string, charge func() int64) {
		// Daily ones fall on the very edge of the look-up's window.
		for i, gap := range []time.Duration{0, 0, time.Hour, 23 * time.Hour, 24 * time.Hour, 24*time.Hour - time.Second, 24*time.Hour + time.Second} {
			r.Clock.Advance(gap)
			id := charge()
			r.Drain()
			r.expect(id, outbox.Delivered)
			r.Equal(len(r.effects()), i+1)
			_, err := r.Outbox.Prune(r.t.Context(), outbox.Pruning{Before: r.Clock.Now().Add(time.Second)})
			r.NoErr(err)
		}
		r.Clock.Advance(26 * 24 * time.Hour)
		r.NoErr(r.Paddle.Renew(subscription))
		for _, gap := range []time.Duration{time.Hour, 48 * time.Hour} {
			r.Clock.Advance(gap)
			id := charge()
			r.Drain()
			r.expect(id, outbox.Delivered)
		}
	})
}

func TestAChargeThatSurelyDidNotLandIsSentAgain(t *testing.T) {
	unmarked(t, func(r *rig, _ string, charge func() int64) {
		charge()
		r.Drain()
		id := charge()
		r.Paddle.Script(paddletest.Fault{Method: "POST", HangUp: true})
		r.Drain()
		r.after(time.Minute)
		r.expect(id, outbox.Delivered)
		r.Equal(len(r.effects()), 2)
	})
}

func TestAChargeThatMayHaveLandedWaitsForAPerson(t *testing.T) {
	unmarked(t, func(r *rig, _ string, charge func() int64) {
		charge()
		r.Drain()
		id, next := charge(), charge()
		r.Paddle.Script(lostAnswer)
		r.Drain()
		r.after(time.Minute)
		for _, retry := range []func(){func() {}, func() { r.retry() }, func() { r.retry(id) }} {
			retry()
			r.after(time.Hour)
			r.Equal(r.expect(id, outbox.Failed, "no other row accounts for").Failure, outbox.Unknown)
			r.expect(next, outbox.Pending)
		}
		d, err := r.Outbox.Inspect(r.t.Context(), id)
		r.NoErr(err)
		r.True(strings.Contains(d.Check, "one-time charge") && strings.Contains(d.Advice, "--resend"))

		r.NoErr(r.Outbox.MarkDelivered(r.t.Context(), id, "")) // now it accounts for that charge
		r.Drain()
		r.expect(next, outbox.Delivered)
		r.Equal(len(r.effects()), 3)
	})
}

func TestResendOverridesTheDoubtForOneSend(t *testing.T) {
	unmarked(t, func(r *rig, _ string, charge func() int64) {
		id := charge()
		r.Paddle.Script(lostAnswer, paddletest.Fault{Method: "POST", Status: 429}, lostAnswer)
		r.Drain()
		r.after(time.Minute)
		r.NoErr(r.Outbox.Resend(r.t.Context(), id))
		for range 4 {
			r.after(time.Minute)
		}
		r.expect(id, outbox.Failed, "unknown outcome")
		r.Equal(len(r.effects()), 2)
	})
}

func TestADeferredChargeIsNotRepeatedAfterARenewalHasBilledIt(t *testing.T) {
	unmarked(t, func(r *rig, subscription string, charge func() int64) {
		id := charge()
		r.Paddle.Script(lostAnswer)
		r.Drain()
		r.NoErr(r.Paddle.Renew(subscription))
		r.after(time.Minute)
		r.True(r.Row(id).Status != outbox.Pending)
		r.Equal(len(r.effects()), 1)
	})
}
