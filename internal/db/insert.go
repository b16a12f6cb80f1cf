package db

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/paddle/operation"
)

// Execer is the caller's transaction.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Draft is a checked row that is about to be inserted.
type Draft struct {
	Operation, Key, OrderingKey string
	Payload, Meta               string
	At                          time.Time
}

// ErrKeyConflict says that a key already belongs to a row with other content.
var ErrKeyConflict = errors.New("the idempotency key is taken")

// chunk is how many rows go in one statement.
const chunk = 32

var insertOne, insertChunk = insertSQL(1), insertSQL(chunk)

func insertSQL(rows int) string {
	values := make([]string, rows)
	for i := range values {
		n := 2 + 6*i
		values[i] = fmt.Sprintf("(?1, ?1, ?%d, ?%d, ?%d, ?%d, ?%d, ?%d)", n, n+1, n+2, n+3, n+4, n+5)
	}
	return `INSERT INTO paddle_outbox (created_at, queued_at, next_attempt_at, operation, idempotency_key, ordering_key, meta, payload)
		VALUES ` + strings.Join(values, ", ") + ` ON CONFLICT (idempotency_key) DO NOTHING`
}

// prepareInserts runs early, because the caller's transaction may hold the only
// connection by the time they are needed.
func (s *Store) prepareInserts() error {
	for _, query := range []string{insertOne, insertChunk} {
		if _, err := s.statement(query); err != nil {
			return Explain(err)
		}
	}
	return nil
}

// Insert adds rows in the caller's transaction and returns their ids. A key that
// is taken by the same content gives the id of that row.
func (s *Store) Insert(ctx context.Context, tx Execer, drafts []Draft) ([]int64, error) {
	now := instant.Format(s.Now())
	ids := make([]int64, 0, len(drafts))
	execOne, execChunk := s.inserter(ctx, tx, insertOne), s.inserter(ctx, tx, insertChunk)
	for len(drafts) > 0 {
		exec, n := execChunk, chunk
		if len(drafts) < chunk {
			exec, n = execOne, 1
		}
		values := append(make([]any, 0, 1+6*n), now)
		for _, d := range drafts[:n] {
			next := values[0]
			if !d.At.IsZero() {
				next = instant.Format(d.At)
			}
			values = append(values, next, d.Operation, d.Key, orNull(d.OrderingKey), orNull(d.Meta), d.Payload)
		}
		result, err := exec(values)
		if err != nil {
			return nil, Explain(err)
		}
		added, _ := result.RowsAffected() // SQLite always knows both
		last, _ := result.LastInsertId()
		for i, d := range drafts[:n] {
			id := last - int64(n-1-i)
			if added != int64(n) {
				if id, err = firstWithKey(ctx, tx, d); err != nil {
					return nil, err
				}
			}
			ids = append(ids, id)
		}
		drafts = drafts[n:]
	}
	return ids, nil
}

// inserter runs query prepared where tx is a transaction on our own pool, which
// is several times faster, and as text anywhere else.
func (s *Store) inserter(ctx context.Context, tx Execer, query string) func([]any) (sql.Result, error) {
	var stmt *sql.Stmt
	return func(values []any) (sql.Result, error) {
		if sqlTx, ok := tx.(*sql.Tx); ok && stmt == nil {
			shared, _ := s.prepared.Load(query)
			// Closing a statement from another pool reports that, and runs nothing.
			if sqlTx.Stmt(shared.(*sql.Stmt)).Close() == nil {
				stmt = sqlTx.Stmt(shared.(*sql.Stmt))
			}
		}
		if stmt != nil {
			return stmt.ExecContext(ctx, values...)
		}
		return tx.ExecContext(ctx, query, values...)
	}
}

func firstWithKey(ctx context.Context, tx Execer, d Draft) (id int64, err error) {
	var first Draft
	var pruned string
	var switched bool
	err = tx.QueryRowContext(ctx, `SELECT id, operation, coalesce(ordering_key, ''), coalesce(meta, ''), payload, coalesce(pruned, ''),
		id <= (SELECT switched FROM paddle_outbox_state) FROM paddle_outbox WHERE idempotency_key = ?`, d.Key).
		Scan(&id, &first.Operation, &first.OrderingKey, &first.Meta, &first.Payload, &pruned, &switched)
	first.Key, first.At = d.Key, d.At
	switch {
	case err != nil:
		return 0, Explain(err)
	case switched && operation.Find(first.Operation) != nil:
		return 0, fmt.Errorf("%w: %q belongs to row %d, from before the switch of Paddle's environment; use another key", ErrKeyConflict, d.Key, id)
	case first == d, pruned == "" && first.digest() == d.digest(), pruned == d.digest():
		return id, nil
	}
	return 0, fmt.Errorf("%w: %q belongs to row %d, whose content differs", ErrKeyConflict, d.Key, id)
}

// digest identifies a row's content, whatever the spacing and the order of its
// JSON's keys. The time is left out: "in an hour" differs on every call.
func (d Draft) digest() string {
	sum := sha256.New()
	for _, part := range [][]byte{[]byte(d.Operation), []byte(d.OrderingKey), canonical(d.Payload), canonical(d.Meta)} {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

func canonical(text string) []byte {
	raw := []byte(text)
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if !json.Valid(raw) || decoder.Decode(&value) != nil {
		return raw
	}
	sorted, _ := json.Marshal(value) // it was just decoded
	return sorted
}
