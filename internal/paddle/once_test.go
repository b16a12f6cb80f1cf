package paddle_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

func TestARestoredBackupMovesNoMoneyAgain(t *testing.T) {
	r := newRig(t)
	price := r.Paddle.SeedPrice(false)
	found := []int64{r.sample("adjustment.refund"), r.sample("adjustment.credit"), r.sample("transaction.create"), r.sample("subscription.charge"),
		r.add("transaction.create", `{"items":[{"price_id":%q,"quantity":1}]}`, price), r.sample("customer.create")}
	unsure := []int64{
		r.charge(r.Paddle.SeedSubscription("active"), "immediately", catalog(price, 1)),
		r.charge(r.Paddle.SeedSubscription("active"), "next_billing_period", catalog(price, 1)),
		r.charge(r.Paddle.SeedSubscription("active"), "next_billing_period", inline),
	}
	restore := r.backup()
	r.Equal(r.Drain().Delivered, 9)
	for range 100 { // so that the look-up has pages to turn
		_, err := r.Paddle.Seed("/transactions", fmt.Sprintf(`{"items":[{"price_id":%q,"quantity":1}]}`, price))
		r.NoErr(err)
	}

	restore()
	r.after(20 * 24 * time.Hour)
	r.Equal(len(r.effects()), 9)
	for _, id := range found {
		r.True(r.expect(id, outbox.Delivered).ResultID() != "")
	}
	for _, id := range unsure {
		r.Equal(r.expect(id, outbox.Failed, "unknown outcome").Failure, outbox.Unknown)
	}
}

func TestAFailedLookUpProvesNothingAndTheDoubtSurvivesARetry(t *testing.T) {
	r := newRig(t)
	id := r.sample("address.create")
	r.Paddle.Script(lostAnswer, paddletest.Fault{Method: "GET", Status: 500, Times: -1})
	for range 6 {
		r.after(time.Hour)
	}
	r.Equal(r.expect(id, outbox.Failed).Failure, outbox.Unknown)
	r.True(r.Outbox.Correct(t.Context(), id, `{}`) != nil)
	r.retry()
	r.Drain()
	r.Paddle.ClearFaults()
	r.after(time.Hour)
	r.expect(id, outbox.Delivered)
	r.Equal(r.writes(), 1)
}

func TestARowIsLookedUpOnceMoreBeforeItDeadLetters(t *testing.T) {
	r := newRig(t)
	r.Config.MaxAttempts = 1
	landed := r.sample("product.create")
	r.Paddle.Script(lostAnswer, paddletest.Fault{Method: "POST", Status: 503})
	r.Drain()
	missed := r.sample("product.create")
	r.Drain()
	r.expect(missed, outbox.Pending)
	r.after(time.Minute)
	r.Equal(r.expect(landed, outbox.Delivered).Attempts, 1)
	row := r.expect(missed, outbox.Failed, "service_unavailable", "did not take effect")
	r.Equal([]any{row.Attempts, row.Failure, r.writes()}, []any{1, outbox.Exhausted, 2})
}

func TestLookUpsSeeArchivedAndCustomEntitiesOnLaterPages(t *testing.T) {
	r := newRig(t)
	id := r.add("product.create", `{"name":"Gift","tax_category":"standard","type":"custom"}`)
	r.Paddle.Script(lostAnswer)
	r.Drain()
	r.add("product.archive", `{"id":%q}`, r.Paddle.Effects()[0].ID)
	r.Drain()
	for range 450 {
		_, err := r.Paddle.Seed("/products", `{"name":"Other","tax_category":"standard","type":"custom"}`)
		r.NoErr(err)
	}
	r.after(time.Minute)
	r.expect(id, outbox.Delivered)
	r.Equal(r.effects(), []string{"product.create", "product.archive"})
}

func TestTransactionsWithNoCustomerShareOneScan(t *testing.T) {
	r := newRig(t)
	r.Config.Routes[0].Workers = 1
	price := r.Paddle.SeedPrice(false)
	for range 200 {
		r.add("transaction.create", `{"items":[{"price_id":%q,"quantity":1}]}`, price)
	}
	r.Equal(r.Drain().Delivered, 200)
	r.Equal(len(r.Paddle.Requests()), 400)
}

func TestACallThatIsAlreadyDoneIsDelivered(t *testing.T) {
	for _, name := range []string{"subscription.cancel", "subscription.pause", "subscription.resume", "subscription.activate", "customer.archive", "price.archive"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			again := r.enqueue(outbox.Message{Operation: name, Payload: r.Row(r.sample(name)).Payload})
			r.Drain()
			r.expect(again, outbox.Delivered)
			r.Equal(r.effects(), []string{name})
		})
	}
}

func TestACallThatOnlyLooksDoneFails(t *testing.T) {
	r := newRig(t)
	leaving, pausing := r.Paddle.SeedSubscription("active"), r.Paddle.SeedSubscription("active")
	customer, _ := r.Paddle.SeedCustomer()
	r.add("subscription.cancel", `{"id":%q}`, leaving)
	r.add("subscription.pause", `{"id":%q}`, pausing)
	r.add("customer.archive", `{"id":%q}`, customer)
	revision := r.sample("transaction.revise")
	group := r.sample("discount_group.create")
	r.Drain()
	for id, want := range map[int64]string{
		r.add("subscription.resume", `{"id":%q,"effective_from":"immediately"}`, leaving):                        `a cancel is scheduled. To remove it, enqueue subscription.update with {"subscription_id":"` + leaving,
		r.add("subscription.cancel", `{"id":%q}`, pausing):                                                       "a pause is scheduled",
		r.add("subscription.pause", `{"id":%q}`, r.Paddle.SeedSubscription("canceled")):                          "canceled",
		r.add("subscription.activate", `{"id":%q}`, r.Paddle.SeedSubscription("canceled")):                       "paddle subscription_",
		r.add("customer.update", `{"id":%q,"status":"archived","name":"New"}`, customer):                         "entity_archived",
		r.enqueue(outbox.Message{Operation: "transaction.revise", Payload: r.Row(revision).Payload}):             "already revised",
		r.enqueue(outbox.Message{Operation: "discount_group.create", Payload: r.Row(group).Payload}):             r.Row(group).ResultID(),
		r.add("payment_method.delete", `{"customer_id":%q,"id":"paymtd_%s"}`, customer, strings.Repeat("0", 26)): "not_found",
	} {
		r.Drain()
		r.expect(id, outbox.Failed, want)
	}
}

func TestAnExistingCustomerIsAdoptedOnlyOnRequest(t *testing.T) {
	r := newRig(t)
	theirs, err := r.Paddle.Seed("/customers", `{"email":"ada+1@example.com"}`)
	r.NoErr(err)
	id := r.add("customer.create", `{"email":"ada+1@example.com"}`)
	r.Paddle.Script(paddletest.Fault{Method: "POST", HangUp: true}) // even after a lost answer
	r.Drain()
	r.after(time.Minute)
	r.expect(id, outbox.Failed, "customer_already_exists", theirs+" exists, and this row did not make it")

	r.use(paddleoutbox.Config{AdoptCustomers: true})
	r.retry()
	r.Drain()
	r.Equal(r.expect(id, outbox.Delivered).ResultID(), theirs)
}

func TestAPersonCanRecordWhatARowMade(t *testing.T) {
	r := newRig(t)
	theirs, _ := r.Paddle.Seed("/customers", `{"email":"ada@example.com"}`)
	id := r.enqueue(outbox.Message{Operation: "customer.create", Key: "ada", Payload: `{"email":"ada@example.com"}`})
	address := r.add("address.create", `{"customer_id":"outbox:ada","country_code":"DE"}`)
	r.Drain()
	for _, wrong := range []string{"", "pro_" + theirs[4:], theirs + "/"} {
		r.True(r.Outbox.MarkDelivered(t.Context(), id, wrong) != nil)
	}
	r.NoErr(r.Outbox.MarkDelivered(t.Context(), id, theirs))
	r.Drain()
	r.True(strings.Contains(string(r.expect(address, outbox.Delivered).Result), theirs))
}

func TestAWrongClockHidesNothingFromALookUp(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for name, jumps := range map[string][2]time.Duration{"fast": {year, 0}, "slow": {-year, 0}, "fast, then put right": {year, 3*24*time.Hour - year}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Paddle = paddletest.Start(t, paddletest.Config{})
			r.use(paddleoutbox.Config{})
			r.Clock.Advance(jumps[0])
			r.sample("transaction.create")
			r.sample("subscription.charge")
			restore := r.backup()
			r.Drain()
			restore()
			r.Equal(r.after(jumps[1]).Delivered, 2)
			r.Equal(len(r.effects()), 2)
		})
	}
}

func TestALookUpStillReachesBackOnceTheClocksAgree(t *testing.T) {
	const lead = 30 * 24 * time.Hour
	r := newRig(t)
	var behind atomic.Int64
	behind.Store(int64(lead))
	r.Paddle = paddletest.Start(t, paddletest.Config{Now: func() time.Time { return r.Clock.Now().Add(-time.Duration(behind.Load())) }})
	r.use(paddleoutbox.Config{})
	id := r.sample("transaction.create")
	r.Paddle.Script(lostAnswer)
	r.Drain()
	r.expect(id, outbox.Pending, "answer lost")

	behind.Store(0) // a month later, with our clock put right
	r.use(paddleoutbox.Config{})
	r.after(time.Hour)
	r.expect(id, outbox.Delivered)
	r.Equal(r.effects(), []string{"transaction.create"})
}

func TestResendStandsInForALookUpThatFailsButNotForOneThatFinds(t *testing.T) {
	r := newRig(t)
	r.Config.MaxAttempts, r.Config.Routes[0].Workers = 1, 1
	landed, missed := r.sample("product.create"), r.sample("product.create")
	r.Paddle.Script(lostAnswer, paddletest.Fault{Method: "POST", HangUp: true}, paddletest.Fault{Method: "GET", Status: 500, Times: 3})
	r.Drain()
	r.after(time.Minute)
	for _, id := range []int64{missed, landed} {
		r.Equal(r.expect(id, outbox.Failed).Failure, outbox.Unknown)
		r.NoErr(r.Outbox.Resend(t.Context(), id))
		r.Drain()
		r.expect(id, outbox.Delivered)
	}
	r.Equal(len(r.effects()), 2)
}

func TestAShortKeyDoesNotSpoilAResult(t *testing.T) {
	r := newRig(t)
	r.use(paddleoutbox.Config{APIKey: "test"})
	id := r.add("customer.create", `{"email":"test@example.com"}`)
	r.Drain()
	r.True(strings.Contains(string(r.Row(id).Result), "test@example.com"))
}
