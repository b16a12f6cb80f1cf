package db

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"time"
)

// Tx is one BEGIN IMMEDIATE transaction.
type Tx struct {
	Reader
	// Now is read once, with the write lock held.
	Now time.Time
	// SQL is the transaction itself, for hooks.
	SQL *sql.Tx

	state   state
	bound   map[string]*sql.Stmt
	touched map[string]bool // ordering keys whose front may have changed
	counts  map[tally]int64
	blocks  map[block]bool
	minute  Minute
	closed  bool
	heavy   bool // it had more to do than one batch
}

// state is the one row of paddle_outbox_state.
type state struct {
	admitted, version, clock, switched int64
	noPaddle                           bool
	environment                        string
}

// Write runs fn in one durable transaction. It waits for a busy database until
// ctx ends; once it has the lock, ctx no longer matters. Between writes it
// leaves the lock free for the application (see pace).
func (s *Store) Write(ctx context.Context, fn func(*Tx) error) error {
	select {
	case s.writer <- struct{}{}:
		defer func() { <-s.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s.pace.rest()
	if err := s.CheckFile(ctx); err != nil {
		return err
	}
	tx := &Tx{bound: map[string]*sql.Stmt{}, touched: map[string]bool{}, counts: map[tally]int64{}, blocks: map[block]bool{}}
	tx.stmt = func(query string) (*sql.Stmt, error) { return s.bind(tx, query) }
	err := s.immediate(ctx, func(conn *sql.Conn, sqlTx *sql.Tx) error {
		s.noteLog(conn)
		tx.SQL, tx.Now = sqlTx, s.Now().UTC().Truncate(time.Millisecond)
		return s.pace.time(conn, tx, func() error {
			if err := tx.open(); err != nil {
				return err
			}
			if err := fn(tx); err != nil {
				return err
			}
			return tx.close()
		})
	})
	// The connection is back, so even a pool of one can prepare for next time.
	for query := range tx.bound {
		_, _ = s.statement(query)
	}
	return err
}

// immediate borrows a connection, makes it durable, takes the write lock and
// calls fn, which commits. The connection goes back as it came.
func (s *Store) immediate(ctx context.Context, fn func(*sql.Conn, *sql.Tx) error) error {
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	steady := context.WithoutCancel(ctx)
	var restore, raise string
	err = whileBusy(ctx, func() (err error) {
		raise, restore, err = durability(steady, conn)
		return err
	})
	if err != nil {
		return err
	}
	if restore != "" {
		defer conn.ExecContext(steady, restore) //nolint:errcheck // at worst it stays more durable
	}
	var tx *sql.Tx
	err = whileBusy(ctx, func() (err error) {
		// Prepared statements bind only to a *sql.Tx, and database/sql cannot ask
		// for IMMEDIATE. So we end the transaction that it began and begin our own.
		if tx, err = conn.BeginTx(steady, &sql.TxOptions{ReadOnly: true}); err != nil {
			return err
		}
		if _, err = tx.Exec("ROLLBACK;" + raise + "BEGIN IMMEDIATE"); err != nil {
			_ = tx.Rollback()
		}
		return err
	})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // for a panic; otherwise there is nothing to roll back
	if err = fn(conn, tx); err != nil && errors.Is(tx.Rollback(), sql.ErrTxDone) {
		// A COMMIT that fails can leave the transaction open.
		_, _ = conn.ExecContext(steady, "ROLLBACK")
	}
	return err
}

// durability returns the SQL that makes conn sync each commit, and that undoes it.
func durability(ctx context.Context, conn *sql.Conn) (raise, restore string, err error) {
	least := map[string]int{"synchronous": 2}
	if runtime.GOOS == "darwin" {
		least["fullfsync"] = 1
	}
	for pragma, want := range least {
		var have int
		if err := conn.QueryRowContext(ctx, "PRAGMA "+pragma).Scan(&have); err != nil {
			return "", "", err
		}
		if have < want {
			raise += "PRAGMA " + pragma + "=" + strconv.Itoa(want) + ";"
			restore += "PRAGMA " + pragma + "=" + strconv.Itoa(have) + ";"
		}
	}
	return raise, restore, nil
}

func (s *Store) bind(tx *Tx, query string) (stmt *sql.Stmt, err error) {
	if stmt = tx.bound[query]; stmt != nil {
		return stmt, nil
	}
	if shared, ok := s.prepared.Load(query); ok {
		stmt = tx.SQL.Stmt(shared.(*sql.Stmt))
	} else if stmt, err = tx.SQL.Prepare(query); err != nil {
		return nil, err
	}
	tx.bound[query] = stmt
	return stmt, nil
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.affect(query, args...)
	return err
}

// affect returns the number of rows that a statement changed.
func (tx *Tx) affect(query string, args ...any) (int64, error) {
	stmt, err := tx.stmt(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// onIDs runs a statement, which has no WHERE yet, on these rows. No id may repeat.
//
// If the host ran ANALYZE while a table was small, SQLite would rather scan it
// than look ids up, however large it has grown since. So each statement is also
// bounded to a run of ids.
func (tx *Tx) onIDs(statement string, ids []int64, args ...any) error {
	statement += ` WHERE id BETWEEN ? AND ?`
	for run := range runs(ids) {
		first, last := run[0], run[len(run)-1]
		query, values := statement, append(slices.Clip(args), first, last)
		if last-first != int64(len(run)-1) {
			query, values = query+` AND id IN (SELECT value FROM json_each(?))`, append(values, idList(run))
		}
		if err := tx.exec(query, values...); err != nil {
			return err
		}
	}
	return nil
}

func (r Reader) readState() (s state, err error) {
	err = r.one(`SELECT admitted, version, clock, switched, no_paddle, environment FROM paddle_outbox_state WHERE id = 1`,
		nil, &s.admitted, &s.version, &s.clock, &s.switched, &s.noPaddle, &s.environment)
	return s, err
}

func (tx *Tx) open() (err error) {
	if tx.state, err = tx.readState(); err != nil {
		return err
	}
	tx.state.version++
	return tx.followClock()
}

func (tx *Tx) close() error {
	if tx.closed {
		return nil
	}
	if err := tx.flush(); err != nil {
		return err
	}
	s := tx.state
	return tx.exec(`UPDATE paddle_outbox_state SET version = ?, clock = ?, switched = ?, no_paddle = ?, environment = ? WHERE id = 1`,
		s.version, tx.Now.UnixMilli(), s.switched, s.noPaddle, s.environment)
}

// flush writes what the transaction has so far kept in memory.
func (tx *Tx) flush() error {
	if err := tx.reorder(); err != nil {
		return err
	}
	return errors.Join(tx.flushBlocks(), tx.flushCounts())
}
