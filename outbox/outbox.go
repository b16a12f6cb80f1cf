// Package outbox is a transactional outbox in the application's own SQLite file.
//
// [Outbox.Enqueue] writes a row in the caller's transaction, so the row exists
// if and only if that transaction commits. A [Relay], in this process or in
// another, then delivers it.
//
// The package links no SQLite driver and runs on the host's *sql.DB, because two
// SQLite builds in one process break each other's file locks. It needs SQLite
// 3.43 or later. Package outbox/sqlite opens a file for a host that has no
// driver yet.
package outbox

import (
	"context"
	"database/sql"
	"time"

	"github.com/literelay/literelay/internal/db"
)

// Errors about the schema, from [New] and [Migrate].
var (
	ErrNotMigrated = db.ErrNotMigrated
	ErrTooNew      = db.ErrTooNew
)

// Outbox is the outbox in one database. It is safe for concurrent use, pins no
// connection and needs no closing. Make one for a pool and keep it.
type Outbox struct {
	store *db.Store
}

// An Option changes what [New] does.
type Option func(*options)

type options struct{ now func() time.Time }

// WithClock replaces time.Now, for tests.
func WithClock(now func() time.Time) Option { return func(o *options) { o.now = now } }

// New returns the outbox in a database that [Migrate] has prepared.
func New(ctx context.Context, pool *sql.DB, opts ...Option) (*Outbox, error) {
	o := options{now: time.Now}
	for _, apply := range opts {
		apply(&o)
	}
	store, err := db.Open(ctx, pool, o.now)
	if err != nil {
		return nil, err
	}
	return &Outbox{store: store}, nil
}

// DB returns the pool that the outbox runs on.
func (o *Outbox) DB() *sql.DB { return o.store.Pool() }

// Now returns the time on the outbox's clock.
func (o *Outbox) Now() time.Time { return o.store.Now() }

// Migration says what [Migrate] did.
type Migration struct {
	From          int  `json:"from"` // 0 if there were no tables
	To            int  `json:"to"`
	SwitchedToWAL bool `json:"switched_to_wal"`
}

// Migrate switches the file to WAL and creates or upgrades the paddle_outbox
// tables. It touches nothing else, and any number of processes may call it at
// once. A newer schema is left as it is, with [ErrTooNew].
func Migrate(ctx context.Context, pool *sql.DB) (Migration, error) {
	m, err := db.Migrate(ctx, pool)
	return Migration(m), err
}

// Schema returns the SQL that creates the tables, for a host that applies its
// own migrations. That host must also switch the file to WAL.
func Schema() string { return db.Schema() }
