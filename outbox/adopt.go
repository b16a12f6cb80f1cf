package outbox

import (
	"context"
	"fmt"

	"github.com/literelay/literelay/internal/db"
)

// ErrNotAdopted is what [Outbox.Unadopt] returns for a table that never was.
var ErrNotAdopted = db.ErrNotAdopted

// Adoption says what [Outbox.Adopt] did.
type Adoption struct {
	Table  string `json:"table"`
	Queued int64  `json:"queued"` // unprocessed rows that this call queued
}

// Adopt relays the rows of the application's own outbox table, which has the
// columns id, event_type, payload and processed. Stop the worker that served it
// first. Its unprocessed and future rows go out one at a time, in the order they
// were written, with event_type as the operation. The transaction that records a
// delivery sets processed, and processed_at and updated_at if they exist.
//
// The application does not change: triggers copy each row in its transaction. A
// row that it deletes or marks processed is withdrawn, and one that it marks
// unprocessed is sent again.
//
// A backlog is copied in short transactions. Calling Adopt again queues no row
// twice; it finishes an adoption that was cut short and restores lost triggers.
// A table of another shape is refused, and the error names what it lacks.
func (o *Outbox) Adopt(ctx context.Context, table string) (Adoption, error) {
	queued, err := o.store.Adopt(ctx, table)
	if err != nil {
		err = fmt.Errorf("adopt table %q: %w", table, db.Explain(err))
	}
	return Adoption{table, queued}, err
}

// Unadoption says what [Outbox.Unadopt] did.
type Unadoption struct {
	Table string `json:"table"`
	// Returned rows are left to the application's own worker.
	Returned int64 `json:"returned"`
	// Kept has the outbox ids of rows that are in flight or may have reached
	// Paddle. The relay finishes them and sets processed. Until it has, the
	// application's worker would send them a second time.
	Kept []int64 `json:"kept"`
}

// Unadopt undoes [Outbox.Adopt]. It removes the triggers and discards the pending
// copies of unprocessed rows, which stay unprocessed in the table. Adopting it
// again brings back those that still are, with their keys. If the table is gone,
// the copies stay and are delivered.
func (o *Outbox) Unadopt(ctx context.Context, table string) (Unadoption, error) {
	returned, kept, err := o.store.Unadopt(ctx, table)
	if err != nil {
		err = fmt.Errorf("undo the adoption of table %q: %w", table, db.Explain(err))
	}
	return Unadoption{table, returned, append([]int64{}, kept...)}, err
}
