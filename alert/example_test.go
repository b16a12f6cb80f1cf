package alert_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/literelay/literelay/alert"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	pool := must(sqlite.Open(":memory:"))
	must(outbox.Migrate(ctx, pool))
	box := must(outbox.New(ctx, pool))

	// A webhook.Destination with a Slack address would do as well.
	show := outbox.Handle("*", func(_ context.Context, _ outbox.Delivery, m alert.Message) error {
		fmt.Println(m.Text)
		return nil
	}).To
	watcher := must(alert.New(ctx, box, alert.Config{To: []outbox.Destination{show}, Name: "the shop"}))

	must(box.Enqueue(ctx, pool, outbox.Message{Operation: "order.paid"}))
	refuse := outbox.Handle("*", func(context.Context, outbox.Delivery, any) error {
		return outbox.Refuse(errors.New("no such order: 42"))
	})
	relay := must(box.Relay(outbox.Config{Routes: []outbox.Route{refuse}, Logger: slog.New(slog.DiscardHandler)}))
	must(relay.Drain(ctx))

	if err := watcher.Check(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// literelay: the shop needs attention.
	// • 1 row of order.paid failed: no such order (id 1). Run `literelay show 1`.
}
