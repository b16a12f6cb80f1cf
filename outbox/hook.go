package outbox

import (
	"context"
	"database/sql"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/pattern"
	"github.com/literelay/literelay/internal/relay"
)

// Hook brings an outcome into the application's own tables.
type Hook struct {
	// Match is a name or a pattern, as in a [Route].
	Match       string
	OnDelivered HookFunc
	OnFailed    HookFunc // not run for a row that is discarded
}

// HookFunc runs in the transaction that gives a row its final status, after the
// result is safely stored. What it writes through tx commits exactly once, with
// that status. If it returns an error or panics, the row stays pending, shows the
// error, and only the hook is tried again.
//
// It holds the database's write lock: be quick, use only tx, and do not end it.
type HookFunc func(ctx context.Context, tx *sql.Tx, row Row) error

// hooksFor returns the hooks of one kind that match an operation, as one.
func hooksFor(hooks []Hook, operation string, kind func(Hook) HookFunc) relay.HookFunc {
	var matching []HookFunc
	for _, h := range hooks {
		if fn := kind(h); fn != nil && pattern.Match(h.Match, operation) {
			matching = append(matching, fn)
		}
	}
	if matching == nil {
		return nil
	}
	return func(ctx context.Context, tx *sql.Tx, record *db.Record) error {
		for _, fn := range matching {
			if err := fn(ctx, tx, rowOf(record)); err != nil {
				return err
			}
		}
		return nil
	}
}

// SQLHook checks SQL against the database and returns a hook that runs it. It may
// be several statements, with these values bound: :id, :operation,
// :idempotency_key, :ordering_key, :attempts, :payload, :meta, :result,
// :result_id and :last_error. One that is empty is NULL.
func (o *Outbox) SQLHook(ctx context.Context, text string) (HookFunc, error) {
	script, err := db.NewScript(ctx, o.DB(), text, hookValues(Row{}))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, tx *sql.Tx, row Row) error { return script.Run(ctx, tx, hookValues(row)) }, nil
}

func hookValues(r Row) map[string]any {
	return map[string]any{
		"id": r.ID, "operation": r.Operation, "idempotency_key": r.Key, "ordering_key": r.OrderingKey, "attempts": r.Attempts,
		"payload": string(r.Payload), "meta": string(r.Meta), "result": string(r.Result), "result_id": r.ResultID(), "last_error": r.LastError,
	}
}

// ResultID returns the id field of the result, which for a Paddle call is the
// entity's id, or "".
func (r Row) ResultID() string { return gjson.GetBytes(r.Result, "id").String() }
