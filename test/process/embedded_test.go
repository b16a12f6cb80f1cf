//go:build unix

package process

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

const day = 24 * time.Hour

// clock stands still until it is moved.
type clock struct{ unixMilli atomic.Int64 }

func newClock() *clock {
	c := &clock{}
	c.unixMilli.Store(time.Now().UnixMilli())
	return c
}

func (c *clock) now() time.Time       { return time.UnixMilli(c.unixMilli.Load()) }
func (c *clock) move(d time.Duration) { c.unixMilli.Add(d.Milliseconds()) }

// handler counts sends as the webhook does. The first of the row "flaky" fails.
func (s *site) handler() outbox.Route {
	return outbox.Handle("order.*", func(_ context.Context, d outbox.Delivery, _ struct{}) error {
		if s.receive(d.Key); d.Key == "flaky" && d.Attempt == 1 {
			return errors.New("not yet")
		}
		return nil
	})
}

// embed runs a relay in this process, with default timers, until stop or the test's end.
func (s *site) embed(c *clock) (stop func()) {
	box, err := outbox.New(s.t.Context(), s.open(), outbox.WithClock(c.now))
	s.NoErr(err)
	paddle, err := paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: s.paddle.URL})
	s.NoErr(err)
	relay, err := box.Relay(outbox.Config{Routes: []outbox.Route{s.handler(), paddle.Route()},
		Timeout: time.Hour, Sleep: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
	s.NoErr(err)
	done := make(chan error)
	ctx, cancel := context.WithCancel(s.t.Context())
	go func() { done <- relay.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		s.NoErr(errors.Join(<-done, paddle.Close()))
	})
	s.t.Cleanup(stop)
	return stop
}

func (s *site) awaitFailedAttempt(key string) {
	s.t.Helper()
	s.await(key+" to fail once", func() bool { _, lastError := s.row(key); return lastError != "" })
}

func TestAClockThatJumpsNeitherStrandsNorRepeatsARow(t *testing.T) {
	t.Parallel()
	for name, jump := range map[string]time.Duration{"back a day": -day, "forward a year": 365 * day, "a night's sleep": 8 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			s, c := newSite(t), newClock()
			s.embed(c)
			s.embed(c)
			s.enqueue("flaky", "order.paid", []byte("{}"))
			s.awaitFailedAttempt("flaky")
			s.paddle.Script(paddletest.Fault{Method: http.MethodPost, Applied: true, HangUp: true})
			s.enqueue("in doubt", "transaction.create", s.prepare("transaction.create"))
			s.awaitFailedAttempt("in doubt")
			answer, apply := s.stallEvent("event"), s.stallRefund("refund")

			c.move(jump)
			s.deliverEvent("later")
			answer()
			apply()
			s.awaitDelivered("event", "refund")
			c.move(61 * time.Second) // one backoff
			s.awaitDelivered("flaky", "in doubt")
			s.Equal(s.sent("event"), 1)
			s.Equal(len(s.paddle.Effects()), 2)
		})
	}
}

func TestAClockAYearFastDoublesNothing(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"transaction.create", "subscription.charge", "adjustment.refund", "address.create", "product.create"} {
		t.Run(operation, func(t *testing.T) {
			s, c := newSite(t), newClock()
			// The writer's clock is SQLite's, so it is Paddle's that is set apart.
			s.paddle = paddletest.Start(t, paddletest.Config{AutoApprove: true, Now: func() time.Time { return time.Now().Add(-365 * day) }})
			stop := s.embed(c)
			payload := s.prepare(operation)
			// Something newer in the list, which a scan could take for its end.
			s.paddle.Script(paddletest.Fault{Method: http.MethodPost, Applied: true, HangUp: true, After: func() { s.paddle.SeedPrice(false) }})
			s.enqueue("row", operation, payload)
			s.awaitFailedAttempt("row")
			stop()
			c.move(61 * time.Second)
			s.embed(c) // it has yet to hear Paddle's time
			s.awaitDelivered("row")
			s.Equal(len(s.paddle.Effects()), 1)
		})
	}
}

// It counts the process's goroutines and descriptors, so it runs alone.
func TestAnEmbeddedRelayCancelledAtAnyInstantLeavesNothingBehind(t *testing.T) {
	s := newSite(t)
	impatient, err := sql.Open("sqlite", s.path+"?_txlock=immediate")
	s.NoErr(err)
	defer impatient.Close()
	s.db.SetMaxOpenConns(1)
	box, err := outbox.New(t.Context(), s.db)
	s.NoErr(err)
	hooks := 0
	relay, err := box.Relay(outbox.Config{Routes: []outbox.Route{s.handler()}, Retain: time.Hour, Logger: slog.New(slog.DiscardHandler),
		Hooks: []outbox.Hook{{Match: "order.hooked", OnDelivered: func(context.Context, *sql.Tx, outbox.Row) error { hooks++; return nil }}}})
	s.NoErr(err)
	descriptors := func() int {
		tx, err := impatient.Begin()
		s.NoErr(err) // the write lock is free
		s.NoErr(tx.Rollback())
		open, err := os.ReadDir("/dev/fd")
		s.NoErr(err)
		return len(open)
	}
	goroutines, open := goleak.IgnoreCurrent(), descriptors()

	const rounds, rows = 100, 10
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		messages := make([]outbox.Message, rows)
		for i := range messages {
			messages[i] = outbox.Message{Operation: "order.paid", Key: fmt.Sprint(round*rows + i), OrderingKey: []string{"", "a", "b"}[i%3]}
		}
		messages[0].Operation = "order.hooked"
		_, err := box.EnqueueMany(t.Context(), s.db, messages)
		s.NoErr(err)

		// From a microsecond to 30 ms, evenly on a log scale.
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+random.IntN(2))*time.Microsecond<<random.IntN(15))
		s.NoErr(relay.Run(ctx))
		cancel()
		s.Equal(s.db.Stats().InUse, 0)
		s.Equal(len(s.sideFiles()), 0)
		s.True(descriptors() <= open)
		s.NoErr(goleak.Find(goroutines))
	}
	_, err = relay.Drain(t.Context())
	s.NoErr(err)
	for n := range rounds * rows {
		s.Equal(s.sent(fmt.Sprint(n)), 1)
	}
	s.Equal(hooks, rounds)
	s.Equal(s.count("status = 'delivered'"), rounds*rows)
}
