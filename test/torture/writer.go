//go:build unix

package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// writerVariable makes this program a writer. It holds a seed and a name.
const writerVariable = "TORTURE_WRITER"

func beWriterIfAsked() {
	var seed, name uint64
	if _, err := fmt.Sscan(os.Getenv(writerVariable), &seed, &name); err == nil {
		log.Fatal((&writer{name: name, random: rand.New(rand.NewPCG(seed, name))}).run())
	}
}

// writer is an application that enqueues with plain SQL, until it is killed.
type writer struct {
	name   uint64
	random *rand.Rand
	stock  stock
	serial int

	// Of the transaction in hand.
	tx   *sql.Tx
	keys []string
	err  error
}

func (w *writer) run() error {
	text, err := os.ReadFile(stockFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &w.stock); err != nil {
		return err
	}
	db, err := openDatabase(".")
	if err != nil {
		return err
	}
	ledger, err := os.OpenFile(commitLedger, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	for err == nil {
		time.Sleep(time.Duration(w.random.IntN(20)) * time.Millisecond)
		text, _ := os.ReadFile(quotaFile) // one that is being rewritten reads as none
		quota, _ := strconv.Atoi(string(text))
		var n int
		if n, err = committed(db); err == nil && n < quota {
			err = w.transact(db, ledger)
		}
	}
	return err
}

func committed(db *sql.DB) (n int, err error) {
	err = db.QueryRow(`SELECT coalesce(max(n), 0) FROM orders`).Scan(&n)
	return n, err
}

func (w *writer) transact(db *sql.DB, ledger *os.File) error {
	if w.tx, w.err = db.Begin(); w.err != nil {
		return w.err
	}
	w.keys = nil
	for range 1 + w.random.IntN(20) {
		w.addSomething()
	}
	end, word := w.tx.Commit, "committed"
	if w.random.IntN(6) == 0 {
		end, word = w.tx.Rollback, "rolled-back"
	}
	if w.err != nil {
		return w.err
	}
	if err := end(); err != nil {
		return err
	}
	// The line break comes first, so that a line cut short by a kill spoils no other.
	_, err := fmt.Fprintf(ledger, "\n%s %s .", word, strings.Join(w.keys, " "))
	return err
}

type object = map[string]any

func (w *writer) addSomething() {
	w.serial++
	key := fmt.Sprintf("w%d-%d", w.name, w.serial)
	event := object{"key": key, "note": strings.Repeat("x", w.random.IntN(200))}
	switch n := w.random.IntN(100); {
	case n < 1:
		w.addSignUp(key)
	case n < 3:
		s := pick(w.random, w.stock.Sales)
		w.add(key, "adjustment.refund", s.Transaction, key, object{"transaction_id": s.Transaction, "reason": key, "type": "partial",
			"items": []object{{"item_id": s.Item, "type": "partial", "amount": "1"}}})
	case n < 4:
		w.addCharge(key, pick(w.random, w.stock.Inline), key, object{"quantity": 1, "price": object{
			"product_id": w.stock.Product, "description": key, "unit_price": object{"amount": "450", "currency_code": "USD"}}})
	case n < 5:
		quantity := 1 + w.random.IntN(2) // so that many are equal
		w.addCharge(key, pick(w.random, w.stock.Catalog), catalogMark+strconv.Itoa(quantity), object{"quantity": quantity, "price_id": w.stock.Price})
	case n < 7:
		w.addPauseOrResume(key, pick(w.random, w.stock.Pausing))
	case n < 10:
		w.add(key, "order.paid", "", key, event)
	case n < 40:
		w.add(key, "order.changed", "order-"+strconv.Itoa(w.random.IntN(10*len(w.stock.Sales))), key, event)
	default:
		w.add(key, "order.viewed", "", key, event)
	}
}

// catalogMark starts the mark of a charge that can carry nothing of its row.
const catalogMark = "catalog x"

func (w *writer) addSignUp(lane string) {
	customer, address, data := lane+"-customer", lane+"-address", object{"lane": lane}
	w.add(customer, "customer.create", lane, "", object{"email": lane + "@example.com", "custom_data": data})
	w.add(address, "address.create", lane, "", object{"customer_id": "outbox:" + customer, "country_code": "GB", "custom_data": data})
	w.add(lane+"-sale", "transaction.create", lane, "", object{"customer_id": "outbox:" + customer, "address_id": "outbox:" + address,
		"items": []object{{"price_id": w.stock.Price, "quantity": 1}}, "custom_data": data})
}

func (w *writer) addCharge(key, subscription, mark string, item object) {
	w.add(key, "subscription.charge", subscription, mark, object{"subscription_id": subscription, "effective_from": "immediately", "items": []object{item}})
}

func (w *writer) addPauseOrResume(key, subscription string) {
	var earlier int
	if w.err == nil {
		w.err = w.tx.QueryRow(`SELECT count(*) FROM orders WHERE lane = ?`, subscription).Scan(&earlier)
	}
	operation := []string{"subscription.pause", "subscription.resume"}[earlier%2]
	w.add(key, operation, subscription, "", object{"subscription_id": subscription, "effective_from": "immediately"})
}

func (w *writer) add(key, operation, lane, mark string, payload object) {
	var orderingKey any // Paddle's rows are left to find their own
	if isEvent(operation) && lane != "" {
		orderingKey = lane
	}
	w.keys = append(w.keys, key)
	w.exec(`INSERT INTO orders (key, operation, lane, mark, payload) VALUES (?, ?, ?, ?, ?)`, key, operation, lane, mark, toJSON(payload))
	w.exec(`INSERT INTO paddle_outbox (idempotency_key, operation, ordering_key, payload) VALUES (?, ?, ?, ?)`, key, operation, orderingKey, toJSON(payload))
}

func (w *writer) exec(query string, args ...any) {
	if w.err == nil {
		_, w.err = w.tx.Exec(query, args...)
	}
}

func isEvent(operation string) bool { return strings.HasPrefix(operation, "order.") }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func toJSON(v any) string {
	text, _ := json.Marshal(v) // only plain values come here
	return string(text)
}
