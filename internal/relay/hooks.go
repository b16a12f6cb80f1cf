package relay

import (
	"context"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
)

// hookTurn is how long hooks run before rows get their turn.
const hookTurn = 20 * time.Millisecond

func (r *run) runHooks() error {
	for start := time.Now(); len(r.hooks) > 0 && time.Since(start) < hookTurn; r.hooks = r.hooks[1:] {
		ctx, cancel := context.WithTimeout(r.work, writePatience)
		failure, err := Conclude(ctx, r.store, r.hooks[0], &r.cfg)
		cancel()
		if err != nil {
			return err
		}
		if failure != "" {
			r.log.Error("a hook failed and will be retried alone", "id", r.hooks[0])
		}
	}
	return nil
}

// Conclude runs the hook of a row whose outcome is stored, in one transaction
// with the row's final status. If the hook fails, it returns that failure and has
// recorded it on the row. ctx bounds only the wait for the lock.
func Conclude(ctx context.Context, store *db.Store, id int64, cfg *Config) (failure string, err error) {
	name := ""
	err = store.Write(ctx, func(tx *db.Tx) (err error) {
		row, err := tx.Conclude(id)
		if err != nil || row == nil {
			return err
		}
		to := cfg.Route(row.Operation)
		hook, kind := to.OnDelivered, "on_delivered"
		if row.Status != db.StatusDelivered {
			hook, kind = to.OnFailed, "on_failed"
		}
		if hook == nil {
			return nil
		}
		name = kind
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cfg.Timeout)
		defer cancel()
		defer catch(&err)
		return hook(ctx, tx.SQL, row)
	})
	if err == nil || name == "" {
		return "", err
	}
	failure = clean.Error(name+" hook failed: "+err.Error(), cfg.Secrets())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writePatience)
	defer cancel()
	return failure, store.Write(ctx, func(tx *db.Tx) error { return tx.HookFailed(id, failure) })
}
