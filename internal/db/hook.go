package db

import (
	"time"

	"github.com/literelay/literelay/internal/retry"
)

// Conclude gives its final status to a row that waits for its hook, and returns
// the row for the hook to run in this same transaction. It returns nil if the
// row no longer waits.
func (tx *Tx) Conclude(id int64) (*Record, error) {
	e, err := tx.entry(id)
	if err != nil || e.state != Hook || !e.due.IsZero() {
		return nil, err
	}
	if err := tx.conclude(e, e); err != nil {
		return nil, err
	}
	// A hook can end the transaction, after which any statement of ours would
	// commit by itself. So all of them run first.
	if err := tx.close(); err != nil {
		return nil, err
	}
	tx.closed = true
	return tx.Get(id)
}

// HookFailed has a row's hook tried again later, and says why on the row.
func (tx *Tx) HookFailed(id int64, reason string) error {
	old, err := tx.entry(id)
	if err != nil || old.state != Hook {
		return err
	}
	e := old
	e.memo.HookTries++
	e.memo.Timer, e.due = true, tx.Now.Add(retry.Pause(0, e.memo.HookTries)).Truncate(time.Millisecond)
	if err := tx.replace(old, e); err != nil {
		return err
	}
	if err := tx.setLastError(id, reason); err != nil {
		return err
	}
	return tx.tellDependants(id)
}
