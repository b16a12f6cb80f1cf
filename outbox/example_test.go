package outbox_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func example() (context.Context, *sql.DB, *outbox.Outbox) {
	ctx, db := context.Background(), must(sqlite.Open(":memory:"))
	must(outbox.Migrate(ctx, db))
	return ctx, db, must(outbox.New(ctx, db))
}

var quiet = slog.New(slog.DiscardHandler)

func ExampleOutbox_Enqueue() {
	ctx, db, box := example()
	defer db.Close()
	tx := must(db.Begin())

	id, err := box.Enqueue(ctx, tx, outbox.Message{
		Operation:   "trial.ending",
		Payload:     map[string]int{"user": 42},
		Key:         "trial:42",                          // a second call adds no row
		OrderingKey: "trial:42",                          // rows that share it go in order
		At:          time.Now().Add(14 * 24 * time.Hour), // not before
		Meta:        map[string]string{"by": "sign-up"},  // for hooks; never sent
	})

	must(id, errors.Join(err, tx.Commit()))
	fmt.Println(must(box.Get(ctx, id)).Status)
	// Output: pending
}

func ExampleHandle() {
	ctx, db, box := example()
	defer db.Close()
	type Mail struct{ To string }
	errMailboxFull := errors.New("mailbox full")
	send := func(context.Context, string, string) error { return errMailboxFull }

	route := outbox.Handle("mail.*", func(ctx context.Context, d outbox.Delivery, m Mail) error {
		if m.To == "" {
			return outbox.Refuse(errors.New("no address")) // fails at once
		}
		err := send(ctx, m.To, d.Key)
		if errors.Is(err, errMailboxFull) {
			return outbox.RetryAfter(time.Hour, err) // spends no attempt
		}
		return err // nil is delivered; any other error backs off
	})

	must(box.EnqueueMany(ctx, db, []outbox.Message{{Operation: "mail.welcome"}, {Operation: "mail.welcome", Payload: Mail{"ada@example.com"}}}))
	relay := must(box.Relay(outbox.Config{Routes: []outbox.Route{route}, Logger: quiet}))
	fmt.Printf("%+v\n", must(relay.Drain(ctx)))
	// Output: {Delivered:0 Failed:1 Retrying:0 Waiting:1}
}

func ExampleHook() {
	ctx, db, box := example()
	defer db.Close()
	must(db.Exec(`CREATE TABLE users (id, paddle_id); INSERT INTO users VALUES (42, NULL)`))
	route := outbox.Route{Match: "*", To: outbox.HandlerFunc(func(context.Context, outbox.Delivery) (json.RawMessage, error) {
		return json.RawMessage(`{"id":"ctm_1"}`), nil
	})}

	hook := outbox.Hook{
		Match: "customer.create",
		OnDelivered: func(ctx context.Context, tx *sql.Tx, row outbox.Row) error {
			_, err := tx.ExecContext(ctx, `UPDATE users SET paddle_id = ? WHERE id = json_extract(?, '$.user_id')`,
				row.ResultID(), string(row.Meta))
			return err
		},
	}

	id := must(box.Enqueue(ctx, db, outbox.Message{Operation: "customer.create", Meta: `{"user_id":42}`}))
	relay := must(box.Relay(outbox.Config{Routes: []outbox.Route{route}, Hooks: []outbox.Hook{hook}, NoPaddle: true, Logger: quiet}))
	must(relay.Drain(ctx))
	var stored string
	must(0, db.QueryRow(`SELECT paddle_id FROM users`).Scan(&stored))
	fmt.Println(must(box.Wait(ctx, id)).Status, stored)
	// Output: delivered ctm_1
}

func ExampleOutbox_Retry() {
	ctx, db, box := example()
	defer db.Close()
	must(db.Exec(`INSERT INTO paddle_outbox (operation, payload, status) VALUES ('mail.welcome', '{}', 'failed')`))

	selection := must(box.Retryable(ctx, outbox.Filter{Operation: "mail.*"}))
	reset := must(box.Retry(ctx, selection.Rows))

	fmt.Println(reset)
	// Output: [1]
}
