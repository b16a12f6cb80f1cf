package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddletest"
)

const (
	storyBackoff = 100 * time.Millisecond
	storyLimit   = 2 * time.Minute // only a fault would take it there
)

// tell runs the story. Every figure that it prints is read back, not assumed.
func (w *world) tell(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, storyLimit)
	defer stop()
	w.say("A small shop on a temporary SQLite file, a real relay, and a fake Paddle over HTTP.")
	w.say("The first backoff is %v here, and a minute by default.", storyBackoff)
	if err := w.commit(ctx); err != nil {
		return err
	}
	// Scripted before the relay starts, so that its first requests meet them.
	w.paddle.Script(paddletest.Fault{Status: 429, RetryAfter: "1"}, paddletest.Fault{Status: 503, Times: 3})
	relay, err := w.relay(storyBackoff)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return relay.Run(ctx) })
	group.Go(func() error {
		for _, chapter := range []func(context.Context) error{w.deliver, w.deadLetter, w.announce, w.refundOnce, w.reconcile} {
			if err := chapter(ctx); err != nil {
				return err
			}
		}
		stop()
		return nil
	})
	return group.Wait()
}

func (w *world) commit(ctx context.Context) error {
	w.say("\n1. The shop commits its own rows and its Paddle calls together.")
	for i, b := range []buyer{{name: "Ada", country: "GB", postalCode: "AB1 2CD"}, {name: "Bao", country: "SG"}, {name: "Cleo", country: "IE", backsOut: true}, {name: "Dara", country: "NO"}} {
		user, err := w.shop.signUp(ctx, b)
		if errors.Is(err, errBackedOut) {
			w.say("   %s's sign-up rolls back, and its calls with it.", b.name)
			continue
		}
		if err != nil {
			return err
		}
		order, err := w.shop.order(ctx, user, i+1)
		if err != nil {
			return err
		}
		w.say("   %s signs up and places order %d.", b.name, order)
	}
	status, err := w.shop.box.Status(ctx)
	w.say("   %d calls are queued, and %d requests have reached Paddle.", status.Pending, len(w.paddle.Requests()))
	return err
}

func (w *world) deliver(ctx context.Context) error {
	w.say("\n2. The relay starts. Paddle answers 429, then goes down.")
	if err := w.waitForAll(ctx); err != nil {
		return err
	}
	w.say("   It waited out %d × 429 and %d × 503, and %d calls took effect.",
		w.answers(http.StatusTooManyRequests), w.answers(http.StatusServiceUnavailable), len(w.paddle.Effects()))
	return nil
}

func (w *world) deadLetter(ctx context.Context) error {
	w.say("\n3. Emre signs up while Paddle fails every new customer.")
	w.paddle.Script(paddletest.Fault{Method: "POST", Path: "/customers", Status: 500, Times: -1})
	box := w.shop.box
	user, err := w.shop.signUp(ctx, buyer{name: "Emre", country: "SE"})
	if err != nil {
		return err
	}
	rows, err := box.List(ctx, outbox.Filter{Key: key("customer", user)})
	if err != nil || len(rows) == 0 {
		return errors.Join(errors.New("the sign-up's row cannot be read"), err)
	}
	row, err := box.Wait(ctx, rows[0].ID)
	if _, failed := errors.AsType[*outbox.FailedError](err); !failed {
		return errors.Join(fmt.Errorf("row %d did not fail", rows[0].ID), err)
	}
	w.say("   Row %d is a dead letter after %d attempts: %s.", row.ID, row.Attempts, clean.Cause(row.LastError))

	w.paddle.ClearFaults()
	dead, err := box.Retryable(ctx, outbox.Filter{})
	if err != nil {
		return err
	}
	revived, err := box.Retry(ctx, dead.Rows)
	if err != nil {
		return err
	}
	if row, err = box.Wait(ctx, row.ID); err != nil {
		return err
	}
	w.say("   Paddle recovers, and retry revives %d row. Emre is %s.", len(revived), row.ResultID())
	return w.waitForAll(ctx)
}

func (w *world) announce(ctx context.Context) error {
	w.say("\n4. Order 1 is paid. Its event goes by signed webhook to a warehouse that is down.")
	w.warehouse.down.Store(2)
	w.warehouse.mute.Store(true)
	event, err := w.pay(ctx, 1)
	if err == nil {
		err = w.follow(ctx, event)
	}
	if err != nil {
		return err
	}
	shipped, err := column[int64](ctx, w.warehouse.db, `SELECT order_id FROM shipments`)
	w.say("   The warehouse got it %d times and made %d shipment.", w.warehouse.received.Load(), len(shipped))
	return err
}

func (w *world) refundOnce(ctx context.Context) error {
	w.say("\n5. Ada gets $3.00 back. Paddle makes the refund, and its answer is lost.")
	w.paddle.Script(paddletest.Fault{Method: "POST", Path: "/adjustments", Applied: true, HangUp: true})
	refund, err := w.shop.refund(ctx, 1, "300")
	if err == nil {
		err = w.follow(ctx, refund)
	}
	if err != nil {
		return err
	}
	w.say("   The relay looked it up instead of sending it again. Paddle holds %d refund.", len(w.effects("adjustment.refund")))
	return nil
}

// follow waits for a row, and prints its attempts.
func (w *world) follow(ctx context.Context, id int64) error {
	if _, err := w.shop.box.Wait(ctx, id); err != nil {
		return err
	}
	row, err := w.shop.box.Inspect(ctx, id)
	if err != nil {
		return err
	}
	for _, try := range row.History {
		w.say("   attempt %d: %s", try.Attempt, clean.Cause(try.Error))
	}
	w.say("   attempt %d: %s", row.Attempts, row.Status)
	return nil
}

func (w *world) waitForAll(ctx context.Context) error {
	rows, err := w.shop.box.List(ctx, outbox.Filter{Status: outbox.Pending})
	for i := 0; i < len(rows) && err == nil; i++ {
		_, err = w.shop.box.Wait(ctx, rows[i].ID)
	}
	return err
}

func (w *world) answers(status int) (n int) {
	for _, r := range w.paddle.Requests() {
		if r.Status == status {
			n++
		}
	}
	return n
}
