package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/limit"
)

// A row's status is one of the first three. A discarded row is Failed, with
// DiscardedAt set; filters and counts tell it apart as Discarded.
const (
	Pending   = db.StatusPending
	Delivered = db.StatusDelivered
	Failed    = db.StatusFailed
	Discarded = db.StatusDiscarded
)

// Why a row failed.
const (
	Refused   = db.Refused   // for good; its ordering key is released
	Exhausted = db.Exhausted // out of attempts or of time; it holds its ordering key
	Unknown   = db.Unknown   // it may have taken effect; it holds its ordering key
)

// Row is a row of the outbox. Its names and its error hold no control codes.
type Row struct {
	ID          int64  `json:"id"`
	Operation   string `json:"operation"`
	Key         string `json:"idempotency_key"`
	OrderingKey string `json:"ordering_key,omitempty"`
	Destination string `json:"destination,omitempty"` // where a relay last sent this operation
	Status      string `json:"status"`
	Failure     string `json:"failure,omitempty"` // of a failed row
	Attempts    int    `json:"attempts"`
	LastError   string `json:"last_error,omitempty"`
	InFlight    bool   `json:"in_flight,omitempty"`
	InDoubt     bool   `json:"in_doubt,omitempty"` // an earlier attempt may have reached Paddle
	Pruned      bool   `json:"pruned,omitempty"`   // only its key and its Paddle id are left

	CreatedAt     time.Time `json:"created_at,omitzero"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	DeliveredAt   time.Time `json:"delivered_at,omitzero"`
	FailedAt      time.Time `json:"failed_at,omitzero"`
	DiscardedAt   time.Time `json:"discarded_at,omitzero"`

	// Lists leave these out. What a writer stored that is not JSON comes as a
	// JSON string.
	Payload json.RawMessage `json:"payload,omitempty"`
	Meta    json.RawMessage `json:"meta,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`

	revision int64
	named    bool // selected for a retry by its id
}

func rowOf(c *db.Record) Row {
	r := Row{
		ID: c.ID, Operation: c.Operation, Key: c.Key, OrderingKey: c.OrderingKey, Destination: c.Destination, Status: c.Status,
		Attempts: c.Attempts, LastError: c.LastError, InFlight: c.State() == db.Leased, InDoubt: c.Memo().Settles != 0, Pruned: c.Pruned,
		CreatedAt: c.CreatedAt, NextAttemptAt: c.NextAttemptAt, DeliveredAt: c.DeliveredAt, FailedAt: c.FailedAt, DiscardedAt: c.DiscardedAt,
		Payload: asJSON(c.Payload), Meta: asJSON(c.Meta), Result: asJSON(c.Result), revision: c.Revision,
	}
	if c.Status == Failed {
		r.Failure = c.Memo().Failure
	}
	return r
}

func rowsOf(records []db.Record) []Row {
	rows := make([]Row, len(records))
	for i := range records {
		rows[i] = rowOf(&records[i])
	}
	return rows
}

func asJSON(data []byte) json.RawMessage {
	if len(data) > 0 && check.JSON("", data, limit.Payload) != nil {
		data, _ = json.Marshal(string(data)) // a string always marshals
	}
	return data
}

// ErrNotFound says that no row has an id.
var ErrNotFound = errors.New("no such row")

func notFound(id int64) error { return fmt.Errorf("row %d: %w", id, ErrNotFound) }

// Get returns a row with its payload, meta and result, or [ErrNotFound].
func (o *Outbox) Get(ctx context.Context, id int64) (Row, error) {
	c, err := o.record(ctx, id)
	if err != nil {
		return Row{}, err
	}
	return rowOf(c), nil
}

func (o *Outbox) record(ctx context.Context, id int64) (c *db.Record, err error) {
	err = db.Patiently(ctx, func() (err error) {
		c, err = o.store.Get(id)
		return err
	})
	if err == nil && c == nil {
		err = notFound(id)
	}
	return c, err
}

// Filter selects rows. Each field that is set narrows it.
type Filter struct {
	IDs           []int64
	Key           string // an idempotency key
	Status        string // Pending, Delivered, Failed (but not discarded) or Discarded
	Operation     string // a name, or a pattern with *
	Error         string // part of the last error, in any case
	Failure       string // Refused, Exhausted or Unknown
	Cause         string // a [Cause]'s Text
	CreatedBefore time.Time
	CreatedAfter  time.Time
	BeforeID      int64 // for paging: the last id of the page before
	Limit         int
}

func (f Filter) check() error {
	if !slices.Contains([]string{"", Pending, Delivered, Failed, Discarded}, f.Status) {
		return fmt.Errorf("unknown status %q; use pending, delivered, failed or discarded", f.Status)
	}
	if f.Limit < 0 {
		return errors.New("the limit must not be negative")
	}
	return nil
}

// List returns the rows that match, the newest first, without their content.
func (o *Outbox) List(ctx context.Context, f Filter) ([]Row, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	var records []db.Record
	err := db.Patiently(ctx, func() error {
		ids, err := o.store.Find(db.Filter(f))
		if err == nil {
			records, err = o.store.Records(ids)
		}
		return err
	})
	return rowsOf(records), err
}

// FailedError is what [Outbox.Wait] returns for a row that failed.
type FailedError struct{ Row Row }

func (e *FailedError) Error() string {
	return fmt.Sprintf("row %d (%s) failed: %s", e.Row.ID, e.Row.Operation, e.Row.LastError)
}

// Wait returns a row once a relay, in any process, has delivered it and its hooks
// have committed. If the row fails or is discarded, the error is a [*FailedError].
// Call it after the commit.
func (o *Outbox) Wait(ctx context.Context, id int64) (Row, error) {
	for gap := time.Millisecond; ; gap = min(gap*5/4, 50*time.Millisecond) {
		settled, err := o.store.Settled(id)
		if err != nil && !db.Busy(err) {
			return Row{}, db.Explain(err)
		}
		if settled {
			switch row, err := o.Get(ctx, id); {
			case err != nil, row.Status == Delivered:
				return row, err
			case row.Status == Failed:
				return row, &FailedError{row}
			}
		}
		select {
		case <-time.After(gap):
		case <-ctx.Done():
			return Row{}, fmt.Errorf("row %d is still pending: %w", id, ctx.Err())
		}
	}
}
