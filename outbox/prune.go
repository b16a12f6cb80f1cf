package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/literelay/literelay/internal/db"
)

// Pruning says what [Outbox.Prune] removes.
type Pruning struct {
	// Before is required: rows that were delivered or discarded earlier go.
	Before time.Time
	// DryRun only counts.
	DryRun bool
	// Archive is a file to create, of gzipped JSON Lines. It is on disk and synced
	// before anything is deleted. A file that exists is never overwritten.
	Archive string
	// Progress is called with the number of rows pruned so far.
	Progress func(rows int64)
}

// Prune removes old delivered and discarded rows, in short transactions, and
// returns how many. SQLite reuses their pages, so the file levels off in size.
//
// A Paddle row that made something or could move money keeps its key and its
// Paddle id. The key of any other row can be used again.
func (o *Outbox) Prune(ctx context.Context, p Pruning) (n int64, err error) {
	if p.Before.IsZero() {
		return 0, errors.New("prune needs a time, before which rows go")
	}
	if p.DryRun {
		err = o.eachPrunable(ctx, p.Before, func(ids []int64) error { n += int64(len(ids)); return nil })
		return n, err
	}
	if err := o.store.CatchUp(ctx); err != nil {
		return 0, db.Explain(err)
	}
	keep := func(ids []int64) []int64 { return ids }
	if p.Archive != "" {
		archived, err := o.archive(ctx, p)
		if err != nil {
			return 0, err
		}
		keep = archived.only
	}
	err = o.eachPrunable(ctx, p.Before, func(ids []int64) error {
		var pruned int
		err := o.store.Write(ctx, func(tx *db.Tx) (err error) {
			tx.Full()
			pruned, err = tx.Prune(p.Before, keep(ids))
			return err
		})
		if err != nil {
			return err
		}
		if n += int64(pruned); p.Progress != nil {
			p.Progress(n)
		}
		return nil
	})
	return n, err
}

const (
	pruneScan  = 4096    // rows that one read looks at
	pruneBytes = 4 << 20 // of content in one batch
)

// eachPrunable calls do with the ids of the rows that may go, a batch at a time.
func (o *Outbox) eachPrunable(ctx context.Context, before time.Time, do func(ids []int64) error) error {
	from, end, err := o.store.Span()
	for more := true; more && from <= end && err == nil; from++ {
		var rows []db.Sized
		rows, from, more, err = o.store.Prunable(before, from, pruneScan)
		for len(rows) > 0 && err == nil {
			var ids []int64
			for size := int64(0); len(rows) > 0 && len(ids) < o.store.Batch() && size < pruneBytes; rows = rows[1:] {
				ids, size = append(ids, rows[0].ID), size+rows[0].Size
			}
			err = do(ids)
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	return db.Explain(err)
}
