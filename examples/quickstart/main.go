// Quickstart is the README's program: an order and its event commit together,
// and a relay in the same process delivers the event.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

type Order struct{ Cents int }

func main() {
	ctx := context.Background()
	db := must(sqlite.Open("shop.db")) // or the *sql.DB that you already have
	defer db.Close()
	must(db.Exec(`CREATE TABLE IF NOT EXISTS orders (cents)`))
	must(outbox.Migrate(ctx, db))
	box := must(outbox.New(ctx, db))

	tx := must(db.Begin())
	must(tx.Exec(`INSERT INTO orders VALUES (4200)`))
	must(box.Enqueue(ctx, tx, outbox.Message{Operation: "order.paid", Payload: Order{4200}}))
	must(0, tx.Commit()) // both rows, or neither

	relay := must(box.Relay(outbox.Config{Routes: []outbox.Route{
		outbox.Handle("order.*", func(_ context.Context, d outbox.Delivery, o Order) error {
			fmt.Println(d.Operation, o.Cents)
			return nil // an error would be retried
		}),
	}}))
	must(relay.Drain(ctx)) // a server calls relay.Run(ctx)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
