package outbox

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/limit"
)

// Tx is the caller's transaction: a *sql.Tx, or anything with these methods. A
// *sql.DB will do for a row that stands alone.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Message is a row to enqueue. Only Operation is required.
type Message struct {
	Operation string
	// Payload is JSON text if it is a json.RawMessage, a []byte or a string, and
	// is then kept byte for byte. Anything else is marshalled; nil is {}.
	Payload any
	// Key is the idempotency key. The default is a new UUID v7.
	Key string
	// Rows that share an OrderingKey go out one at a time, in order.
	OrderingKey string
	// At is the earliest time to send. The default is now.
	At time.Time
	// Meta is the application's own, read like Payload. It is never sent, and
	// hooks are given it.
	Meta any
}

// ErrKeyConflict says that a Key already belongs to a row with other content.
var ErrKeyConflict = db.ErrKeyConflict

// Enqueue writes one row in tx and returns its id. The row is sent only if tx
// commits, and is then sent even if the process dies a moment later.
//
// A Key that an earlier row has, with the same operation, payload, ordering key
// and meta, gives that row's id and writes nothing. With other content the error
// is [ErrKeyConflict].
func (o *Outbox) Enqueue(ctx context.Context, tx Tx, m Message) (int64, error) {
	ids, err := o.EnqueueMany(ctx, tx, []Message{m})
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

// EnqueueMany is [Outbox.Enqueue] for many rows, and faster. It returns their ids
// in order. After an error some may have been written, so roll tx back.
func (o *Outbox) EnqueueMany(ctx context.Context, tx Tx, messages []Message) ([]int64, error) {
	drafts := make([]db.Draft, len(messages))
	for i, m := range messages {
		var err error
		if drafts[i], err = m.draft(); err != nil {
			if len(messages) > 1 {
				err = fmt.Errorf("message %d: %w", i+1, err)
			}
			return nil, err
		}
	}
	return o.store.Insert(ctx, tx, drafts)
}

func (m Message) draft() (d db.Draft, err error) {
	d = db.Draft{Operation: m.Operation, Key: m.Key, OrderingKey: m.OrderingKey, Payload: "{}", At: m.At}
	if d.Key == "" {
		d.Key = uuid.Must(uuid.NewV7()).String() // crypto/rand does not fail
	} else {
		err = check.Name("idempotency_key", d.Key)
	}
	if err == nil {
		err = check.Name("operation", m.Operation)
	}
	if err == nil && m.OrderingKey != "" {
		err = check.Name("ordering_key", m.OrderingKey)
	}
	if year := m.At.UTC().Year(); err == nil && (year < 1 || year > 9999) {
		err = errors.New("invalid time: its year must be from 1 to 9999")
	}
	if err == nil && m.Payload != nil {
		d.Payload, err = jsonText("payload", m.Payload, limit.Payload)
	}
	if raw, isRaw := m.Meta.(json.RawMessage); err == nil && m.Meta != nil && (!isRaw || raw != nil) {
		d.Meta, err = jsonText("meta", m.Meta, limit.Meta)
	}
	return d, err
}

func jsonText(column string, value any, most int) (string, error) {
	var data []byte
	switch v := value.(type) {
	case json.RawMessage:
		data = v
	case []byte:
		data = v
	case string:
		data = []byte(v)
	default:
		var err error
		if data, err = json.Marshal(v); err != nil {
			return "", fmt.Errorf("invalid %s: %w", column, err)
		}
	}
	if err := check.JSON(column, data, most); err != nil {
		return "", err
	}
	return string(data), nil
}
