package db

import (
	"database/sql"
	"errors"
	"math"

	"github.com/literelay/literelay/internal/clean"
)

// Alerts is what one receiver of alerts has been told. Times are Unix milliseconds.
type Alerts struct {
	Revision int64            `json:"revision"`          // raised by each change
	Sent     int64            `json:"sent"`              // messages so far
	Claimed  int64            `json:"claimed,omitempty"` // when a process began to send the next
	Mark     Mark             `json:"mark"`              // failures up to here were told
	Topics   map[string]Topic `json:"topics,omitempty"`
}

// Topic is the state of one thing that an alert can be about.
type Topic struct {
	Told    int64 `json:"told,omitempty"`
	Over    bool  `json:"over,omitempty"`    // it has ended since
	Held    bool  `json:"held,omitempty"`    // it is put down to a hold
	Resumed int64 `json:"resumed,omitempty"` // when that hold was seen to end
}

// Alerts returns a receiver's state; the zero value if it has none.
func (r Reader) Alerts(receiver string) (Alerts, error) {
	return setting[Alerts](r, "alerts."+receiver)
}

// SwapAlerts stores a with the next revision, unless the file no longer has a's.
func (tx *Tx) SwapAlerts(receiver string, a Alerts) (swapped bool, err error) {
	current, err := tx.Alerts(receiver)
	if err != nil || current.Revision != a.Revision {
		return false, err
	}
	a.Revision++
	return true, tx.setJSON("alerts."+receiver, a)
}

// Mark is a place in the history of failed attempts, to which every row adds as
// it fails. The time tells an id from one that was used again after a prune.
type Mark struct {
	ID int64 `json:"id"`
	At int64 `json:"at"`
}

// lastMark returns the latest attempt that is not after m.
func (r Reader) lastMark(m Mark) (last Mark, err error) {
	err = r.one(`SELECT id, at FROM paddle_outbox_attempts WHERE id <= ? AND at <= ? ORDER BY id DESC LIMIT 1`, args(m.ID, m.At), &last.ID, &last.At)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return last, err
}

// FailedSince calls each for the rows that have failed since a mark and are
// failed still, or only wait for their hook. It returns the mark to go on from.
func (r Reader) FailedSince(m Mark, each func(id int64, operation, failure, cause string)) (Mark, error) {
	to, err := r.lastMark(Mark{math.MaxInt64, math.MaxInt64})
	if err != nil || to == m {
		return m, err
	}
	from, err := r.lastMark(m)
	if err != nil {
		return m, err
	}
	return to, r.each(`SELECT q.id, q.operation, coalesce(json_extract(q.memo, '$.failure'), ''), a.error
		FROM paddle_outbox_attempts a CROSS JOIN paddle_outbox_queue q ON q.id = a.row_id
		WHERE a.id > ? AND a.id <= ? AND (q.state = 7 OR q.state = 4 AND json_extract(q.memo, '$.done') IS NULL)
			AND NOT EXISTS (SELECT 1 FROM paddle_outbox_attempts later WHERE later.row_id = a.row_id AND later.id > a.id)
		ORDER BY a.id`, args(from.ID, to.ID), func(row scanner) error {
		var id int64
		var operation, failure, text string
		if err := row.Scan(&id, &operation, &failure, &text); err != nil {
			return err
		}
		each(id, name(operation), failure, clean.Cause(text))
		return nil
	})
}
