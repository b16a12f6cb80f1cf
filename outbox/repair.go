package outbox

import (
	"context"
	"database/sql"

	"github.com/literelay/literelay/internal/db"
)

// Repair puts back the tables, columns, defaults, indexes and triggers that
// another tool has lost, as a schema dump or a table rebuild does, and mends
// adopted tables. It loses no row, and returns a line for each thing it did.
//
// Call it before [Migrate], which would hide some losses. It does nothing, and
// takes no write lock, on a file that is sound or that was never migrated. A
// rebuild holds the write lock while it copies the table.
func Repair(ctx context.Context, pool *sql.DB) (did []string, err error) {
	return db.Repair(ctx, pool)
}
