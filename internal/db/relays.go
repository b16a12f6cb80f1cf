package db

import (
	"time"
)

// Peer is a relay that has announced itself in the file.
type Peer struct {
	ID        int64
	PID       int
	StartedAt time.Time
	Leased    int
	EndsAt    time.Time // when its leases end, unless it renews them
	lapses    int
}

// How far a relay that does not renew has fallen. The numbers are stored.
const (
	inStanding = iota
	inGrace
	stripped
)

// grace lets a relay renew that was only kept from it: by a lock held for
// minutes, a laptop's sleep or a clock set forward.
const grace = time.Second

// Peers returns every relay that has not signed off, dead ones too.
func (r Reader) Peers() ([]Peer, error) {
	return all(r, `SELECT id, pid, started_at, leased, ends_at, lapses FROM paddle_outbox_relays ORDER BY started_at`, nil,
		func(p *Peer) []any {
			return args(&p.ID, &p.PID, asTime{&p.StartedAt}, &p.Leased, asTime{&p.EndsAt}, &p.lapses)
		})
}

// Overdue reports whether Lapse has something to do.
func (p Peer) Overdue(now time.Time) bool {
	return p.Leased > 0 && p.lapses < stripped && now.After(p.EndsAt)
}

// Renew announces a relay and extends all its leases.
func (tx *Tx) Renew(p Peer) error {
	return tx.exec(`INSERT OR REPLACE INTO paddle_outbox_relays (id, pid, started_at, leased, ends_at, lapses) VALUES (?, ?, ?, ?, ?, ?)`,
		p.ID, p.PID, millis(p.StartedAt), p.Leased, millis(p.EndsAt), p.lapses)
}

// Lapse deals with a relay that is alive and Overdue: first it gets its grace,
// then it loses its rows. It keeps those that it has marked as sending, since it
// could still send them when it thaws.
func (tx *Tx) Lapse(p Peer) (taken int, err error) {
	if p.lapses++; p.lapses == inGrace {
		p.EndsAt = tx.Now.Add(grace)
		return 0, tx.Renew(p)
	}
	entries, err := tx.leasedBy(p.ID)
	if err != nil {
		return 0, err
	}
	for _, old := range entries {
		if e := old; !e.memo.Sending {
			e.state = e.memo.runnable()
			if err := tx.replace(old, e); err != nil {
				return 0, err
			}
			taken++
		}
	}
	p.Leased = len(entries) - taken
	return taken, tx.Renew(p)
}

// Bury takes over every row of a relay that has ended. A row that it may have
// sent is in doubt, and its effect is given settle(attempts) to show.
func (tx *Tx) Bury(relay int64, settle func(operation string, attempts int) time.Duration) (taken int, err error) {
	entries, err := tx.leasedBy(relay)
	if err != nil {
		return 0, err
	}
	for _, old := range entries {
		e := old
		if e.risky {
			e.memo.Crashes++
		}
		if e.memo.Sending {
			attempts, err := tx.spendOnCrash(e.id)
			if err != nil {
				return 0, err
			}
			e.memo.Sending, e.memo.Resend = false, false
			e.memo.Settles = tx.Now.Add(settle(e.operation, attempts)).UnixMilli()
		}
		e.state = e.memo.runnable()
		if err := tx.replace(old, e); err != nil {
			return 0, err
		}
	}
	return len(entries), tx.exec(`DELETE FROM paddle_outbox_relays WHERE id = ?`, relay)
}

func (tx *Tx) spendOnCrash(id int64) (int, error) {
	const text = "answer lost: the relay ended while it was sending"
	attempts, err := all(tx.Reader, `UPDATE paddle_outbox SET attempts = CAST(attempts AS INTEGER) + 1, last_error = ?, revision = revision + 1
		WHERE id = ? RETURNING attempts`, args(text, id), func(n *int) []any { return args(n) })
	if err != nil || len(attempts) == 0 {
		return 1, err
	}
	return attempts[0], tx.recordAttempt(id, attempts[0], text)
}

func (tx *Tx) leasedBy(relay int64) ([]entry, error) {
	return all(tx.Reader, `SELECT `+entryColumns+` FROM `+inFlight+` AND q.relay = ?`, args(relay), (*entry).fields)
}

// RecordRoute notes where an operation goes, for commands that have no routes. A
// relay with no route for it does not undo what another has recorded.
func (tx *Tx) RecordRoute(operation, destination string, hooked bool) error {
	return tx.exec(`INSERT INTO paddle_outbox_routes (operation, destination, hooked) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET destination = excluded.destination, hooked = excluded.hooked WHERE excluded.destination <> ''`, operation, destination, hooked)
}
