package upgrade_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddletest"
)

var record = flag.Bool("record", false, "write the database of the current format, which must not exist yet")

// TestRecord makes a database with a row in every state. A row's key names its state.
func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("run with -record after adding a migration")
	}
	is, env, ctx := is.New(t), outboxtest.New(t), t.Context()
	env.Clock.Advance(recorded.Sub(env.Clock.Now()))
	down := errors.New("down")
	var midDelivery func()
	handler := outbox.HandlerFunc(func(_ context.Context, d outbox.Delivery) (json.RawMessage, error) {
		if d.Key == "leased" {
			midDelivery()
		}
		return nil, map[string]error{
			"backoff": down, "exhausted": down, "refused": outbox.Refuse(down), "overtaken": outbox.Refuse(down), "failure-hook": outbox.Refuse(down),
			"waiting": outbox.RetryAfter(time.Hour, down), "throttled": outbox.Throttle(time.Hour, down),
		}[d.Key]
	})
	env.Config.Routes = append(env.Config.Routes, outbox.Route{Match: "event", To: handler}, outbox.Route{Match: "hooked", To: handler},
		outbox.Route{Match: "frail", To: handler, MaxAttempts: 1}, outbox.Route{Match: "limited", To: handler})
	broken := func(context.Context, *sql.Tx, outbox.Row) error { return down }
	env.Config.Hooks = []outbox.Hook{{Match: "hooked", OnDelivered: broken, OnFailed: broken}}
	add := func(key, operation, orderingKey, payload string, later time.Duration) int64 {
		id, err := env.Outbox.Enqueue(ctx, env.DB, outbox.Message{
			Key: key, Operation: operation, OrderingKey: orderingKey, Payload: payload, Meta: `{"n":1}`, At: env.Clock.Now().Add(later)})
		is.NoErr(err)
		return id
	}
	customer := func(key string) { add(key, "customer.create", "", `{"email":"`+key+`@example.com"}`, 0) }

	customer("pruned")
	env.Drain()
	_, err := env.Outbox.Prune(ctx, outbox.Pruning{Before: env.Clock.Now().Add(time.Second)})
	is.NoErr(err)
	env.Config.MaxAttempts = 1
	env.Paddle.Script(paddletest.Fault{Status: 503, Times: 2})
	customer("unknown")
	env.Drain()
	env.Clock.Advance(time.Minute)
	env.Drain()
	env.Config.MaxAttempts = 0
	env.Paddle.Script(paddletest.Fault{Status: 503})
	customer("in-doubt")
	add("referring", "address.create", "", `{"customer_id":"outbox:in-doubt","country_code":"DE"}`, 0)
	add("joins-when-due", "customer.update", "", `{"id":"outbox:in-doubt","name":"Later"}`, 24*time.Hour)
	for _, row := range [][3]string{
		{"overtaken", "event", "a"}, {"delivered", "event", "a"}, {"backoff", "event", "b"}, {"behind", "event", "b"}, {"exhausted", "frail", "c"},
		{"blocked", "event", "c"}, {"refused", "event", "d"}, {"waiting", "event"}, {"throttled", "limited"}, {"unrouted", "other"},
		{"hook", "hooked"}, {"failure-hook", "hooked"}, {"edited", "event", "b"},
	} {
		add(row[0], row[1], row[2], `{}`, 0)
	}
	add("scheduled", "event", "", `{}`, 24*time.Hour)
	is.NoErr(env.Outbox.Discard(ctx, add("discarded", "event", "", `{}`, 0)))
	env.Drain()

	// The copy is taken in mid-delivery, as a crash would leave the file.
	sending, copied := make(chan bool), make(chan bool)
	env.Paddle.Script(paddletest.Fault{HangUp: true, Before: func() { close(sending); <-copied }})
	midDelivery = func() {
		defer close(copied)
		<-sending
		_, err = env.DB.Exec(fmt.Sprintf(`BEGIN; UPDATE paddle_outbox SET payload = '{"edited":true}' WHERE idempotency_key = 'edited';
			INSERT INTO paddle_outbox (operation, payload, idempotency_key) VALUES ('event', '{}', 'unseen'); COMMIT;
			VACUUM INTO 'testdata/format-%d.db'`, db.Version))
	}
	is.NoErr(env.Outbox.Pause(ctx, "frail"))
	add("ready", "frail", "", `{}`, 0)
	add("suspect", "frail", "", `{}`, 0)
	_, err = env.DB.Exec(`INSERT INTO paddle_outbox (operation, payload, idempotency_key, created_at) VALUES ('frail', '{}', 'invalid', 'today')`)
	is.NoErr(err)
	is.NoErr(env.Outbox.Pause(ctx, "invalid"))
	env.Drain()
	_, err = env.DB.Exec(`UPDATE paddle_outbox_queue SET state = 2, memo = '{"crashes":2}' WHERE id = (SELECT id FROM paddle_outbox WHERE idempotency_key = 'suspect')`)
	is.NoErr(err)
	customer("sending")
	add("leased", "event", "", `{}`, 0)
	env.Drain()
	is.NoErr(err)
}
