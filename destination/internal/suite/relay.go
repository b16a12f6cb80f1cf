package suite

import (
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

// backlog returns a relay to one destination, on a new file that holds rows,
// and a function that counts those not yet delivered.
func backlog(t testing.TB, rows int, to outbox.Destination, c outbox.Config) (relay *outbox.Relay, left func() int) {
	is, ctx := is.New(t), t.Context()
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "app.db"))
	is.NoErr(err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = outbox.Migrate(ctx, db)
	is.NoErr(err)
	box, err := outbox.New(ctx, db)
	is.NoErr(err)

	messages := make([]outbox.Message, rows)
	for n := range messages {
		d := Row(n)
		messages[n] = outbox.Message{Operation: d.Operation, Payload: d.Payload}
	}
	tx, err := db.BeginTx(ctx, nil)
	is.NoErr(err)
	_, err = box.EnqueueMany(ctx, tx, messages)
	is.NoErr(err)
	is.NoErr(tx.Commit())

	c.Routes, c.Workers, c.Logger = []outbox.Route{{Match: "*", To: to}}, Workers, slog.New(slog.DiscardHandler)
	relay, err = box.Relay(c)
	is.NoErr(err)
	return relay, func() (n int) {
		is.NoErr(db.QueryRowContext(ctx, "SELECT count(*) FROM paddle_outbox WHERE status <> 'delivered'").Scan(&n))
		return n
	}
}

// Drain measures a relay that empties a backlog into to.
func Drain(b *testing.B, to outbox.Destination) {
	relay, left := backlog(b, b.N, to, outbox.Config{})
	b.ReportAllocs()
	b.ResetTimer()
	_, err := relay.Drain(b.Context())
	report(b)
	is.New(b).NoErr(err)
	is.New(b).Equal(left(), 0)
}

// Restart calls restart while a relay is busy sending to target, and checks
// that every row is delivered in the end, and is then there.
func Restart(t *testing.T, target Target, restart func()) {
	const rows = 3000
	is := is.New(t)
	var acked, failed atomic.Int32
	busy := make(chan struct{})
	relay, left := backlog(t, rows, outbox.HandlerFunc(func(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
		result, err := target.Deliver(ctx, d)
		if err != nil {
			failed.Add(1)
		} else if acked.Add(1) == rows/10 {
			close(busy)
		}
		return result, err
	}), outbox.Config{MaxAttempts: 1000, BackoffBase: 100 * time.Millisecond, BackoffCap: 2 * time.Second, Timeout: 5 * time.Second})

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	drained := make(chan error, 1)
	go func() {
		_, err := relay.Drain(ctx)
		drained <- err
	}()
	select {
	case <-busy:
	case <-ctx.Done():
		t.Fatal("the relay never got going")
	}
	before := acked.Load()
	restart()
	is.True(before < rows) // the restart began under load
	is.NoErr(<-drained)
	for left() > 0 {
		is.NoErr(ctx.Err())
		time.Sleep(50 * time.Millisecond) // what is left is backing off
		_, err := relay.Drain(ctx)
		is.NoErr(err)
	}

	got, keys := target.Received(), map[string]string{}
	for _, d := range got {
		if key, repeat := keys[string(d.Payload)]; repeat {
			is.Equal(d.Key, key)
		}
		keys[string(d.Payload)] = d.Key
	}
	for n := range rows {
		is.True(keys[string(Row(n).Payload)] != "") // a delivered row is there
	}
	t.Logf("restarted after %d rows; %d attempts failed and %d rows came twice", before, failed.Load(), len(got)-rows)
}

func relayed(t *testing.T, target Target) {
	const rows = 100
	is := is.New(t)
	relay, left := backlog(t, rows, target.Destination, outbox.Config{})
	_, err := relay.Drain(t.Context())
	is.NoErr(err)
	is.Equal(left(), 0)
	is.Equal(len(target.Received()), rows)
}
