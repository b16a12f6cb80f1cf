package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/relay"
)

// StateError says that a request does not fit the state of a row or of the
// outbox. Nothing was changed.
type StateError struct{ Reason string }

func (e *StateError) Error() string { return e.Reason }

func cannot(c *db.Record, format string, args ...any) error {
	return &StateError{fmt.Sprintf("row %d ", c.ID) + fmt.Sprintf(format, args...)}
}

// decide runs a person's decision about one row.
func (o *Outbox) decide(ctx context.Context, id int64, fn func(*db.Tx, *db.Record) error) error {
	return o.change(ctx, func(tx *db.Tx) error {
		c, err := tx.Current(id)
		switch {
		case err != nil:
			return err
		case c == nil:
			return notFound(id)
		case c.State() == db.Leased:
			return cannot(c, "is %v", db.ErrInFlight)
		}
		return fn(tx, c)
	})
}

func (o *Outbox) decideFailed(ctx context.Context, id int64, fn func(*db.Tx, *db.Record) error) error {
	return o.decide(ctx, id, func(tx *db.Tx, c *db.Record) error {
		if c.Status != Failed {
			return cannot(c, "is %s, not failed", c.Status)
		}
		return fn(tx, c)
	})
}

// Discard withdraws a pending or failed row, such as a scheduled call that is no
// longer wanted, and releases its ordering key. A row that is in flight or
// delivered gives a [*StateError].
func (o *Outbox) Discard(ctx context.Context, id int64) error {
	return o.decide(ctx, id, func(tx *db.Tx, c *db.Record) error {
		switch {
		case c.Status == Delivered, c.Memo().Done && c.Status == Pending:
			return cannot(c, "has been delivered")
		case c.State() == db.Discarded:
			return nil
		}
		return tx.Discard(id)
	})
}

// Resend retries a failed row and sends it even if its look-up cannot tell
// whether it has already taken effect. That can refund or charge twice: look in
// Paddle first, as [Detail].Check says. It holds for one send.
func (o *Outbox) Resend(ctx context.Context, id int64) error {
	return o.decideFailed(ctx, id, (*db.Tx).Resend)
}

// Correct replaces a failed row's payload, read as in a [Message], and retries
// the row. It refuses a row that may have taken effect, which a look-up by the
// new payload could miss.
func (o *Outbox) Correct(ctx context.Context, id int64, payload any) error {
	text, err := jsonText("payload", payload, limit.Payload)
	if err != nil {
		return &StateError{err.Error()}
	}
	return o.decideFailed(ctx, id, func(tx *db.Tx, c *db.Record) error {
		if m := c.Memo(); m.Failure == Unknown || m.Settles != 0 && m.Failure != Refused {
			return cannot(c, "may have taken effect as it is; settle that first, or discard it and enqueue a new row")
		}
		if op := tx.Paddle(c.Operation); op != nil {
			if err := op.Check([]byte(text)); err != nil {
				return &StateError{err.Error()}
			}
		}
		return errors.Join(tx.Correct(id, []byte(text)), tx.Retry([]int64{id}))
	})
}

// MarkDelivered records that a person found a failed row done. For a Paddle call
// that makes something, paddleID is the id of what it made.
//
// The row's on_delivered hook still runs: here if it is among hooks, and
// otherwise in a relay that has it, until when the row is pending.
func (o *Outbox) MarkDelivered(ctx context.Context, id int64, paddleID string, hooks ...Hook) error {
	cfg, err := Config{Hooks: hooks}.withDefaults()
	if err != nil {
		return err
	}
	router, hookHere := newRouter(cfg), false
	err = o.decideFailed(ctx, id, func(tx *db.Tx, c *db.Record) error {
		result, err := resultFor(tx, c, paddleID)
		if err != nil {
			return err
		}
		hooked, err := tx.Hooked(c.Operation)
		if err != nil {
			return err
		}
		hookHere = router.route(c.Operation).OnDelivered != nil
		return tx.MarkDone(c, result, hooked || hookHere)
	})
	if err == nil && hookHere {
		_, err = relay.Conclude(ctx, o.store, id, new(router.config())) // a failure shows on the row
	}
	return db.Explain(err)
}

func resultFor(tx *db.Tx, c *db.Record, paddleID string) ([]byte, error) {
	op := tx.Paddle(c.Operation)
	switch {
	case op != nil && op.Makes && paddleID == "":
		return nil, cannot(c, "is a %s, so it needs the Paddle id of what it made", c.Operation)
	case op != nil && op.Makes:
		if err := operation.CheckID(operation.Entity(c.Operation)+"_id", paddleID); err != nil {
			return nil, &StateError{err.Error()}
		}
	case paddleID != "":
		return nil, cannot(c, "makes nothing in Paddle, so it takes no id")
	case op == nil:
		return nil, nil
	default:
		paddleID = op.Plan(c.Payload).Entity
		if key, isRef := strings.CutPrefix(paddleID, operation.RefPrefix); isRef {
			var err error
			if paddleID, err = tx.MadeID(key); err != nil {
				return nil, err
			}
		}
	}
	return json.Marshal(map[string]string{"id": paddleID})
}
