package main

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
)

//go:embed schema.sql
var schema string

// shop changes its own tables and queues the Paddle calls in one transaction. No
// request waits for Paddle, and each is harmless when it comes twice.
type shop struct {
	db    *sql.DB
	queue *paddleoutbox.Queue
	price string // of a seat for a month
}

func newShop(ctx context.Context, box *outbox.Outbox, price string) (*shop, error) {
	_, err := box.DB().ExecContext(ctx, schema)
	return &shop{db: box.DB(), queue: paddleoutbox.NewQueue(box), price: price}, err
}

// mistake is an error that the visitor is shown.
type mistake string

func (m mistake) Error() string { return string(m) }

func (s *shop) inTx(ctx context.Context, work func(tx *sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after the commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func key(kind string, id int64) string { return fmt.Sprintf("%s:%d", kind, id) }

// about tells a hook which of our rows a call is for.
func about(id int64) paddleoutbox.Option { return paddleoutbox.Meta(map[string]int64{"id": id}) }

func (s *shop) signUp(ctx context.Context, session []byte, email string) error {
	return s.inTx(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO users (email, session) VALUES (?, ?) ON CONFLICT DO NOTHING`, email, session); err != nil {
			return err
		}
		var user int64
		err := tx.QueryRowContext(ctx, `SELECT id FROM users WHERE email = ? AND session = ?`, email, session).Scan(&user)
		if errors.Is(err, sql.ErrNoRows) {
			return mistake("That email is taken, or you have already signed up.")
		} else if err != nil {
			return err
		}
		// A second click makes the same call with the same key, which adds no row.
		_, err = s.queue.Enqueue(ctx, tx, paddleoutbox.CustomerCreate{Email: email}, paddleoutbox.Key(key("customer", user)), about(user))
		return err
	})
}

type purchase struct {
	form                string // random, and the same when a form is sent twice
	seats               int
	country, postalCode string
}

// checkout needs no Paddle id yet: references stand for those that are still to be made.
func (s *shop) checkout(ctx context.Context, user int64, p purchase) error {
	return s.inTx(ctx, func(tx *sql.Tx) error {
		var order int64
		err := tx.QueryRowContext(ctx, `INSERT INTO orders (user_id, form, seats) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING id`,
			user, p.form, p.seats).Scan(&order)
		if errors.Is(err, sql.ErrNoRows) {
			return nil // this form has placed its order
		} else if err != nil {
			return err
		}
		customer := paddleoutbox.Ref(key("customer", user))
		_, err = s.queue.EnqueueMany(ctx, tx,
			paddleoutbox.With(paddleoutbox.AddressCreate{CustomerID: customer, CountryCode: p.country, PostalCode: p.postalCode},
				paddleoutbox.Key(key("address", order)), about(order)),
			paddleoutbox.With(paddleoutbox.TransactionCreate{
				CustomerID: customer,
				AddressID:  paddleoutbox.Ref(key("address", order)),
				Items:      []paddleoutbox.Item{{PriceID: s.price, Quantity: p.seats}},
			}, paddleoutbox.Key(key("order", order)), about(order)))
		return err
	})
}

func (s *shop) cancel(ctx context.Context, user, order int64) error {
	return s.inTx(ctx, func(tx *sql.Tx) error {
		call := paddleoutbox.SubscriptionCancel{EffectiveFrom: paddleoutbox.NextBillingPeriod}
		err := tx.QueryRowContext(ctx, `UPDATE orders SET cancel = iif(cancel = '', 'requested', cancel)
			WHERE id = ? AND user_id = ? AND subscription_id IS NOT NULL RETURNING subscription_id`, order, user).Scan(&call.SubscriptionID)
		if err != nil {
			return err
		}
		_, err = s.queue.Enqueue(ctx, tx, call, paddleoutbox.Key(key("cancel", order)), about(order))
		return err
	})
}

// refund gives back an order's first payment. Its key allows one for each order.
func (s *shop) refund(ctx context.Context, user, order int64) error {
	return s.inTx(ctx, func(tx *sql.Tx) error {
		call := paddleoutbox.AdjustmentRefund{Type: paddleoutbox.Full, Reason: "Money-back guarantee"}
		err := tx.QueryRowContext(ctx, `UPDATE orders SET refund = iif(refund = '', 'requested', refund)
			WHERE id = ? AND user_id = ? AND subscription_id IS NOT NULL RETURNING transaction_id`, order, user).Scan(&call.TransactionID)
		if err != nil {
			return err
		}
		_, err = s.queue.Enqueue(ctx, tx, call, paddleoutbox.Key(key("refund", order)), about(order))
		return err
	})
}

// hooks bring each outcome into our tables. A failed row can be retried, so
// success clears what a failure wrote.
var hooks = []outbox.Hook{
	{Match: "customer.create",
		OnDelivered: update(`users SET customer_id = :result_id, problem = ''`),
		OnFailed:    update(`users SET problem = 'We could not set up your billing account.'`)},
	{Match: "address.create",
		OnFailed: update(`orders SET problem = 'The address was not accepted.'`)},
	{Match: "transaction.create",
		OnDelivered: update(`orders SET transaction_id = :result_id, problem = ''`),
		OnFailed:    update(`orders SET problem = 'The order could not be placed.'`)},
	{Match: "subscription.cancel",
		OnDelivered: update(`orders SET cancel = 'ends with this month'`),
		OnFailed:    update(`orders SET cancel = 'needs our attention'`)},
	{Match: "adjustment.refund",
		OnDelivered: update(`orders SET refund = 'sent for approval', refund_id = :result_id`),
		OnFailed:    update(`orders SET refund = 'needs our attention'`)},
}

func update(change string) outbox.HookFunc {
	return func(ctx context.Context, tx *sql.Tx, row outbox.Row) error {
		_, err := tx.ExecContext(ctx, `UPDATE `+change+` WHERE id = json_extract(nullif(:meta, ''), '$.id')`,
			sql.Named("result_id", row.ResultID()), sql.Named("meta", string(row.Meta)))
		return err
	}
}
