// Package seen holds the SQL on a consumer's table of keys. It stands apart
// from the outbox's SQL so that a consumer links none of that.
package seen

import (
	"context"
	"database/sql"
	"time"
)

// Create makes the table and its index where they are missing.
func Create(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS paddle_outbox_consumed (
  idempotency_key TEXT NOT NULL PRIMARY KEY,
  consumed_at     TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
) WITHOUT ROWID`)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `CREATE INDEX IF NOT EXISTS paddle_outbox_consumed_at ON paddle_outbox_consumed (consumed_at)`)
	return err
}

// Record adds key and reports whether it was new.
func Record(ctx context.Context, tx *sql.Tx, key string, now time.Time) (bool, error) {
	n, err := changed(tx.ExecContext(ctx, `INSERT INTO paddle_outbox_consumed (idempotency_key, consumed_at)
		VALUES (?, ?) ON CONFLICT (idempotency_key) DO NOTHING`, key, text(now)))
	return n == 1, err
}

// Forget deletes the keys recorded before the given time, a batch at a time.
func Forget(ctx context.Context, db *sql.DB, before time.Time) (total int64, err error) {
	const batch = 1000
	for {
		start := time.Now()
		n, err := changed(db.ExecContext(ctx, `DELETE FROM paddle_outbox_consumed WHERE idempotency_key IN
			(SELECT idempotency_key FROM paddle_outbox_consumed WHERE consumed_at < ? LIMIT ?)`, text(before), batch))
		total += n
		if err != nil || n < batch {
			return total, err
		}
		// SQLite's writers poll for the lock, and would never find it free.
		select {
		case <-time.After(time.Since(start)):
		case <-ctx.Done():
			return total, ctx.Err()
		}
	}
}

// text spells a time as CURRENT_TIMESTAMP does, so that the two compare.
func text(t time.Time) string { return t.UTC().Format(time.DateTime) }

func changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
