// Package consumer makes a repeated delivery harmless. A relay sends a row
// again, with the same key, when it crashed or the answer was lost. [Once]
// records the key in the transaction that does the work, so the work commits
// once; [NewHandler] does that for a webhook.
//
// It runs on the consumer's own SQLite database, through any driver. That
// database needs none of the outbox's tables, only the one from [CreateTable].
package consumer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/literelay/literelay/consumer/internal/seen"
)

// CreateTable creates paddle_outbox_consumed, unless it exists.
func CreateTable(ctx context.Context, db *sql.DB) error {
	if err := seen.Create(ctx, db); err != nil {
		return fmt.Errorf("create the table of consumed keys: %w", err)
	}
	return nil
}

// Once records key in tx, and reports whether this is its first time. If so, do
// the work in tx and commit; if not, skip the work and acknowledge the delivery.
// A rollback forgets the key along with the work.
//
// Call it before any other statement in tx. It takes the write lock, so of two
// deliveries at once, the second waits and then finds the key.
func Once(ctx context.Context, tx *sql.Tx, key string) (first bool, err error) {
	if key == "" {
		return false, errors.New("record the key: it is empty, so every delivery would look like a repeat")
	}
	first, err = seen.Record(ctx, tx, key, time.Now())
	if err != nil {
		return false, fmt.Errorf("record the key (CreateTable makes its table): %w", err)
	}
	return first, nil
}

// Prune forgets the keys recorded more than olderThan ago, in short
// transactions, and returns how many. A row that arrives again after its key is
// forgotten is handled again, so keep keys for as long as anyone might retry it.
func Prune(ctx context.Context, db *sql.DB, olderThan time.Duration) (int64, error) {
	if olderThan <= 0 {
		return 0, errors.New("prune consumed keys: the age must be above zero")
	}
	n, err := seen.Forget(ctx, db, time.Now().Add(-olderThan))
	if err != nil {
		return n, fmt.Errorf("prune consumed keys: %w", err)
	}
	return n, nil
}
