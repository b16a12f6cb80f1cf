package web

import (
	"testing"

	"github.com/literelay/literelay/outbox"
)

// millionRows has 90% delivered, 8% pending and 2% failed, a rare operation among
// the oldest, and a week in which every minute had traffic.
func millionRows(b *testing.B) *shop {
	s := newShop(b)
	_, err := s.DB.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
		INSERT INTO paddle_outbox (operation, idempotency_key, status, last_error, failed_at, delivered_at, payload)
		SELECT CASE WHEN i < 4 THEN 'order.rare' WHEN i % 3 = 0 THEN 'mail.receipt' ELSE 'order.paid' END, printf('key-%07d', i),
			CASE WHEN i % 100 < 90 THEN 'delivered' WHEN i % 100 < 98 THEN 'pending' ELSE 'failed' END,
			iif(i % 100 < 98, NULL, iif(i % 10000 = 99, 'HTTP 410: gone', 'HTTP 503: down')),
			iif(i % 100 < 98, NULL, datetime()), iif(i % 100 < 90, datetime(), NULL), json_object('order', i, 'note', hex(randomblob(60)))
		FROM n`)
	s.must(err)
	_, err = s.Outbox.Retryable(b.Context(), outbox.Filter{IDs: []int64{1}}) // admits them
	s.must(err)
	_, err = s.DB.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 7 * 24 * 60)
		INSERT OR IGNORE INTO paddle_outbox_minutes (at, delivered, failed, growth) SELECT (unixepoch() / 60 - i) * 60000, 90, 2, 0 FROM n`)
	s.must(err)
	return s
}

func BenchmarkPagesAtAMillionRows(b *testing.B) {
	s := millionRows(b)
	for _, page := range []struct{ name, path, want string }{
		{"overview", "", "900,000"},
		{"overview-day", "?period=day", "900,000"},
		{"overview-week", "?period=week", "900,000"},
		{"rows", "rows", "#1000000"},
		{"rows-deep", "rows?before=500000", "#499999"},
		{"rows-pending", "rows?status=pending", "#999997"},
		{"rows-failed", "rows?status=failed", "#999999"},
		{"rows-delivered", "rows?status=delivered", "#999989"},
		{"rows-discarded", "rows?status=discarded", "No row matches"},
		{"rows-of-a-cause", "rows?status=failed&operation=order.paid&cause=HTTP+410", "gone"},
		{"search-id", "rows?q=777", "#777"},
		{"search-key", "rows?q=key-0000777", "#777"},
		{"search-operation", "rows?q=receipt", "#999999"},
		{"search-rare-operation", "rows?q=rare", "#3"},
		{"search-nothing", "rows?q=absent", "No row matches"},
		{"row-failed", "row?id=500099", "Discard"},
		{"row-pending", "row?id=500095", "Discard"},
		{"confirm-small-group", "retry?operation=order.paid&cause=HTTP+410&failure=refused", "To be retried"},
		{"confirm-large-group", "retry?operation=order.paid&cause=HTTP+503&failure=refused", "To be retried"},
		{"healthz", "healthz", "ok"},
		{"metrics", "metrics", "literelay_rows"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				if r := s.get(page.path); r.Code != 200 || !r.has(page.want) {
					b.Fatalf("status %d, and no %q", r.Code, page.want)
				}
			}
		})
	}
}
