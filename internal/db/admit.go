package db

import (
	"context"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/paddle/operation"
)

// unseenChanges are those that can be dealt with: a change to a row in flight
// waits until the row is settled.
const unseenChanges = `paddle_outbox_changes c WHERE NOT EXISTS (SELECT 1 FROM paddle_outbox_queue q WHERE q.id = c.id AND q.state = 5)`

// Admit brings the queue up to date by about n rows: edited rows, sleeping rows
// that are due, and new rows. It reports whether more are left, and whether the
// queue is sound: while an edit is unseen, nothing may be leased.
func (tx *Tx) Admit(n int) (more, sound bool, err error) {
	if sound, err = tx.readmit(n); err != nil {
		return false, false, err
	}
	more = !sound
	if sound {
		for _, step := range []func(int) (bool, error){tx.wake, tx.admitNew} {
			left, err := step(n)
			if err != nil {
				return false, false, err
			}
			more = more || left
		}
	}
	return more, sound, tx.reorder()
}

// CatchUp admits, in short transactions, every row that was committed before
// the call.
func (s *Store) CatchUp(ctx context.Context) error {
	var last int64
	if err := s.one(`SELECT coalesce(max(id), 0) FROM paddle_outbox`, nil, &last); err != nil {
		return err
	}
	pulse, err := s.Pulse()
	for more := pulse.Work(s.Now()); more && err == nil; {
		err = s.Write(ctx, func(tx *Tx) error {
			tx.Full()
			left, sound, err := tx.Admit(s.Batch())
			woken, _ := tx.Pulse() // on an error, the commit fails too
			more = left && (!sound || tx.state.admitted < last || woken.due(tx.Now))
			return err
		})
	}
	return err
}

// change is a row of paddle_outbox_changes.
type change struct {
	id       int64
	was      *string
	inserted bool
}

// recheck has a row that is in the queue placed again.
func (tx *Tx) recheck(e entry) error {
	return tx.exec(`INSERT OR IGNORE INTO paddle_outbox_changes (id, was) VALUES (?, ?)`, e.id, e.operation)
}

// readmit places up to n changed rows again, and reports whether none are left.
func (tx *Tx) readmit(n int) (done bool, err error) {
	for n > 0 {
		// Placing a row can change those that refer to it, so look again.
		changes, err := all(tx.Reader, `SELECT id, iif(was IS NULL, NULL, `+nameIn("was")+`), inserted FROM `+unseenChanges+` ORDER BY id LIMIT ?+0`,
			args(n), func(c *change) []any { return args(&c.id, &c.was, &c.inserted) })
		if err != nil || len(changes) == 0 {
			return true, err
		}
		ids, byID := make([]int64, len(changes)), map[int64]change{}
		for i, c := range changes {
			ids[i], byID[c.id] = c.id, c
		}
		if err := tx.onIDs(`DELETE FROM paddle_outbox_changes`, ids); err != nil {
			return false, err
		}
		if err := tx.place(ids, byID); err != nil {
			return false, err
		}
		n -= len(changes)
	}
	err = tx.one(`SELECT NOT EXISTS (SELECT 1 FROM `+unseenChanges+`)`, nil, &done)
	return done, err
}

// wake makes sleeping rows that are due runnable.
func (tx *Tx) wake(n int) (more bool, err error) {
	var ids []int64
	err = tx.each(`SELECT id, coalesce(key, '') FROM paddle_outbox_queue INDEXED BY paddle_outbox_queue_due WHERE due <= ? ORDER BY due LIMIT ?+0`,
		args(tx.Now.UnixMilli(), n), func(row scanner) error {
			var key string
			ids = append(ids, 0)
			err := row.Scan(&ids[len(ids)-1], &key)
			tx.touch(key)
			return err
		})
	if err != nil {
		return false, err
	}
	return len(ids) == n, tx.onIDs(`UPDATE paddle_outbox_queue SET due = NULL, line = min(line, 2)`, ids)
}

// admitNew enters the rows past the cursor. Those that differ only in their
// operation and ordering key, as most do, are entered without being read.
func (tx *Tx) admitNew(n int) (more bool, err error) {
	type group struct {
		operation   string
		plain, done bool
		ids         []int64
		keys        []string
	}
	groups, err := all(tx.Reader, `SELECT operation, plain, done, json_group_array(id), json_group_array(DISTINCT key) FILTER (WHERE plain AND key <> '')
		FROM (SELECT id, `+nameIn("operation")+` AS operation, ordering_key AS key,
				status IS 'pending' AND attempts IS 0 AND next_attempt_at IS queued_at AND created_at IS queued_at AND meta IS NULL
				AND typeof(idempotency_key) = 'text' AND (ordering_key IS NULL
					OR typeof(ordering_key) = 'text' AND octet_length(ordering_key) = length(ordering_key)
					AND length(ordering_key) <= 255 AND ordering_key NOT GLOB '*[^ -~]*') AS plain,
				status IS 'delivered' AND ordering_key IS NULL AS done
			FROM paddle_outbox WHERE id > ? ORDER BY id LIMIT ?+0)
		GROUP BY 1, 2, 3`, args(tx.state.admitted, n),
		func(g *group) []any { return args(&g.operation, &g.plain, &g.done, asIDs{&g.ids}, asJSON{&g.keys}) })
	if err != nil || len(groups) == 0 {
		return false, err
	}
	var plain, others []int64
	seen := 0
	for _, g := range groups {
		seen += len(g.ids)
		for _, id := range g.ids {
			tx.state.admitted = max(tx.state.admitted, id)
		}
		if !g.plain && !g.done || tx.Paddle(g.operation) != nil || check.Name("", g.operation) != nil {
			others = append(others, g.ids...)
			continue
		}
		for _, id := range g.ids {
			tx.noteBlock(g.operation, id)
		}
		if g.done {
			tx.counts[delivered(g.operation)] += int64(len(g.ids))
			continue
		}
		plain = append(plain, g.ids...)
		tx.counts[tally{operation: g.operation, status: StatusPending}] += int64(len(g.ids))
		for _, key := range g.keys {
			tx.touch(key)
		}
	}
	if err := tx.exec(`UPDATE paddle_outbox_state SET admitted = ? WHERE id = 1`, tx.state.admitted); err != nil {
		return false, err
	}
	err = tx.onIDs(`INSERT OR FAIL INTO paddle_outbox_queue (id, operation, key, line)
		SELECT id, CAST(operation AS TEXT), nullif(ordering_key, ''), iif(ordering_key <> '', 2, 0) FROM paddle_outbox`, plain)
	if err == nil {
		err = tx.place(others, nil)
	}
	return seen == n, err
}

// Paddle returns the Paddle call that an operation names, or nil.
func (tx *Tx) Paddle(name string) *operation.Op {
	if tx.state.noPaddle {
		return nil
	}
	return operation.Find(name)
}

// SetNoPaddle records whether Paddle's names are ordinary events in this file.
func (tx *Tx) SetNoPaddle(off bool) error {
	if tx.state.noPaddle == off {
		return nil
	}
	tx.state.noPaddle = off
	return tx.exec(`INSERT OR IGNORE INTO paddle_outbox_changes (id, was) SELECT id, operation FROM paddle_outbox_queue
		WHERE operation IN (SELECT value FROM json_each(?))`, textList(operation.Names()))
}
