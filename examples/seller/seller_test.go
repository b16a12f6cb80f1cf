package seller_test

import (
	"encoding/base64"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/consumer"
	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/examples/seller"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
)

func TestADevicesEventBecomesOnePaddleCall(t *testing.T) {
	is := is.New(t)
	shop, device := outboxtest.New(t), outboxtest.New(t)
	install := seller.Install{
		Secret:         "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("x", 32))),
		SubscriptionID: shop.Paddle.SeedSubscription("active"), PriceID: shop.Paddle.SeedPrice(true),
	}
	is.NoErr(consumer.CreateTable(t.Context(), shop.DB))
	handler, err := seller.Handler(shop.Outbox, install)
	is.NoErr(err)
	server := httptest.NewServer(handler)
	defer server.Close()
	to, err := webhook.New(webhook.Config{URL: server.URL, Secrets: []string{install.Secret}})
	is.NoErr(err)
	defer to.Close()
	device.Config.Routes = []outbox.Route{{Match: "seats.changed", To: to}}

	_, err = device.DB.Exec(`INSERT INTO paddle_outbox (operation, payload, ordering_key)
		VALUES ('seats.changed', '{"seats":9}', 'seats'), ('seats.changed', '{"seats":0}', 'seats')`)
	is.NoErr(err)
	is.Equal(device.Drain(), outbox.Report{Delivered: 1, Failed: 1})
	_, err = device.DB.Exec(`UPDATE paddle_outbox SET status = 'pending' WHERE id = 1`) // as if its answer was lost
	is.NoErr(err)
	is.Equal(device.Drain().Delivered, 1)

	is.Equal(shop.Drain().Delivered, 1)
	is.True(strings.Contains(string(shop.Paddle.Effects()[0].Body), `"quantity":9`))
}
