package db

import (
	"database/sql"
	"errors"
	"time"

	"github.com/literelay/literelay/internal/instant"
)

// Receipt records what a delivered row did, for the look-ups of later rows. It
// outlives the row.
type Receipt struct {
	Subject string    `json:"subject"`
	At      time.Time `json:"at"`
	Amount  int64     `json:"amount"`
	Expires time.Time `json:"expires,omitzero"`
}

func (tx *Tx) recordReceipts(receipts []Receipt) error {
	for _, r := range receipts {
		err := tx.exec(`INSERT INTO paddle_outbox_receipts (subject, at, amount, expires) VALUES (?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET amount = amount + excluded.amount`, r.Subject, millis(r.At), r.Amount, orNull(millis(r.Expires)))
		if err != nil {
			return err
		}
	}
	return nil
}

// Receipts returns those of a subject since then, the latest first.
func (r Reader) Receipts(subject string, since time.Time) ([]Receipt, error) {
	return all(r, `SELECT subject, at, amount FROM paddle_outbox_receipts WHERE subject = ? AND at >= ? ORDER BY at DESC`,
		args(subject, since.UnixMilli()), func(r *Receipt) []any { return args(&r.Subject, asTime{&r.At}, &r.Amount) })
}

// Born returns the earliest time that a row claims to have been written.
func (r Reader) Born(id int64) (time.Time, error) {
	var created, queued string
	if err := r.one(`SELECT created_at, queued_at FROM paddle_outbox WHERE id = ?`, args(id), &created, &queued); err != nil {
		return time.Time{}, err
	}
	born, err := instant.Parse(created)
	if t, unreadable := instant.Parse(queued); unreadable == nil && (err != nil || born.Year() < 2000 || t.Before(born)) {
		return t, nil // a created_at of 0 or of Go's zero time says nothing
	}
	return born, err
}

// Setting returns a stored value, or "".
func (r Reader) Setting(name string) (value string, err error) {
	err = r.one(`SELECT value FROM paddle_outbox_settings WHERE name = ?`, args(name), &value)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return value, err
}

// SetSetting stores a value.
func (tx *Tx) SetSetting(name, value string) error {
	return tx.exec(`INSERT OR REPLACE INTO paddle_outbox_settings (name, value) VALUES (?, ?)`, name, value)
}
