//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// ledgers is all that the checker knows of a run.
type ledgers struct {
	orders            []order // in order of commit
	acked, rolledBack []string
	arrivals          []arrival
	effects           []effect
	endings, hookRuns []ending
	// lapses counts, by process id, the times that a live relay's rows were taken over.
	lapses    map[int]int
	integrity string
}

// order is a committed row, and what the outbox says of it now.
type order struct {
	Key, Operation, Lane, Mark, Payload string
	Status, LastError                   string // Status is empty once the row is pruned
}

// effect is a line of Paddle's ledger.
type effect struct {
	Operation, ID string
	Body          json.RawMessage
}

// ending is a row's change to delivered or failed, or a hook's run for one.
type ending struct{ Key, Status, ResultID string }

var lapseLine = regexp.MustCompile(`a relay that is frozen.* pid=(\d+)`)

func readLedgers(dir string) (*ledgers, error) {
	db, err := openDatabase(dir)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	read := func(name string) []byte {
		text, unread := os.ReadFile(filepath.Join(dir, name))
		err = errors.Join(err, unread)
		return text
	}
	commits, log, arrivals, effects := read(commitLedger), read(logFile), read(hookLedger), read(paddleLedger)

	l := &ledgers{lapses: map[int]int{}}
	for line := range strings.Lines(string(commits)) {
		switch words := strings.Fields(line); {
		case len(words) < 2 || words[len(words)-1] != ".":
		case words[0] == "committed":
			l.acked = append(l.acked, words[1:len(words)-1]...)
		default:
			l.rolledBack = append(l.rolledBack, words[1:len(words)-1]...)
		}
	}
	for _, match := range lapseLine.FindAllSubmatch(log, -1) {
		pid, _ := strconv.Atoi(string(match[1]))
		l.lapses[pid]++
	}
	return l, errors.Join(err, decodeLines(arrivals, &l.arrivals), decodeLines(effects, &l.effects),
		db.QueryRow(`SELECT group_concat(integrity_check) FROM pragma_integrity_check`).Scan(&l.integrity),
		selectAll(db, &l.orders, `SELECT key, o.operation, lane, mark, o.payload, coalesce(status, ''), coalesce(last_error, '')
			FROM orders o LEFT JOIN paddle_outbox ON idempotency_key = key ORDER BY n`,
			func(o *order) []any {
				return []any{&o.Key, &o.Operation, &o.Lane, &o.Mark, &o.Payload, &o.Status, &o.LastError}
			}),
		selectAll(db, &l.endings, `SELECT key, status, '' FROM endings`, (*ending).fields),
		selectAll(db, &l.hookRuns, `SELECT key, status, coalesce(result_id, '') FROM hook_runs`, (*ending).fields))
}

func (e *ending) fields() []any { return []any{&e.Key, &e.Status, &e.ResultID} }

func decodeLines[T any](text []byte, into *[]T) error {
	for line := range bytes.Lines(text) {
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			return err
		}
		*into = append(*into, v)
	}
	return nil
}

func selectAll[T any](db *sql.DB, into *[]T, query string, fields func(*T) []any) error {
	rows, err := db.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var v T
		if err := rows.Scan(fields(&v)...); err != nil {
			return err
		}
		*into = append(*into, v)
	}
	return rows.Err()
}
