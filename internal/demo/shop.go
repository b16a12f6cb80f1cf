package demo

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddleoutbox"
)

const shopSchema = `
CREATE TABLE users   (id INTEGER PRIMARY KEY, name TEXT NOT NULL, paddle_id TEXT, address_id TEXT);
CREATE TABLE orders  (id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES users, paid INTEGER NOT NULL DEFAULT 0, paddle_id TEXT, line_id TEXT);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders, paddle_id TEXT);`

// shop is the application. Each method is one transaction.
type shop struct {
	db    *sql.DB
	box   *outbox.Outbox
	queue *paddleoutbox.Queue
	price string
}

func (s *shop) open(ctx context.Context, path string) (err error) {
	if s.db, err = sqlite.Open(path); err != nil {
		return err
	}
	if _, err := outbox.Migrate(ctx, s.db); err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, shopSchema); err != nil {
		return err
	}
	s.box, err = outbox.New(ctx, s.db)
	s.queue = paddleoutbox.NewQueue(s.box)
	return err
}

func (s *shop) close() error {
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

// hooks store the ids that Paddle gives.
func (s *shop) hooks(ctx context.Context) (hooks []outbox.Hook, err error) {
	for match, update := range map[string]string{
		"customer.create":    `UPDATE users SET paddle_id = :result_id`,
		"address.create":     `UPDATE users SET address_id = :result_id`,
		"transaction.create": `UPDATE orders SET paddle_id = :result_id, line_id = json_extract(:result, '$.details.line_items[0].id')`,
		"adjustment.refund":  `UPDATE refunds SET paddle_id = :result_id`,
	} {
		hook, err := s.box.SQLHook(ctx, update+` WHERE id = json_extract(:meta, '$.id')`)
		if err != nil {
			return nil, err
		}
		hooks = append(hooks, outbox.Hook{Match: match, OnDelivered: hook})
	}
	return hooks, nil
}

// change runs a statement that returns an id, and then enqueue, in one transaction.
func (s *shop) change(ctx context.Context, statement string, arg any, enqueue func(tx *sql.Tx, id int64) error) (id int64, err error) {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after the commit
	if err := tx.QueryRowContext(ctx, statement, arg).Scan(&id); err != nil {
		return 0, err
	}
	if err := enqueue(tx, id); err != nil {
		return 0, err
	}
	return id, tx.Commit()
}

func key(kind string, id int64) string { return fmt.Sprintf("%s:%d", kind, id) }

// about ties a call to the shop's row, for references and for hooks.
func about(call paddleoutbox.Call, kind string, id int64) paddleoutbox.Entry {
	return paddleoutbox.With(call, paddleoutbox.Key(key(kind, id)), paddleoutbox.Meta(map[string]int64{"id": id}))
}

type buyer struct {
	name, country, postalCode string
	backsOut                  bool
}

func (b buyer) email() string { return strings.ToLower(b.name) + "@example.com" }

var errBackedOut = errors.New("the sign-up failed at its last step")

func (s *shop) signUp(ctx context.Context, b buyer) (int64, error) {
	return s.change(ctx, `INSERT INTO users (name) VALUES (?) RETURNING id`, b.name, func(tx *sql.Tx, user int64) error {
		_, err := s.queue.EnqueueMany(ctx, tx,
			about(paddleoutbox.CustomerCreate{Email: b.email(), Name: b.name}, "customer", user),
			about(paddleoutbox.AddressCreate{CustomerID: paddleoutbox.Ref(key("customer", user)), CountryCode: b.country, PostalCode: b.postalCode}, "address", user))
		if err == nil && b.backsOut {
			return errBackedOut
		}
		return err
	})
}

func (s *shop) order(ctx context.Context, user int64, quantity int) (int64, error) {
	return s.change(ctx, `INSERT INTO orders (user_id) VALUES (?) RETURNING id`, user, func(tx *sql.Tx, order int64) error {
		_, err := s.queue.EnqueueMany(ctx, tx, about(paddleoutbox.TransactionCreate{
			CustomerID: paddleoutbox.Ref(key("customer", user)),
			AddressID:  paddleoutbox.Ref(key("address", user)),
			Items:      []paddleoutbox.Item{{PriceID: s.price, Quantity: quantity}},
		}, "order", order))
		return err
	})
}

// markPaid returns the row of the order's event.
func (s *shop) markPaid(ctx context.Context, order int64) (row int64, err error) {
	_, err = s.change(ctx, `UPDATE orders SET paid = 1 WHERE id = ? RETURNING id`, order, func(tx *sql.Tx, _ int64) (err error) {
		row, err = s.box.Enqueue(ctx, tx, outbox.Message{Operation: "order.paid", Key: key("paid", order), Payload: orderPaid{order}})
		return err
	})
	return row, err
}

// refund gives back part of an order, and returns the call's row.
func (s *shop) refund(ctx context.Context, order int64, amount string) (row int64, err error) {
	_, err = s.change(ctx, `INSERT INTO refunds (order_id) VALUES (?) RETURNING id`, order, func(tx *sql.Tx, refund int64) error {
		var line string
		if err := tx.QueryRowContext(ctx, `SELECT line_id FROM orders WHERE id = ?`, order).Scan(&line); err != nil {
			return err
		}
		rows, err := s.queue.EnqueueMany(ctx, tx, about(paddleoutbox.AdjustmentRefund{
			TransactionID: paddleoutbox.Ref(key("order", order)), Reason: "Arrived damaged", Type: paddleoutbox.Partial,
			Items: []paddleoutbox.AdjustmentItem{{ItemID: line, Type: paddleoutbox.Partial, Amount: amount}},
		}, "refund", refund))
		if err == nil {
			row = rows[0]
		}
		return err
	})
	return row, err
}

// column returns the only column of a query.
func column[T any](ctx context.Context, db *sql.DB, query string) (values []T, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
