// Package seller is the seller's side of software that runs on a customer's
// device: it turns the device's signed event into a Paddle call, so that the
// device needs no Paddle key.
package seller

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/literelay/literelay/consumer"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
)

// Install is the seller's own record of one device.
type Install struct{ Secret, SubscriptionID, PriceID string }

// Handler takes the events of one install.
func Handler(box *outbox.Outbox, install Install) (http.Handler, error) {
	handle := func(ctx context.Context, tx *sql.Tx, e consumer.Event) error {
		var change struct{ Seats int }
		if json.Unmarshal(e.Payload, &change) != nil || change.Seats < 1 {
			return fmt.Errorf("%w: seats must be 1 or more", consumer.ErrRefused)
		}
		_, err := paddleoutbox.NewQueue(box).Enqueue(ctx, tx, paddleoutbox.SubscriptionUpdate{
			SubscriptionID:       install.SubscriptionID,
			Items:                []paddleoutbox.Item{{PriceID: install.PriceID, Quantity: change.Seats}},
			ProrationBillingMode: paddleoutbox.ProratedImmediately,
		})
		return err
	}
	return consumer.NewHandler(consumer.Config{DB: box.DB(), Secrets: []string{install.Secret}, Handle: handle})
}
