// Package upgrade_test opens a database of every format that was ever released.
// The files in testdata are never changed.
package upgrade_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
)

// recorded is the time on the clock of every recording.
var recorded = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func TestEveryFormatOpensWholeAndDrains(t *testing.T) {
	for format := 1; format <= db.Version; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) { drains(t, open(t, format)) })
	}
}

func open(t *testing.T, format int) *outboxtest.Env {
	is := is.New(t)
	stored, err := os.ReadFile(fmt.Sprintf("testdata/format-%d.db", format))
	is.NoErr(err)
	path := filepath.Join(t.TempDir(), "app.db")
	is.NoErr(os.WriteFile(path, stored, 0o600))
	pool, err := sqlite.Open(path)
	is.NoErr(err)
	t.Cleanup(func() { pool.Close() })
	env := outboxtest.On(t, pool)
	env.Clock.Advance(recorded.Add(48 * time.Hour).Sub(env.Clock.Now()))
	return env
}

func drains(t *testing.T, env *outboxtest.Env) {
	is, ctx := is.New(t), t.Context()
	var mu sync.Mutex
	var sent []string
	env.Config.Routes = append(env.Config.Routes, outbox.Route{Match: "*", To: outbox.HandlerFunc(func(_ context.Context, d outbox.Delivery) (json.RawMessage, error) {
		mu.Lock()
		defer mu.Unlock()
		sent = append(sent, d.Key+strings.TrimPrefix(string(d.Payload), "{}"))
		return nil, nil
	})})
	keys := func(status string) string {
		rows, err := env.Outbox.List(ctx, outbox.Filter{Status: status})
		is.NoErr(err)
		var keys []string
		for _, row := range slices.Backward(rows) {
			keys = append(keys, row.Key)
		}
		return strings.Join(keys, " ")
	}
	changes, err := outbox.Repair(ctx, env.DB)
	is.True(err == nil && len(changes) == 0) // its schema is today's
	status, err := env.Outbox.Status(ctx)
	is.NoErr(err)
	is.Equal([]any{status.Counts, status.Unknown, status.Paddle}, []any{outbox.Counts{Pending: 19, Delivered: 2, Failed: 4, Discarded: 1}, int64(1), "sandbox"})

	_, err = env.Outbox.Resume(ctx, "")
	is.NoErr(err)
	env.Drain()
	is.Equal(keys(outbox.Pending), "blocked sending") // Paddle is given its time to settle
	is.Equal(keys(outbox.Failed), "unknown overtaken exhausted refused failure-hook invalid")

	selection, err := env.Outbox.Retryable(ctx, outbox.Filter{})
	is.NoErr(err)
	_, err = env.Outbox.Retry(ctx, selection.Rows)
	is.NoErr(err)
	env.Clock.Advance(time.Hour)
	env.Drain()
	is.Equal(keys(outbox.Pending)+"|"+keys(outbox.Failed)+"|"+keys(outbox.Discarded), "|overtaken invalid|discarded")
	is.True(slices.Index(sent, "backoff") < slices.Index(sent, "behind") && slices.Index(sent, "exhausted") < slices.Index(sent, "blocked"))
	slices.Sort(sent)
	is.Equal(strings.Join(sent, " "),
		`backoff behind blocked edited{"edited":true} exhausted failure-hook leased ready refused scheduled suspect throttled unrouted unseen waiting`)

	lookUps := 0
	for _, request := range env.Paddle.Requests() {
		if request.Method == "GET" {
			lookUps++
		}
	}
	is.Equal([]int{lookUps, len(env.Paddle.Effects())}, []int{4, 5}) // no doubt was forgotten
	first, err := env.Outbox.Enqueue(ctx, env.DB, outbox.Message{
		Key: "pruned", Operation: "customer.create", Payload: `{"email":"pruned@example.com"}`, Meta: `{"n":1}`})
	is.True(err == nil && first == 1)
}
