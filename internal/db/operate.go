package db

import (
	"encoding/json"
	"errors"

	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/paddle/operation"
)

// A person's changes are made as a writer would make them, in paddle_outbox, and
// then admitted like any edit.

// Current returns a whole row as the queue will treat it, or nil.
func (tx *Tx) Current(id int64) (*Record, error) {
	if err := tx.admitEdits(); err != nil {
		return nil, err
	}
	return tx.Get(id)
}

func (tx *Tx) admitEdits() error {
	for {
		if done, err := tx.readmit(mostBatch); done || err != nil {
			return errors.Join(err, tx.reorder())
		}
	}
}

// Retry makes failed rows pending and due. Their history and doubt stay.
func (tx *Tx) Retry(ids []int64) error {
	err := tx.onIDs(`UPDATE paddle_outbox SET status = 'pending', attempts = 0, next_attempt_at = ?,
		failed_at = NULL, last_error = NULL, delivered_at = NULL, discarded_at = NULL`, ids, instant.Format(tx.Now))
	return errors.Join(err, tx.admitEdits())
}

// Overtaken reports whether a later row of the same key has been delivered, or
// is being delivered now.
func (r Reader) Overtaken(c *Record) (bool, error) {
	if c.entry.line != released {
		return c.entry.memo.Overtaken, nil
	}
	f, err := r.front(c.entry.key)
	return f.id > c.ID && (f.state == Leased || f.memo.Done), err
}

// Resend retries a row and lets it be sent although its look-up cannot tell.
func (tx *Tx) Resend(c *Record) error {
	e := c.entry
	e.memo.Resend = true
	return errors.Join(tx.replace(c.entry, e), tx.Retry([]int64{c.ID}))
}

// Discard withdraws a row.
func (tx *Tx) Discard(id int64) error {
	err := tx.exec(`UPDATE paddle_outbox SET status = 'failed', discarded_at = ?1, failed_at = coalesce(failed_at, ?1),
		last_error = iif(status = 'failed', last_error, 'discarded') WHERE id = ?2`, instant.Format(tx.Now), id)
	return errors.Join(err, tx.admitEdits())
}

// Correct replaces a row's payload.
func (tx *Tx) Correct(id int64, payload []byte) error {
	return errors.Join(tx.exec(`UPDATE paddle_outbox SET payload = ? WHERE id = ?`, string(payload), id), tx.admitEdits())
}

// MarkDone records that a failed row took effect. With a hook it stays pending
// until Conclude.
func (tx *Tx) MarkDone(c *Record, result []byte, hook bool) error {
	o := Outcome{Job: &Job{ID: c.ID, Attempts: c.Attempts}, Status: StatusDelivered, Result: result, Hook: hook}
	if text := c.entry.memo.Receipts; text != "" {
		if err := json.Unmarshal([]byte(text), &o.Receipts); err != nil {
			return err
		}
	}
	err := tx.exec(`UPDATE paddle_outbox SET status = 'pending', failed_at = NULL, discarded_at = NULL, revision = revision + 1 WHERE id = ?`, c.ID)
	return errors.Join(err, tx.settle(c.entry, o), tx.admitEdits())
}

// Hooked reports whether the last relay to meet an operation had an
// on_delivered hook for it.
func (r Reader) Hooked(operation string) (hooked bool, err error) {
	err = r.one(`SELECT EXISTS (SELECT 1 FROM paddle_outbox_routes WHERE operation = ? AND hooked)`, args(operation), &hooked)
	return hooked, err
}

// Environment returns the Paddle environment that the file has spoken to, or "".
func (r Reader) Environment() (string, error) {
	s, err := r.readState()
	return s.environment, err
}

// NoPaddle reports whether Paddle's names are ordinary events in this file.
func (r Reader) NoPaddle() (bool, error) {
	s, err := r.readState()
	return s.noPaddle, err
}

// PinEnvironment records the first environment spoken to, and returns the file's.
func (tx *Tx) PinEnvironment(name string) string {
	if tx.state.environment == "" {
		tx.state.environment = name
	}
	return tx.state.environment
}

// ErrInFlight says that a relay has the row at this moment.
var ErrInFlight = errors.New("in flight; try again in a moment, or pause its destination first")

// SwitchEnvironment discards every undelivered Paddle row and bars all rows so
// far from the new environment. It returns how many it discarded.
func (tx *Tx) SwitchEnvironment(name string) (int, error) {
	for more := true; more; {
		var err error
		if more, _, err = tx.Admit(mostBatch); err != nil {
			return 0, err
		}
	}
	entries, err := all(tx.Reader, `SELECT `+entryColumns+` FROM paddle_outbox_queue q WHERE state < 8
		AND operation IN (SELECT value FROM json_each(?))`, args(textList(operation.Names())), (*entry).fields)
	if err != nil {
		return 0, err
	}
	for _, e := range entries {
		if e.state == Leased {
			return 0, ErrInFlight
		}
		if err := tx.Discard(e.id); err != nil {
			return 0, err
		}
	}
	tx.state.environment, tx.state.switched = name, tx.state.admitted
	return len(entries), tx.exec(`DELETE FROM paddle_outbox_receipts`)
}

// Pause holds a destination, or Everywhere.
func (tx *Tx) Pause(destination string) error {
	return tx.Hold(Hold{Destination: destination, Kind: Paused, Reason: "paused by a person", Since: tx.Now})
}

// Resume ends a pause, and has a destination that is held for its credentials
// or an outage tried at once. It returns the number of holds ended.
func (tx *Tx) Resume(destination string) (int64, error) {
	return tx.affect(`DELETE FROM paddle_outbox_holds WHERE kind <> 'throttled' AND ? IN (destination, '*')`, destination)
}
