//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"path/filepath"

	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite" // the driver

	"github.com/literelay/literelay/paddletest"
)

// The files of a run.
const (
	databaseFile = "app.db"
	stockFile    = "stock.json"
	quotaFile    = "quota"
	commitLedger = "commits.txt"
	paddleLedger = "paddle.jsonl"
	hookLedger   = "webhook.jsonl"
	logFile      = "processes.log"
)

// appSchema is the application's side of the file. It outlives the pruner.
const appSchema = `
-- One for each outbox row, written in its transaction. Rows of one lane must take
-- effect in order of n, and mark tells a row's effect from others in its lane.
CREATE TABLE orders (n INTEGER PRIMARY KEY, key TEXT UNIQUE, operation TEXT, lane TEXT, mark TEXT, payload TEXT);
CREATE INDEX orders_lane ON orders (lane);
CREATE TABLE hook_runs (key TEXT, status TEXT, result_id TEXT);
CREATE TABLE endings (key TEXT, status TEXT);
CREATE TRIGGER ending AFTER UPDATE OF status ON paddle_outbox WHEN NEW.status NOT IN (OLD.status, 'pending')
BEGIN INSERT INTO endings VALUES (NEW.idempotency_key, NEW.status); END;`

// hooked has the operations with hooks. The others take the relay's batched path.
var hooked = []string{"order.paid", "customer.create", "transaction.create", "adjustment.refund", "subscription.charge"}

func relayConfig() string {
	text := fmt.Sprintf("db = %q\n\n[[route]]\nmatch = 'order.*'\nto = '${HOOK_URL}'\nsecret = '${HOOK_SECRET}'\n", databaseFile)
	for _, operation := range hooked {
		text += fmt.Sprintf(`
[[hook]]
match = %q
on_delivered = "INSERT INTO hook_runs VALUES (:idempotency_key, 'delivered', :result_id)"
on_failed = "INSERT INTO hook_runs VALUES (:idempotency_key, 'failed', NULL)"
`, operation)
	}
	return text
}

func openDatabase(dir string) (*sql.DB, error) {
	return sql.Open("sqlite", filepath.Join(dir, databaseFile)+"?_pragma=busy_timeout(120000)&_txlock=immediate")
}

// stock is what the account has before the run, for writers to act on.
type stock struct {
	Price, Product string
	Sales          []sale
	// Subscriptions: to pause and resume, and for each kind of charge.
	Pausing, Inline, Catalog []string
}

type sale struct{ Transaction, Item string }

func seedStock(paddle *paddletest.Server, rows int) stock {
	s := stock{Price: paddle.SeedPrice(false)}
	s.Product = paddle.Get(s.Price)["product_id"].(string)
	for range rows/400 + 4 {
		id := paddle.SeedTransaction("completed")
		s.Sales = append(s.Sales, sale{id, gjson.Get(toJSON(paddle.Get(id)), "details.line_items.0.id").Str})
		s.Pausing = append(s.Pausing, paddle.SeedSubscription("active"))
		s.Inline = append(s.Inline, paddle.SeedSubscription("active"))
		// More of these, since a charge that is parked holds up its subscription for good.
		s.Catalog = append(s.Catalog, paddle.SeedSubscription("active"), paddle.SeedSubscription("active"))
	}
	return s
}
