package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/literelay/literelay/outbox"
)

// An app is an application's outbox, for the scenarios that only literelay runs.
type app struct {
	*outbox.Outbox
	job job
	ctx context.Context
}

func openApp(j job) app { return app{openOutbox(connect(j.path())), j, context.Background()} }

// varied returns rows unlike those of the main scenarios: payloads from 50 bytes
// to 32 KiB, many operations, random keys, meta and some ordering keys.
func (j job) varied() []outbox.Message {
	random := rand.New(rand.NewPCG(3, 4))
	messages := make([]outbox.Message, j.Rows)
	for n := range messages {
		size := 50 + random.IntN(600)
		if random.IntN(100) == 0 {
			size += random.IntN(32 << 10)
		}
		m := outbox.Message{Operation: fmt.Sprintf("shop.event%d", n%cmp.Or(j.Names, 50)), Payload: payload(n, size)}
		if random.IntN(2) == 0 {
			m.Key = fmt.Sprintf("order:%x:%d", random.Uint64(), n)
		}
		if random.IntN(3) == 0 {
			m.Meta = fmt.Sprintf(`{"user_id":%d}`, n)
		}
		if random.IntN(10) == 0 {
			m.OrderingKey = fmt.Sprintf("user:%d", random.IntN(1+j.Rows/50))
		}
		messages[n] = m
	}
	return messages
}

func (a app) enqueue(messages []outbox.Message) {
	for batch := range slices.Chunk(messages, cmp.Or(a.job.Batch, 1000)) {
		check(transact(a.DB(), func(tx *sql.Tx) error { return enqueueMessages(a.Outbox, tx, batch) }))
	}
}

// fill stores varied rows.
func (a app) fill() app {
	a.enqueue(a.job.varied())
	checkpoint(a.DB())
	return a
}

// settle gives every row its end: one in each `every` is refused, or none for zero.
func (a app) settle(every int) app {
	report := must(must(a.Relay(routeAll(target{deliver: func(_ context.Context, payload []byte) error {
		if every > 0 && number(payload)%every == 0 {
			return outbox.Refuse(errors.New("refused: on purpose"))
		}
		return nil
	}}))).Drain(a.ctx))
	expect("rows settled", report.Delivered+report.Failed, a.job.Rows)
	checkpoint(a.DB())
	return a
}

// drain times a relay that must deliver every row.
func (a app) drain(cfg outbox.Config) span {
	s := a.job.timedCall(func() { must(must(a.Relay(cfg)).Drain(a.ctx)) })
	a.expectAll(outbox.Delivered)
	return s
}

// deliver is drain to a Go handler, with each arrival checked.
func (a app) deliver(hooks ...outbox.Hook) span {
	arrivals := newLedger(a.job.Rows, 0)
	cfg := routeAll(handler(arrivals.record))
	cfg.Hooks = hooks
	s := a.drain(cfg)
	check(arrivals.verify())
	return s
}

func (a app) expectAll(status string) {
	expect(status+" rows", scalar(a.DB(), `SELECT count(*) FROM paddle_outbox WHERE status = ?`, status), a.job.Rows)
}

func (a app) expectEmpty() {
	expect("rows left", scalar(a.DB(), `SELECT count(*) FROM paddle_outbox`), 0)
}

// shifted returns the app on a clock that is ahead by d.
func (a app) shifted(d time.Duration) app {
	a.Outbox = must(outbox.New(a.ctx, a.DB(), outbox.WithClock(func() time.Time { return time.Now().Add(d) })))
	return a
}
