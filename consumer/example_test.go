package consumer_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/literelay/literelay/consumer"
	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/outbox"
)

func ExampleNewHandler() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.Exec("CREATE TABLE shipments (order_id INTEGER)")
	check(err)
	check(consumer.CreateTable(ctx, db))

	handler, err := consumer.NewHandler(consumer.Config{
		DB:      db,
		Secrets: []string{secret},
		Handle: func(ctx context.Context, tx *sql.Tx, e consumer.Event) error {
			_, err := tx.ExecContext(ctx, "INSERT INTO shipments VALUES (json_extract(?, '$.order'))", string(e.Payload))
			return err
		},
	})
	check(err)
	server := httptest.NewServer(handler)
	defer server.Close()

	// The same row arrives twice, as it does when an answer is lost.
	to, err := webhook.New(webhook.Config{URL: server.URL, Secrets: []string{secret}})
	check(err)
	for range 2 {
		_, err = to.Deliver(ctx, outbox.Delivery{Key: "paid:42", Operation: "order.paid", Payload: []byte(`{"order":42}`)})
		check(err)
	}

	var shipped string
	check(db.QueryRow("SELECT group_concat(order_id) FROM shipments").Scan(&shipped))
	fmt.Println("shipped", shipped)
	// Output: shipped 42
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
