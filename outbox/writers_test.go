package outbox_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/literelay/literelay/outbox"
)

// These tests write as any other language would: in plain SQL.

const insert = `INSERT INTO paddle_outbox (operation, payload) VALUES ('order.paid', '{}')`

func TestPlainSQLGetsAUUIDv7AndTheDefaultsForNULL(t *testing.T) {
	r := newRig(t)
	id := r.exec(`INSERT INTO paddle_outbox (operation, payload, idempotency_key, status, attempts, next_attempt_at, created_at)
		VALUES ('order.paid', ?, NULL, NULL, NULL, NULL, NULL)`, []byte(`{"as":"bytes"}`))
	row := r.Row(id)
	key := uuid.MustParse(row.Key)
	r.Equal([]any{key.Version(), key.Variant()}, []any{uuid.Version(7), uuid.RFC4122})
	r.True(time.Unix(key.Time().UnixTime()).Equal(row.CreatedAt))
	r.Equal(r.after(-365*24*time.Hour).Delivered, 1) // due whatever the relay's clock says
	r.Equal(string(r.got[0].Payload), `{"as":"bytes"}`)
}

func TestEverySpellingOfATimeMeansThatInstant(t *testing.T) {
	r := newRig(t)
	at := r.Clock.Now().Add(3 * time.Hour).Truncate(time.Second)
	spellings := []any{
		at.Format(time.DateTime), at.Format(time.RFC3339), at.In(time.FixedZone("", 9*3600)).Format(time.RFC3339),
		at.In(time.FixedZone("PST", -8*3600)).String(), at.String() + " m=+0.001", at.Unix(), at.UnixMilli(), float64(at.Unix()), at,
	}
	for _, spelling := range spellings {
		r.exec(`INSERT INTO paddle_outbox (operation, payload, next_attempt_at, created_at) VALUES ('order.paid', '{}', ?1, ?1)`, spelling)
	}
	r.Equal(r.after(at.Sub(r.Clock.Now())-time.Millisecond), outbox.Report{})
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox WHERE datetime(next_attempt_at) = ?1 AND datetime(created_at) = ?1`,
		at.Format(time.DateTime)), int64(len(spellings)))
	r.Equal(r.after(time.Millisecond).Delivered, len(spellings))
}

func TestABadRowFailsWithItsReasonAndStopsNoOther(t *testing.T) {
	r := newRig(t)
	cases := []struct {
		column string
		value  any
		want   string
	}{
		{"payload", `{"a":`, "invalid payload: it is not JSON (unexpected end"},
		{"payload", "", "invalid payload: it is not JSON"},
		{"payload", []byte("\"\xff\""), "invalid payload: it is not UTF-8"},
		{"payload", strings.Repeat("[", 1e6), "invalid payload: it nests deeper"},
		{"payload", `"` + strings.Repeat("x", 4<<20) + `"`, "invalid payload: it has 4194306 bytes"},
		{"operation", "", "invalid operation: it is empty"},
		{"operation", "a\r\nX-Evil: 1", "invalid operation: it holds a control"},
		{"operation", "a\x00b", "invalid operation: it holds a control"},
		{"operation", []byte{0xff, 0xfe}, "invalid operation: it is not UTF-8"},
		{"operation", strings.Repeat("é", 1e5), "invalid operation: it is longer"},
		{"idempotency_key", "", "invalid idempotency_key: it is empty"},
		{"idempotency_key", "a\nb", "invalid idempotency_key: it holds a control"},
		{"idempotency_key", []byte("bytes"), "invalid idempotency_key: it is a blob"},
		{"ordering_key", "a\x1b[2J", "invalid ordering_key: it holds a control"},
		{"ordering_key", "a\x00", "invalid ordering_key: it holds a control"},
		{"ordering_key", strings.Repeat("k", 256), "invalid ordering_key: it is longer"},
		{"status", "queued", `invalid status: "queued"`},
		{"status", 0, `invalid status: "0"`},
		{"attempts", "none", "invalid attempts"},
		{"attempts", -1, "invalid attempts"},
		{"attempts", 1.5, "invalid attempts"},
		{"next_attempt_at", "tomorrow", `invalid next_attempt_at: "tomorrow" is not a time`},
		{"next_attempt_at", "01/02/2027", "invalid next_attempt_at"},
		{"created_at", []byte{1, 2}, "invalid created_at"},
		{"meta", "user 7", "invalid meta: it is not JSON"},
		{"meta", strings.Repeat("1", 70_000), "invalid meta: it is over the limit"},
	}
	for _, c := range cases {
		values := map[string]any{"operation": "order.paid", "payload": "{}", c.column: c.value}
		query, args := `INSERT INTO paddle_outbox (operation, payload) VALUES (?, ?)`, []any{values["operation"], values["payload"]}
		if len(values) == 3 {
			query, args = fmt.Sprintf(`INSERT INTO paddle_outbox (operation, payload, %s) VALUES (?, ?, ?)`, c.column), append(args, c.value)
		}
		r.exec(query, args...)
		r.exec(insert)
	}
	r.Equal(r.Drain(), outbox.Report{Delivered: len(cases), Failed: len(cases)})
	r.Equal(len(r.got), len(cases))
	for i, c := range cases {
		if row := r.Row(int64(2*i + 1)); row.Status != outbox.Failed || !strings.HasPrefix(row.LastError, c.want) {
			t.Errorf("%s: %s, %q; want %q", c.column, row.Status, row.LastError, c.want)
		}
	}
	r.Equal(len(r.retry(outbox.Filter{}).Rows), len(cases))
}

func TestJunkInTheRelaysOwnColumnsStopsNothing(t *testing.T) {
	r := newRig(t)
	for _, column := range []string{"queued_at", "revision", "pruned", "delivered_at", "failed_at", "discarded_at", "last_error", "result"} {
		for _, junk := range []any{"junk", 1.5, []byte{0xff, 0}} {
			r.exec(fmt.Sprintf(`INSERT INTO paddle_outbox (operation, payload, %s) VALUES ('order.paid', '{}', ?)`, column), junk)
		}
	}
	r.Equal(len(r.Pending("*")), 24)
	r.Equal(r.after(time.Hour).Delivered, 24)
}

func TestAPayloadOfFourMiBArrivesWhole(t *testing.T) {
	r := newRig(t)
	payload := `"` + strings.Repeat("x", 4<<20-2) + `"`
	r.addMany(3, outbox.Message{Operation: "file.saved", Payload: payload})
	r.Equal(r.Drain().Delivered, 3)
	r.True(string(r.got[2].Payload) == payload)
}

func TestAWriterCanRescheduleReviveAndDeleteRows(t *testing.T) {
	r := newRig(t)
	tomorrow := r.Clock.Now().Add(24 * time.Hour)
	later := r.addMany(3, outbox.Message{Operation: "reminder", At: tomorrow, OrderingKey: "k"})
	done := r.add(outbox.Message{})
	r.Drain()
	r.sent()

	r.exec(`DELETE FROM paddle_outbox WHERE id = ?`, later[0])
	r.exec(`UPDATE paddle_outbox SET next_attempt_at = ? WHERE id = ?`, r.Clock.Now().Unix()-1, later[1])
	r.countsAgree() // before a relay has seen the edits
	r.Drain()
	r.Equal(r.sent(), later[1:2])

	r.exec(`UPDATE paddle_outbox SET status = 'pending' WHERE id = ?`, done)
	r.exec(`UPDATE paddle_outbox SET status = 'failed' WHERE id = ?`, later[2])
	r.countsAgree()
	r.after(48 * time.Hour)
	r.Equal(r.sent(), ids(done))
}

func TestARowIsFoundEvenIfItsIDIsOneThatWasPassed(t *testing.T) {
	r := newRig(t)
	r.addMany(5, outbox.Message{Operation: "order.paid"})
	r.Drain()
	// As an ORM truncates a table.
	r.exec(`DELETE FROM paddle_outbox; DELETE FROM sqlite_sequence WHERE name = 'paddle_outbox'`)
	r.Equal(r.exec(insert), int64(1))
	r.exec(`INSERT INTO paddle_outbox (id, operation, payload) VALUES (-7, 'order.paid', '{}'), (0, 'order.paid', '{}')`)
	r.Equal(r.Drain().Delivered, 3)
}

func TestInsertOrReplaceLeavesNoGhost(t *testing.T) {
	r := newRig(t)
	r.add(outbox.Message{Key: "once", OrderingKey: "k", At: r.Clock.Now().Add(time.Minute)})
	r.Drain()
	id := r.exec(`INSERT OR REPLACE INTO paddle_outbox (operation, payload, idempotency_key, ordering_key) VALUES ('order.paid', '{}', 'once', 'k')`)
	r.after(time.Minute)
	r.Equal(r.sent(), ids(id))
}

func TestBackoffFollowsAClockThatIsSetBack(t *testing.T) {
	r := newRig(t)
	r.fails(errDown)
	id := r.add(outbox.Message{})
	scheduled := r.add(outbox.Message{At: r.Clock.Now().Add(time.Minute)})
	r.Drain()
	r.answers(nil)
	r.Equal(r.after(-24*time.Hour), outbox.Report{})
	r.after(time.Minute)
	r.Equal(r.Row(id).Status, outbox.Delivered)
	r.Equal(r.Row(scheduled).Status, outbox.Pending) // the writer named an instant
}
