package paddleoutbox_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

func ExampleInbox() {
	ctx := context.Background()
	pool, err := sqlite.Open(":memory:")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := outbox.Migrate(ctx, pool); err != nil {
		log.Fatal(err)
	}
	box, err := outbox.New(ctx, pool)
	if err != nil {
		log.Fatal(err)
	}
	inbox, err := paddleoutbox.NewInbox(ctx, box, paddleoutbox.InboxConfig{Secret: "pdl_ntfset_example"})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("POST /paddle", inbox)

	// Paddle sends the same event twice.
	body := `{"event_id":"evt_01jt0000000000000000000001","event_type":"adjustment.updated",
		"occurred_at":"2024-04-12T13:16:10Z","data":{"id":"adj_01jt0000000000000000000002","status":"approved"}}`
	for range 2 {
		req := httptest.NewRequest(http.MethodPost, "/paddle", strings.NewReader(body))
		req.Header.Set("Paddle-Signature", paddletest.Sign("pdl_ntfset_example", time.Now(), []byte(body)))
		mux.ServeHTTP(httptest.NewRecorder(), req)
	}

	type adjustmentEvent struct {
		Data   struct{ Status string }
		Outbox struct{ Stale bool }
	}
	relay, err := box.Relay(outbox.Config{Routes: []outbox.Route{
		outbox.Handle("paddle.adjustment.*", func(_ context.Context, d outbox.Delivery, e adjustmentEvent) error {
			if !e.Outbox.Stale {
				fmt.Println(d.Operation, e.Data.Status)
			}
			return nil
		}),
	}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := relay.Drain(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: paddle.adjustment.updated approved
}
