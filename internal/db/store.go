// Package db holds all SQL on literelay's tables. It runs on the host's pool,
// links no driver and pins no connection.
//
// Writers touch only paddle_outbox. Admission (admit.go) gives each row that is
// not delivered an entry in paddle_outbox_queue, where leases, order and timers
// live; triggers report later edits in paddle_outbox_changes.
package db

import (
	"context"
	"database/sql"
	"os"
	"sync"
	"time"
)

// Store is the outbox in one database.
type Store struct {
	Reader
	// Path is the database's file, with links resolved; empty if it has none.
	Path string
	// Install is the random id that migrate gave the file.
	Install string
	// Now is the clock.
	Now func() time.Time

	pool   *sql.DB
	files  files
	writer chan struct{} // our own writers queue here, not in SQLite's busy handler
	pace   pace

	prepared sync.Map // query text to *sql.Stmt
}

// Open checks that the database has the current schema.
func Open(ctx context.Context, pool *sql.DB, now func() time.Time) (*Store, error) {
	s := &Store{pool: pool, Now: now, writer: make(chan struct{}, 1)}
	s.Reader = Reader{stmt: s.statement}
	s.pace.batch.Store(firstBatch)
	err := whileBusy(ctx, func() error {
		if err := checkVersion(ctx, pool); err != nil {
			return err
		}
		return pool.QueryRowContext(ctx, `SELECT install, (SELECT file FROM pragma_database_list WHERE name = 'main')
			FROM paddle_outbox_state`).Scan(&s.Install, &s.Path)
	})
	if err == nil && s.Path != "" {
		s.files.main, err = os.Stat(s.Path)
	}
	if err != nil {
		return nil, Explain(err)
	}
	return s, s.prepareInserts()
}

// Pool returns the host's pool.
func (s *Store) Pool() *sql.DB { return s.pool }

// statement returns query prepared on the pool. It borrows a connection, so
// with a pool of one it must not be called inside a transaction.
func (s *Store) statement(query string) (*sql.Stmt, error) {
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.pool.Prepare(query)
	if err != nil {
		return nil, err
	}
	first, raced := s.prepared.LoadOrStore(query, stmt)
	if raced {
		stmt.Close()
	}
	return first.(*sql.Stmt), nil
}

// Statements returns each statement that has run, for a check of their plans.
func (s *Store) Statements() (queries []string) {
	for query := range s.prepared.Range {
		queries = append(queries, query.(string))
	}
	return queries
}
