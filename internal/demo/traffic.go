package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// trade keeps the shop busy until ctx ends. It starts with each kind of trouble, so
// that the dashboard has something to show at once.
func (w *world) trade(ctx context.Context) error {
	w.paddle.Misbehave(mischief)
	troubles := []func(context.Context) error{w.takenEmail, w.refundTooMuch, w.staleSubscription, w.badAddress}
	for _, trouble := range troubles {
		if err := trouble(ctx); err != nil {
			return err
		}
	}
	for {
		act := w.sell
		switch n := rand.IntN(100); {
		case n < 2:
			act = troubles[rand.IntN(len(troubles))]
		case n < 5:
			w.warehouse.down.Store(2)
		case n < 12:
			act = func(ctx context.Context) error { return w.refundLatest(ctx, "250") }
		case n < 40:
			act = w.manageSubscription
		}
		if err := act(ctx); err != nil {
			return err
		}
		if err := w.collect(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rand.N(1500 * time.Millisecond)):
		}
	}
}

func mischief(r *http.Request) *paddletest.Fault {
	switch n := rand.IntN(200); {
	case n == 0:
		return &paddletest.Fault{Status: 429, RetryAfter: "5"}
	case n < 3:
		return &paddletest.Fault{Status: 502, HTML: true}
	case n < 6:
		return &paddletest.Fault{Status: 503}
	case n < 9 && r.Method != http.MethodGet:
		return &paddletest.Fault{Applied: true, HangUp: true}
	}
	return &paddletest.Fault{Delay: rand.N(300 * time.Millisecond)}
}

func anyOf[T any](values ...T) T { return values[rand.IntN(len(values))] }

func newBuyer() buyer {
	name := anyOf("Farah", "Goran", "Hana", "Ines", "Jonas", "Kofi", "Lena", "Mateo")
	return buyer{name: fmt.Sprint(name, rand.IntN(1e7)), country: anyOf("SG", "IE", "NO", "SE", "JP")}
}

func (w *world) sell(ctx context.Context) error {
	user, err := w.shop.signUp(ctx, newBuyer())
	if err == nil {
		_, err = w.shop.order(ctx, user, 1+rand.IntN(4))
	}
	return err
}

// collect has buyers pay the orders that Paddle knows of.
func (w *world) collect(ctx context.Context) error {
	orders, err := column[int64](ctx, w.shop.db, `SELECT id FROM orders WHERE NOT paid AND paddle_id IS NOT NULL`)
	for i := 0; i < len(orders) && err == nil; i++ {
		_, err = w.pay(ctx, orders[i])
	}
	return err
}

func (w *world) refundLatest(ctx context.Context, amount string) error {
	var order int64
	err := w.shop.db.QueryRowContext(ctx, `SELECT max(id) FROM orders WHERE paid`).Scan(&order)
	if err == nil {
		_, err = w.shop.refund(ctx, order, amount)
	}
	return err
}

func (w *world) manageSubscription(ctx context.Context) error {
	id := w.paddle.SeedSubscription("active")
	now, with := paddleoutbox.Immediately, paddleoutbox.With
	storage := paddleoutbox.InlinePrice{
		Description: "Extra storage", UnitPrice: paddleoutbox.Money{Amount: "450", CurrencyCode: "USD"},
		Product: paddleoutbox.InlineProduct{Name: "Storage", TaxCategory: "saas"},
	}
	_, err := w.shop.queue.EnqueueMany(ctx, w.shop.db, anyOf([][]paddleoutbox.Entry{
		{with(paddleoutbox.SubscriptionCancel{SubscriptionID: id})},
		{with(paddleoutbox.SubscriptionCancel{SubscriptionID: id, EffectiveFrom: now}, paddleoutbox.At(time.Now().Add(5*time.Minute)))},
		{with(paddleoutbox.SubscriptionCharge{SubscriptionID: id, EffectiveFrom: now, Items: []paddleoutbox.Item{{Price: storage, Quantity: 1}}})},
		{with(paddleoutbox.SubscriptionPause{SubscriptionID: id, EffectiveFrom: now}), with(paddleoutbox.SubscriptionResume{SubscriptionID: id, EffectiveFrom: now})},
	}...)...)
	return err
}

func (w *world) takenEmail(ctx context.Context) error {
	_, err := w.shop.queue.EnqueueAlone(ctx, paddleoutbox.CustomerCreate{Email: buyer{name: "Ada"}.email()})
	return err
}

func (w *world) refundTooMuch(ctx context.Context) error { return w.refundLatest(ctx, "99000") }

func (w *world) staleSubscription(ctx context.Context) error {
	_, err := w.shop.queue.EnqueueAlone(ctx, paddleoutbox.SubscriptionPause{SubscriptionID: w.paddle.SeedSubscription("canceled")})
	return err
}

func (w *world) badAddress(ctx context.Context) error {
	b := newBuyer()
	b.country = "US" // which needs a postal code
	_, err := w.shop.signUp(ctx, b)
	return err
}
