package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/literelay/literelay/outbox"
)

// books are what the shop believes, each as a query for the ids that the
// destination should hold.
var books = []struct{ name, operation, query string }{
	{"customers", "customer.create", `SELECT coalesce(paddle_id, '') FROM users`},
	{"addresses", "address.create", `SELECT coalesce(address_id, '') FROM users`},
	{"orders", "transaction.create", `SELECT coalesce(paddle_id, '') FROM orders`},
	{"refunds", "adjustment.refund", `SELECT coalesce(paddle_id, '') FROM refunds`},
	{"shipments", "order.paid", `SELECT id FROM orders WHERE paid`},
}

// reconcile compares ids and not only counts, so one lost and one doubled do not
// cancel out.
func (w *world) reconcile(ctx context.Context) error {
	sheet := table.NewWriter()
	sheet.SetStyle(table.StyleLight)
	sheet.AppendHeader(table.Row{"", "in the shop", "delivered", "took effect", "where", "agree"})
	var differ []string
	for _, book := range books {
		ours, err := column[string](ctx, w.shop.db, book.query)
		if err != nil {
			return err
		}
		delivered, err := w.shop.box.List(ctx, outbox.Filter{Operation: book.operation, Status: outbox.Delivered})
		if err != nil {
			return err
		}
		theirs, where := w.effects(book.operation), "Paddle"
		if book.operation == "order.paid" {
			where = "warehouse"
			if theirs, err = column[string](ctx, w.warehouse.db, `SELECT order_id FROM shipments`); err != nil {
				return err
			}
		}
		slices.Sort(ours)
		slices.Sort(theirs)
		verdict := "yes"
		if !slices.Equal(ours, theirs) || len(delivered) != len(ours) {
			verdict, differ = "NO", append(differ, book.name)
		}
		sheet.AppendRow(table.Row{book.name, len(ours), len(delivered), len(theirs), where, verdict})
	}
	w.say("\n%s", sheet.Render())
	if differ != nil {
		return fmt.Errorf("the shop and its destinations disagree on %s", strings.Join(differ, ", "))
	}
	w.say("Nothing was lost, nothing rolled back was sent, and nothing happened twice.")
	return nil
}

// effects returns the ids in the fake's ledger for one operation.
func (w *world) effects(operation string) (ids []string) {
	for _, e := range w.paddle.Effects() {
		if e.Operation == operation {
			ids = append(ids, e.ID)
		}
	}
	return ids
}
