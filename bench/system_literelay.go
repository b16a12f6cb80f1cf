package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"strconv"

	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/outbox"
)

type literelay struct {
	box *outbox.Outbox
	job job
}

func openLiterelay(db *sql.DB, j job) system { return literelay{openOutbox(db), j} }

func openOutbox(db *sql.DB) *outbox.Outbox {
	must(outbox.Migrate(context.Background(), db))
	return must(outbox.New(context.Background(), db))
}

func (l literelay) add(tx *sql.Tx, payloads [][]byte) error {
	messages := make([]outbox.Message, len(payloads))
	for i, p := range payloads {
		messages[i] = outbox.Message{Operation: operation, Payload: p}
		if l.job.Keys > 0 {
			messages[i].OrderingKey = "account:" + strconv.Itoa(number(p)%l.job.Keys)
		}
	}
	return enqueueMessages(l.box, tx, messages)
}

// enqueueMessages makes the call that an application would for that many rows.
func enqueueMessages(box *outbox.Outbox, tx *sql.Tx, messages []outbox.Message) (err error) {
	if len(messages) == 1 {
		_, err = box.Enqueue(context.Background(), tx, messages[0])
	} else {
		_, err = box.EnqueueMany(context.Background(), tx, messages)
	}
	return err
}

func (l literelay) run(ctx context.Context, to target) error {
	cfg := routeAll(to)
	if l.job.Ballast.Kind != "" {
		cfg.Routes = append([]outbox.Route{ballastRoute(to.destination())}, cfg.Routes...)
	}
	return must(l.box.Relay(cfg)).Run(ctx)
}

// routeAll is the default configuration, with one route.
func routeAll(to target) outbox.Config {
	return outbox.Config{Routes: []outbox.Route{{Match: "*", To: to.destination()}}}
}

func (t target) destination() outbox.Destination {
	if t.url != "" {
		return must(webhook.New(webhook.Config{URL: t.url}))
	}
	return outbox.HandlerFunc(func(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
		return nil, t.deliver(ctx, d.Payload)
	})
}
