package paddle

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/retry"
)

// A charge's reply has no trace of it, and only an inline price can carry the
// token. Without one, the look-up counts the equal charges in Paddle and those
// that delivered rows left receipts for. If the receipts explain them all, ours
// is absent; otherwise a person decides, since only a token proves a match.

// tally is one thing that is counted: a whole immediate charge, or one item of a
// deferred charge, which Paddle may merge with others on the next bill.
type tally struct {
	subject  string
	amount   int64
	receipts []db.Receipt
	since    time.Time
	// in returns how much of it a transaction has.
	in   func(transaction gjson.Result) int64
	seen int64
	last time.Time // when the latest that was seen was made
}

func (s *sending) findCharge() (finding, error) {
	since, err := s.since()
	if err != nil {
		return finding{}, err
	}
	items := gjson.GetBytes(encode(s.Call), "items").Array()
	if s.Body["effective_from"] == any("next_billing_period") {
		return s.findDeferred(items, since)
	}
	query := url.Values{"origin": {"subscription_charge"}}
	if slices.ContainsFunc(items, func(item gjson.Result) bool { return item.Get("price").IsObject() }) {
		return s.count(nil, query, since)
	}
	want := fingerprint(items, "price_id")
	t := &tally{subject: s.IDs[s.Own] + " now " + want, amount: 1, in: func(txn gjson.Result) int64 {
		if fingerprint(txn.Get("items").Array(), "price.id") == want {
			return 1
		}
		return 0
	}}
	if err := s.window(t, since, 5*time.Minute); err != nil {
		return finding{}, err
	}
	s.receipts = func(at time.Time) []db.Receipt { return []db.Receipt{{Subject: t.subject, At: at, Amount: 1}} }
	return s.count([]*tally{t}, query, t.since)
}

func fingerprint(items []gjson.Result, priceID string) string {
	quantities := map[string]int64{}
	for _, item := range items {
		quantities[item.Get(priceID).Str] += item.Get("quantity").Int()
	}
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(quantities)) {
		parts = append(parts, fmt.Sprintf("%s*%d", id, quantities[id]))
	}
	return strings.Join(parts, ",")
}

// window loads a tally's receipts. A receipt's time is within margin of its
// transaction's, so the window is widened until none is near its edge; otherwise
// a receipt could be counted without its transaction, and hide ours.
func (s *sending) window(t *tally, since time.Time, margin time.Duration) error {
	receipts, err := s.store.Receipts(t.subject, since.Add(-7*slack))
	if err != nil {
		return retry.As(retry.Unsent, err)
	}
	t.since = since
	for _, r := range receipts {
		if r.At.Before(t.since.Add(-margin)) {
			break
		}
		if t.receipts = append(t.receipts, r); r.At.Add(-margin).Before(t.since) {
			t.since = r.At.Add(-margin)
		}
	}
	return nil
}

// findDeferred looks on the next bill, and on the renewals since the row.
func (s *sending) findDeferred(items []gjson.Result, since time.Time) (finding, error) {
	reply, err := s.get(s.entityPath() + "?include=next_transaction")
	if err != nil {
		return finding{}, err
	}
	subscription := reply.Data
	next := subscription.Get("next_transaction")
	if !next.IsObject() && s.inDoubt {
		return finding{unsure: "the subscription has no next bill to look at"}, nil
	}
	var tallies []*tally
	earliest := since
	for _, item := range items {
		t := s.deferredTally(item, subscription)
		if i := slices.IndexFunc(tallies, func(other *tally) bool { return other.subject == t.subject }); i >= 0 {
			tallies[i].amount += t.amount
			continue
		}
		if err := s.window(t, since, time.Hour); err != nil {
			return finding{}, err
		}
		if t.since.Before(earliest) {
			earliest = t.since
		}
		t.seen, tallies = t.in(next), append(tallies, t)
	}
	// A receipt is dated to when its transaction will be made.
	bills, _ := time.Parse(time.RFC3339, subscription.Get("next_billed_at").Str)
	s.receipts = func(at time.Time) (receipts []db.Receipt) {
		if !bills.IsZero() {
			at = bills
		}
		for _, t := range tallies {
			receipts = append(receipts, db.Receipt{Subject: t.subject, At: at, Amount: t.amount})
		}
		return receipts
	}
	return s.count(tallies, url.Values{"origin": {"subscription_recurring,subscription_update"}}, earliest)
}

// deferredTally counts an item by its price. The next bill shows no custom data
// for an inline price, so that is counted by its product.
func (s *sending) deferredTally(item, subscription gjson.Result) *tally {
	field, value := "price_id", item.Get("price_id").Str
	if item.Get("price").IsObject() {
		if field, value = "product.id", item.Get("price.product_id").Str; value == "" {
			field, value = "product.name", item.Get("price.product.name").Str
		}
	}
	prefix := s.IDs[s.Own] + " later "
	// A line is not an inline charge's if it recurs, or is a catalog charge of ours.
	another := func(priceID string) bool {
		for _, recurring := range subscription.Get("items").Array() {
			if recurring.Get("price.id").Str == priceID && recurring.Get("recurring").Type != gjson.False {
				return true
			}
		}
		receipts, _ := s.store.Receipts(prefix+priceID, time.Time{}) // with none it is counted, which is the safe side
		return len(receipts) > 0
	}
	return &tally{subject: prefix + value, amount: item.Get("quantity").Int(), in: func(txn gjson.Result) (n int64) {
		for _, line := range txn.Get("details.line_items").Array() {
			if line.Get(field).Str == value && (field == "price_id" || !another(line.Get("price_id").Str)) {
				n += line.Get("quantity").Int()
			}
		}
		return n
	}}
}

var collected = []string{"billed", "paid", "completed"}

// count reads the subscription's transactions for the token, and for the tallies.
func (s *sending) count(tallies []*tally, query url.Values, since time.Time) (f finding, err error) {
	query.Set("subscription_id", s.IDs[s.Own])
	whole, err := s.scan("/transactions", query, since, func(txn gjson.Result) bool {
		status := txn.Get("status").Str
		if status == "canceled" {
			return false
		}
		for _, price := range txn.Get("items.#.price").Array() {
			if operation.InPrices.TokenOf(price) == s.token {
				f.found = slices.Contains(collected, status)
				f.unsure = fmt.Sprintf("transaction %.40s has this charge, and is %.20s", txn.Get("id").Str, status)
			}
		}
		for _, t := range tallies {
			if at, n := createdAt(txn), t.in(txn); n > 0 && (at.IsZero() || !at.Before(t.since)) {
				if t.seen += n; at.After(t.last) {
					t.last = at
				}
			}
		}
		return f.found
	})
	switch {
	case err != nil:
		return finding{}, err
	case f.found:
		reply, err := s.get(s.entityPath()) // the result of a charge is the subscription
		return finding{found: err == nil, result: reply.Data.Raw}, err
	case f.unsure != "":
		return f, nil
	case !whole:
		return tooLong, nil
	}
	return s.weigh(tallies), nil
}

// weigh says "absent" if some part of the charge is surely not there.
func (s *sending) weigh(tallies []*tally) (f finding) {
	before, counted := s.note.Before, map[string]int64{}
	absent, grew := len(tallies) == 0, false
	for _, t := range tallies {
		unexplained := t.seen
		for _, r := range t.receipts {
			unexplained -= r.Amount
		}
		counted[t.subject], absent = unexplained, absent || unexplained < t.amount
		// This holds even if there are more receipts than charges.
		was, known := before[t.subject]
		grew = grew || s.inDoubt && known && unexplained > was
	}
	if !absent || grew {
		f.unsure = "the subscription has an equal charge that no other row accounts for"
		at := tallies[0].last
		if at.IsZero() {
			at = s.store.Now()
		}
		text, _ := json.Marshal(s.receipts(at)) // plain fields always marshal
		s.attempt.Memo.Receipts = string(text)
	}
	if len(tallies) > 0 && (f.unsure == "" || s.attempt.Memo.Resend) {
		s.note.Before = counted
	}
	return f
}
