package outbox_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
)

var errDown = errors.New("it is down")

func TestACommittedRowIsDeliveredAndARolledBackOneIsNot(t *testing.T) {
	r := newRig(t)
	for _, commit := range []bool{false, true} {
		tx, err := r.DB.Begin()
		r.NoErr(err)
		_, err = r.Outbox.Enqueue(t.Context(), tx, outbox.Message{Operation: "order.paid", Payload: fmt.Sprintf(`{ "kept": %t }`, commit)})
		r.NoErr(err)
		if commit {
			r.NoErr(tx.Commit())
		} else {
			r.NoErr(tx.Rollback())
		}
	}
	r.Equal(r.Drain(), outbox.Report{Delivered: 1})
	r.Equal(len(r.got), 1)
	r.Equal(string(r.got[0].Payload), `{ "kept": true }`)
	row := r.Row(r.got[0].ID)
	r.Equal(row.Status, outbox.Delivered)
	r.Equal(row.Attempts, 1)
	r.Equal(row.DeliveredAt, r.Clock.Now())
	r.Equal(r.Drain(), outbox.Report{})
}

func TestATransientFailureBacksOffThenDeadLetters(t *testing.T) {
	r := newRig(t)
	r.fails(errDown)
	id := r.add(outbox.Message{})
	r.Drain()
	for i, seconds := range []time.Duration{60, 120, 240, 480} {
		row := r.Row(id)
		r.Equal(row.Status, outbox.Pending)
		r.Equal(row.Attempts, i+1)
		r.Equal(row.NextAttemptAt.Sub(r.Clock.Now()), seconds*time.Second)
		r.Equal(r.after(seconds*time.Second-time.Millisecond), outbox.Report{})
		r.after(time.Millisecond)
	}
	row := r.Row(id)
	r.Equal([]any{row.Status, row.Failure, row.Attempts, row.LastError}, []any{outbox.Failed, outbox.Exhausted, 5, "it is down"})
	r.Equal(row.FailedAt, r.Clock.Now())
}

func TestARefusalFailsAtOnceUnlessRefusalsAreRetried(t *testing.T) {
	r := newRig(t)
	r.fails(fmt.Errorf("wrapped: %w", outbox.Refuse(errDown)))
	first := r.add(outbox.Message{})
	r.Equal(r.Drain(), outbox.Report{Failed: 1})
	r.Equal(r.Row(first).LastError, "wrapped: it is down")
	r.Equal(r.Row(first).Attempts, 1)

	r.Config.RetryRefusals = true
	r.add(outbox.Message{})
	r.Equal(r.Drain(), outbox.Report{Retrying: 1})
}

func TestWaitingSpendsNoAttempt(t *testing.T) {
	r := newRig(t)
	id := r.add(outbox.Message{})
	r.fails(outbox.RetryAfter(0, errDown))
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		r.Equal(r.Drain(), outbox.Report{Waiting: 1})
		r.Equal(r.Row(id).NextAttemptAt.Sub(r.Clock.Now()), seconds*time.Second)
		r.Clock.Advance(seconds * time.Second)
	}
	r.fails(outbox.RetryAfter(17*time.Minute, errDown))
	r.Drain()
	r.Equal(r.Row(id).NextAttemptAt.Sub(r.Clock.Now()), 17*time.Minute)
	r.Equal(r.Row(id).Attempts, 0)
}

func TestAThrottleHoldsTheRouteAcrossRuns(t *testing.T) {
	r := newRig(t)
	first := r.add(outbox.Message{})
	r.fails(outbox.Throttle(time.Minute, errDown), first)
	r.Drain()
	r.add(outbox.Message{})
	r.answers(nil)
	r.Equal(r.after(59*time.Second), outbox.Report{})
	r.Equal(r.status().Holds[0].Kind, "throttled")
	r.Equal(r.after(time.Second), outbox.Report{Delivered: 2})
	r.Equal(len(r.status().Holds), 0)
}

func TestRejectedCredentialsHoldTheRouteAndEndADrainWithAnError(t *testing.T) {
	r := newRig(t)
	r.Config.Workers = 1
	all := r.addMany(50, outbox.Message{Operation: "order.paid"})
	r.fails(outbox.Unauthorized(errDown))
	_, err := r.relay().Drain(t.Context())
	r.True(errors.Is(err, outbox.ErrCredentials))
	r.Equal(r.sent(), all[:1])
	r.Equal(r.count(`SELECT sum(attempts) FROM paddle_outbox`), int64(0))
	r.Equal(r.status().Attention, []string{"The credentials for default are missing or were rejected."})

	r.answers(nil)
	r.Equal(r.Drain().Delivered, 50)
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox_holds`), int64(0))
}

func TestARowWithNoRouteWaitsForARelayThatHasOne(t *testing.T) {
	r := newRig(t)
	misspelt := r.add(outbox.Message{Operation: "subscription.cancle"})
	own := r.add(outbox.Message{Operation: "customer.created"})
	r.Equal(r.Drain(), outbox.Report{}) // the catch-all takes neither
	r.Equal(r.Row(misspelt).Status, outbox.Pending)
	r.True(strings.HasSuffix(r.Row(misspelt).LastError, "the nearest known name is subscription.cancel"))
	r.Equal(r.status().Unrouted, []string{"subscription.cancle", "customer.created"})

	r.Config.Routes = append(r.Config.Routes, outbox.Route{Match: "customer.*", To: outbox.HandlerFunc(r.deliver)})
	r.Drain()
	r.Equal(r.sent(), ids(own))
	r.Equal(r.Row(own).LastError, "")
}

func TestNoPaddleMakesPaddlesNamesOrdinaryEvents(t *testing.T) {
	r := newRig(t)
	id := r.add(outbox.Message{Operation: "customer.update", Payload: `{"id":"outbox:nobody"}`})
	r.retry(outbox.Filter{}) // admits it as a Paddle call
	r.Config.NoPaddle, r.Config.Routes = true, r.Config.Routes[1:]
	r.Equal(r.Drain(), outbox.Report{Delivered: 1})
	r.Equal(r.sent(), ids(id))
}

func TestOnceTakesOneBatchOfTheOldestRows(t *testing.T) {
	r := newRig(t)
	r.Config.Routes = slices.Insert(r.Config.Routes, 0, outbox.Route{Match: "b", To: outbox.HandlerFunc(r.deliver)})
	var all []int64
	for i := range 130 {
		all = append(all, r.add(outbox.Message{Operation: string(rune('a' + i%3))}))
	}
	report, err := r.relay().Once(t.Context(), 0)
	r.NoErr(err)
	r.Equal(report, outbox.Report{Delivered: 100})
	r.Equal(slices.Sorted(slices.Values(r.sent())), all[:100])
}

func TestOneWorkerDeliversInIDOrderAcrossOperations(t *testing.T) {
	r := newRig(t)
	r.Config.Workers = 1
	var all []int64
	for i := range 300 {
		all = append(all, r.add(outbox.Message{Operation: fmt.Sprint("event.", i*i%7)}))
	}
	r.Drain()
	r.Equal(r.sent(), all)
}

func TestAPanicIsAFailureOfThatRow(t *testing.T) {
	r := newRig(t)
	r.Config.Workers = 1
	all := r.addMany(3, outbox.Message{Operation: "order.paid"})
	r.answers(func(d outbox.Delivery) error {
		switch d.ID {
		case all[0]:
			panic("boom")
		case all[1]:
			runtime.Goexit()
		}
		return nil
	})
	r.Equal(r.Drain(), outbox.Report{Delivered: 1, Retrying: 2})
	r.Equal(r.Row(all[0]).LastError, "panic: boom")
}

func TestATypedHandlerRefusesAPayloadThatDoesNotFit(t *testing.T) {
	r := newRig(t)
	var total atomic.Int64
	r.Config.Routes = []outbox.Route{outbox.Handle("order.*", func(_ context.Context, _ outbox.Delivery, p struct{ Cents int64 }) error {
		total.Add(p.Cents)
		return nil
	})}
	r.add(outbox.Message{Payload: map[string]int{"cents": 250}})
	r.add(outbox.Message{Payload: `{"cents":"many"}`})
	r.Equal(r.Drain(), outbox.Report{Delivered: 1, Failed: 1})
	r.Equal(total.Load(), int64(250))
}

func TestATimeOutEndsADelivery(t *testing.T) {
	r := newRig(t)
	r.Config.Routes = []outbox.Route{{Match: "*", Timeout: time.Millisecond, To: outbox.HandlerFunc(func(ctx context.Context, _ outbox.Delivery) (json.RawMessage, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})}}
	r.add(outbox.Message{})
	r.Equal(r.Drain(), outbox.Report{Retrying: 1})
}

func TestWorkersAreBoundedAndAHungRouteDelaysNoOther(t *testing.T) {
	r := newRig(t)
	var inFlight atomic.Int64
	started, release := make(chan bool, 5000), make(chan bool)
	r.Config.Routes = slices.Insert(r.Config.Routes, 0, outbox.Route{Match: "slow", Workers: 3, To: outbox.HandlerFunc(
		func(context.Context, outbox.Delivery) (json.RawMessage, error) {
			inFlight.Add(1)
			started <- true
			<-release
			return nil, nil
		})})
	r.addMany(5000, outbox.Message{Operation: "slow"})
	stop := r.run()
	for range 3 {
		<-started
	}
	r.wait(r.add(outbox.Message{}))
	r.Equal(inFlight.Load(), int64(3))
	close(release)
	stop()
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox WHERE operation = 'slow' AND status = 'delivered'`), inFlight.Load())
}

func TestCancellingFinishesWhatIsInFlight(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	r.Config.Routes = []outbox.Route{{Match: "*", Workers: 1, To: outbox.HandlerFunc(func(ctx context.Context, _ outbox.Delivery) (json.RawMessage, error) {
		cancel()
		return json.RawMessage(`{"id":7}`), ctx.Err()
	})}}
	id := r.add(outbox.Message{})
	r.NoErr(r.relay().Run(ctx))
	r.Equal(r.Row(id).Status, outbox.Delivered)
	r.Equal(r.Row(id).ResultID(), "7")
	r.Equal(len(r.status().Relays), 0)
}

func TestARouteKeepsToItsRateAcrossRuns(t *testing.T) {
	r := newRig(t)
	r.Config.Routes[1].Rate = 10
	r.addMany(25, outbox.Message{Operation: "order.paid"})
	for _, step := range []struct {
		after time.Duration
		sent  int
	}{{0, 10}, {0, 0}, {60 * time.Second, 0}, {2 * time.Second, 10}, {62 * time.Second, 5}} {
		r.Clock.Advance(step.after)
		report, err := r.relay().Once(t.Context(), 0)
		r.NoErr(err)
		r.Equal(report.Delivered, step.sent)
	}
}

func TestPauseHoldsOneRouteOrAll(t *testing.T) {
	r := newRig(t)
	r.Config.Routes = slices.Insert(r.Config.Routes, 0, outbox.Route{Match: "mail", To: outbox.HandlerFunc(r.deliver)})
	mail, order := r.add(outbox.Message{Operation: "mail"}), r.add(outbox.Message{})
	r.NoErr(r.Outbox.Pause(t.Context(), ""))
	r.Equal(r.Drain(), outbox.Report{})
	_, err := r.Outbox.Resume(t.Context(), "mail")
	r.True(errors.As(err, new(*outbox.StateError)))
	held, err := r.Outbox.Resume(t.Context(), "")
	r.True(held && err == nil)

	r.NoErr(r.Outbox.Pause(t.Context(), "mail"))
	r.Drain()
	r.Equal(r.sent(), ids(order))
	r.run()
	_, err = r.Outbox.Resume(t.Context(), "mail")
	r.NoErr(err)
	r.wait(mail)
}

func TestNoSecretOrPayloadReachesTheLogOrTheRow(t *testing.T) {
	r := newRig(t)
	var log bytes.Buffer
	r.Config.Logger, r.Config.Secrets = slog.New(slog.NewJSONHandler(&log, nil)), []string{"hunter2"}
	r.answers(func(d outbox.Delivery) error {
		return fmt.Errorf("rejected: \x1b[31mhun\x1b[0mter2 hunter2\r\n%s %s", d.Payload, strings.Repeat("é", 5000))
	})
	id := r.add(outbox.Message{Payload: `{"email":"ada@example.com"}`})
	r.Drain()
	text := r.Row(id).LastError
	r.True(strings.HasPrefix(text, `rejected: [redacted] [redacted]  {"email"`))
	r.True(len(text) <= 2000)
	r.True(strings.Contains(log.String(), `"cause":"rejected"`))
	r.True(!strings.Contains(log.String(), "ada@"))
}

func TestABadConfigIsRefused(t *testing.T) {
	r := newRig(t)
	to := outbox.HandlerFunc(r.deliver)
	for want, cfg := range map[string]outbox.Config{
		"no destination": {Routes: []outbox.Route{{Match: "a"}}},
		"no match":       {Routes: []outbox.Route{{To: to}}},
		"is taken":       {Routes: []outbox.Route{{Match: "a", To: to}, {Match: "a", To: to}}},
		"Paddle's route": {Routes: []outbox.Route{{Match: "a", Name: "paddle", To: to}}},
		"negative":       {Timeout: -1},
		"hook 1":         {Hooks: []outbox.Hook{{Match: "a"}}},
	} {
		_, err := r.Outbox.Relay(cfg)
		r.True(err != nil && strings.Contains(err.Error(), want))
	}
}
