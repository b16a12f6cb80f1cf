package main

import (
	"context"

	"github.com/literelay/literelay/paddletest"
)

// pretendToPay stands in for two things. A real shop opens Paddle's checkout with
// the transaction's id, and stores the subscription's id when the
// transaction.completed event comes: see docs/inbox.md.
func (s *shop) pretendToPay(fake *paddletest.Server) orderAction {
	return func(ctx context.Context, user, order int64) error {
		var transaction string
		err := s.db.QueryRowContext(ctx, `SELECT transaction_id FROM orders WHERE id = ? AND user_id = ? AND transaction_id IS NOT NULL`,
			order, user).Scan(&transaction)
		if err != nil {
			return err
		}
		err = fake.Complete(transaction)
		subscription, paid := fake.Get(transaction)["subscription_id"].(string)
		if paid { // perhaps by an earlier click
			_, err = s.db.ExecContext(ctx, `UPDATE orders SET subscription_id = ? WHERE id = ?`, subscription, order)
		}
		return err
	}
}
