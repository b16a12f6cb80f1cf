package db

import "time"

// The statuses that rows are counted under. The status column knows a
// discarded row as failed.
const (
	StatusPending   = "pending"
	StatusDelivered = "delivered"
	StatusFailed    = "failed"
	StatusDiscarded = "discarded"
)

// tally is the key of a running total.
type tally struct{ operation, status, failure, cause string }

func (e entry) tally() tally {
	switch e.state {
	case Failed:
		return tally{e.operation, StatusFailed, e.memo.Failure, e.memo.Cause}
	case Discarded:
		return tally{operation: e.operation, status: StatusDiscarded}
	}
	return tally{operation: e.operation, status: StatusPending}
}

func delivered(operation string) tally { return tally{operation: operation, status: StatusDelivered} }

// Minute is what happened in one minute.
type Minute struct {
	At                        time.Time
	Delivered, Failed, Growth int64
}

const minutesKept = 7 * 24 * time.Hour

func (tx *Tx) flushCounts() error {
	for t, n := range tx.counts {
		if n == 0 {
			continue
		}
		if t.status == StatusPending {
			tx.minute.Growth += n
		}
		key := args(t.operation, t.status, t.failure, t.cause, n)
		err := tx.exec(`INSERT INTO paddle_outbox_counts (operation, status, failure, cause, n) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET n = n + excluded.n`, key...)
		if err == nil && n < 0 && t.status != StatusPending {
			err = tx.exec(`DELETE FROM paddle_outbox_counts WHERE operation = ? AND status = ? AND failure = ? AND cause = ? AND n <= 0`, key[:4]...)
		}
		if err != nil {
			return err
		}
	}
	clear(tx.counts)
	m := tx.minute
	if tx.minute = (Minute{}); m == (Minute{}) {
		return nil
	}
	at := tx.Now.Truncate(time.Minute)
	if tx.state.clock < at.UnixMilli() {
		if err := tx.expire(); err != nil {
			return err
		}
	}
	return tx.exec(`INSERT INTO paddle_outbox_minutes (at, delivered, failed, growth) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET delivered = delivered + excluded.delivered, failed = failed + excluded.failed, growth = growth + excluded.growth`,
		at.UnixMilli(), m.Delivered, m.Failed, m.Growth)
}

// expire drops the bookkeeping that has served its time.
func (tx *Tx) expire() error {
	if err := tx.exec(`DELETE FROM paddle_outbox_minutes WHERE at < ?`, tx.Now.Add(-minutesKept).UnixMilli()); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM paddle_outbox_receipts INDEXED BY paddle_outbox_receipts_expiry WHERE expires < ?`, tx.Now.UnixMilli())
}

// Minutes returns the minutes since then in which something happened, in order.
func (r Reader) Minutes(since time.Time) ([]Minute, error) {
	return all(r, `SELECT at, delivered, failed, growth FROM paddle_outbox_minutes WHERE at >= ? ORDER BY at`,
		args(since.UnixMilli()), func(m *Minute) []any { return args(asTime{&m.At}, &m.Delivered, &m.Failed, &m.Growth) })
}
