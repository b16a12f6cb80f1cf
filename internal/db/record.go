package db

import (
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/limit"
)

// Record is a row with what the queue knows of it. Its names and its error are
// fit to print.
type Record struct {
	ID                                                           int64
	Operation, Key, OrderingKey, Status, LastError, Destination  string
	Attempts                                                     int
	NextAttemptAt, CreatedAt, DeliveredAt, FailedAt, DiscardedAt time.Time
	Pruned                                                       bool
	Revision                                                     int64
	// Only Get reads these.
	Payload, Meta, Result []byte

	entry entry
}

// State is where the row stands in the queue; negative if it is not there.
func (r *Record) State() State { return r.entry.state }

// Memo is what earlier attempts left behind.
func (r *Record) Memo() Memo { return r.entry.memo }

// WaitsFor is the row that a reference waits for, or 0.
func (r *Record) WaitsFor() int64 { return r.entry.waitsFor }

// Line returns the ordering key in force, and whether the row is at its front.
func (r *Record) Line() (key string, isFront bool) { return r.entry.key, r.entry.line == front }

var recordColumns = `o.id, ` + nameIn("o.operation") + `, ` + nameIn("o.idempotency_key") + `,
	` + nameIn("o.ordering_key") + `, iif(o.status IN ('delivered', 'failed'), o.status, 'pending'),
	coalesce(substr(o.last_error, 1, 2000), ''), coalesce((SELECT destination FROM paddle_outbox_routes r WHERE r.operation = o.operation), ''),
	` + attemptsColumn + `, o.next_attempt_at, o.created_at, o.delivered_at, o.failed_at, o.discarded_at, o.pruned IS NOT NULL,
	CAST(o.revision AS INTEGER), ` + entryColumns

func (r *Record) fields() []any {
	return append(args(&r.ID, &r.Operation, &r.Key, &r.OrderingKey, &r.Status, &r.LastError, &r.Destination, &r.Attempts,
		asText{&r.NextAttemptAt}, asText{&r.CreatedAt}, asText{&r.DeliveredAt}, asText{&r.FailedAt}, asText{&r.DiscardedAt},
		&r.Pruned, &r.Revision), r.entry.fields()...)
}

func (r *Record) wholeFields() []any { return append(r.fields(), &r.Payload, &r.Meta, &r.Result) }

// asText scans a time as a writer spelled it; one that is unreadable stays zero.
type asText struct{ into *time.Time }

func (t asText) Scan(src any) error {
	switch v := src.(type) {
	case string:
		*t.into, _ = instant.Parse(v)
	case []byte:
		*t.into, _ = instant.Parse(string(v))
	}
	return nil
}

func (r Reader) records(ids []int64, whole bool) ([]Record, error) {
	const from = ` FROM json_each(?1) j CROSS JOIN paddle_outbox o ON o.id = j.value LEFT JOIN paddle_outbox_queue q ON q.id = o.id`
	query, values, fields := `SELECT `+recordColumns+from, args(idList(ids)), (*Record).fields
	if whole {
		query = `SELECT ` + recordColumns + `, substr(CAST(o.payload AS BLOB), 1, ?2), substr(CAST(o.meta AS BLOB), 1, ?2), CAST(o.result AS BLOB)` + from
		values, fields = append(values, limit.Payload+1), (*Record).wholeFields
	}
	records, err := all(r, query, values, fields)
	for i := range records {
		c := &records[i]
		c.Operation, c.Key, c.OrderingKey, c.LastError = name(c.Operation), name(c.Key), name(c.OrderingKey), clean.Line(c.LastError)
	}
	return records, err
}

// Get returns a whole row, or nil if there is none.
func (r Reader) Get(id int64) (*Record, error) {
	records, err := r.records([]int64{id}, true)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	return &records[0], nil
}

// Records returns those of these rows that exist, without their content.
func (r Reader) Records(ids []int64) ([]Record, error) { return r.records(ids, false) }

// Try is one failed attempt.
type Try struct {
	At      time.Time
	Attempt int
	Error   string
}

// History returns a row's failed attempts, in order.
func (r Reader) History(id int64) ([]Try, error) {
	return all(r, `SELECT at, attempt, error FROM paddle_outbox_attempts WHERE row_id = ? ORDER BY id`, args(id),
		func(t *Try) []any { return args(asTime{&t.At}, &t.Attempt, &t.Error) })
}

// Settled reports whether a row is delivered, failed or gone.
func (r Reader) Settled(id int64) (settled bool, err error) {
	err = r.one(`SELECT NOT EXISTS (SELECT 1 FROM paddle_outbox WHERE id = ? AND status NOT IN ('delivered', 'failed'))`, args(id), &settled)
	return settled, err
}

// DueSince is when a pending row became due. One that was given a time in the
// past is due since it was written.
func (r *Record) DueSince() time.Time {
	if r.CreatedAt.After(r.NextAttemptAt) {
		return r.CreatedAt
	}
	return r.NextAttemptAt
}
