package paddleoutbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/literelay/literelay/outbox"
)

// Queue writes calls to an outbox. It needs no Paddle key, so the relay can be
// another process. It is safe for concurrent use.
type Queue struct{ box *outbox.Outbox }

// NewQueue returns the queue of Paddle calls in box.
func NewQueue(box *outbox.Outbox) *Queue { return &Queue{box} }

// An Option sets a column of a queued call's row.
type Option func(*outbox.Message)

// Key sets the idempotency key, which a [Ref] names. Derive it from the thing
// that the call is for, as in "refund:order:42": the same call with the same key
// is then one row, however often it is enqueued. Another call with that key gives
// outbox.ErrKeyConflict. The default is a new UUID.
func Key(key string) Option { return func(m *outbox.Message) { m.Key = key } }

// At sets the earliest time to send. The default is now.
func At(t time.Time) Option { return func(m *outbox.Message) { m.At = t } }

// OrderingKey makes the rows that share key go out one at a time, in order. The
// default is the id of the entity that the call changes.
func OrderingKey(key string) Option { return func(m *outbox.Message) { m.OrderingKey = key } }

// Meta stores the application's own JSON with the row, as outbox.Message does.
// It is never sent, and hooks are given it.
func Meta(meta any) Option { return func(m *outbox.Message) { m.Meta = meta } }

// Entry is a call with its options, for [Queue.EnqueueMany].
type Entry struct {
	call Call
	opts []Option
}

// With pairs a call with its options.
func With(call Call, opts ...Option) Entry { return Entry{call, opts} }

// Enqueue writes a call in tx and returns its row's id. The call is sent only if
// tx commits. One that is plainly wrong, such as with a malformed id or amount, is
// refused here, and nothing is written.
func (q *Queue) Enqueue(ctx context.Context, tx outbox.Tx, call Call, opts ...Option) (int64, error) {
	ids, err := q.EnqueueMany(ctx, tx, With(call, opts...))
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

// EnqueueMany is [Queue.Enqueue] for many calls, and returns their ids in order.
// A later call can refer to an earlier one. After an error, roll tx back.
func (q *Queue) EnqueueMany(ctx context.Context, tx outbox.Tx, entries ...Entry) ([]int64, error) {
	messages := make([]outbox.Message, len(entries))
	for i, e := range entries {
		name, payload, err := encodeCall(e.call)
		if err != nil {
			if len(entries) > 1 {
				err = fmt.Errorf("call %d: %w", i+1, err)
			}
			return nil, err
		}
		messages[i] = outbox.Message{Operation: name, Payload: payload}
		for _, opt := range e.opts {
			opt(&messages[i])
		}
	}
	return q.box.EnqueueMany(ctx, tx, messages)
}

// EnqueueAlone is [Queue.Enqueue] in a transaction of its own, which has committed
// when it returns. Do not call it while holding another: it would wait for that one.
func (q *Queue) EnqueueAlone(ctx context.Context, call Call, opts ...Option) (int64, error) {
	return q.Enqueue(ctx, q.box.DB(), call, opts...)
}

// Wait returns a row once a relay, in any process, has delivered it. Its Result is
// Paddle's entity. Call it after the commit; if ctx ends first, the row stays queued.
//
// A row that failed gives an *outbox.FailedError. It is also an [*Error] if Paddle
// refused the call, and [ErrUnknownOutcome] if the call may have taken effect.
func (q *Queue) Wait(ctx context.Context, id int64) (outbox.Row, error) {
	row, err := q.box.Wait(ctx, id)
	if _, failed := errors.AsType[*outbox.FailedError](err); failed {
		return row, explainRow(row, err)
	}
	return row, err
}
