package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// world is the shop and the two services that it talks to.
type world struct {
	out       io.Writer
	shop      *shop
	paddle    *paddletest.Server
	warehouse *warehouse
	config    outbox.Config
	closers   []func() error
}

func (w *world) open(ctx context.Context, dir string) (err error) {
	w.shop, w.warehouse = &shop{}, &warehouse{}
	w.closers = append(w.closers, w.shop.close, w.warehouse.close)
	if err := w.shop.open(ctx, filepath.Join(dir, "shop.db")); err != nil {
		return err
	}
	if err := w.warehouse.open(ctx, filepath.Join(dir, "warehouse.db")); err != nil {
		return err
	}
	// With refunds approved at once, nothing in Paddle would stop a second one.
	if w.paddle, err = paddletest.Listen("127.0.0.1:0", paddletest.Config{AutoApprove: true}); err != nil {
		return err
	}
	w.closers = append(w.closers, func() error { w.paddle.Close(); return nil })
	w.shop.price = w.paddle.SeedPrice(false)

	client, err := paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: w.paddle.URL, Rate: -1})
	if err != nil {
		return err
	}
	hook, err := webhook.New(webhook.Config{URL: w.warehouse.url, Secrets: []string{w.warehouse.secret}})
	if err != nil {
		return err
	}
	w.closers = append(w.closers, client.Close, hook.Close)
	w.config = outbox.Config{
		Routes: []outbox.Route{client.Route(), {Name: "warehouse", Match: "order.*", To: hook}},
		Logger: slog.New(slog.DiscardHandler),
	}
	w.config.Hooks, err = w.shop.hooks(ctx)
	return err
}

func (w *world) close() {
	for _, closeOne := range slices.Backward(w.closers) {
		_ = closeOne() // the files are about to be removed
	}
}

// relay returns a relay whose waits are short enough to watch.
func (w *world) relay(backoff time.Duration) (*outbox.Relay, error) {
	config := w.config
	config.BackoffBase = backoff
	return w.shop.box.Relay(config)
}

// pay has the buyer pay an order, and the shop learn of it. It returns the event's row.
func (w *world) pay(ctx context.Context, order int64) (int64, error) {
	var transaction string
	if err := w.shop.db.QueryRowContext(ctx, `SELECT paddle_id FROM orders WHERE id = ?`, order).Scan(&transaction); err != nil {
		return 0, err
	}
	if err := w.paddle.Complete(transaction); err != nil {
		return 0, err
	}
	return w.shop.markPaid(ctx, order)
}

func (w *world) say(format string, args ...any) { fmt.Fprintf(w.out, format+"\n", args...) }
