package paddle_test

import (
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/fixtures"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
)

func TestEveryOperationIsDelivered(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	env.Config.Logger = slog.New(slog.DiscardHandler)
	is.Equal(fixtures.Operations(), operation.Names())
	for _, name := range operation.Names() {
		payload, err := fixtures.Prepare(env.Paddle, name)
		is.NoErr(err)
		id, err := env.Outbox.Enqueue(t.Context(), env.DB, outbox.Message{Operation: name, Payload: payload})
		is.NoErr(err)
		env.Drain()
		if row := env.Row(id); row.Status != outbox.Delivered {
			t.Error(name, row.LastError)
		}
	}
	_, _ = json.Valid, time.Second
}
