package db

import (
	"time"

	"github.com/literelay/literelay/internal/instant"
)

// setBack is how far the clock must go back before timers follow it.
const setBack = time.Minute

// followClock moves our own timers back with a clock that was set back, so that
// a minute's backoff does not become a day's. A writer's times stay as written.
func (tx *Tx) followClock() error {
	jump := tx.state.clock - tx.Now.UnixMilli()
	if jump <= setBack.Milliseconds() {
		return nil
	}
	entries, err := all(tx.Reader, `SELECT `+entryColumns+` FROM paddle_outbox_queue q WHERE memo IS NOT NULL`, nil, (*entry).fields)
	if err != nil {
		return err
	}
	for _, old := range entries {
		e := old
		for _, at := range []*int64{&e.memo.Settles, &e.memo.Locked} {
			if *at != 0 {
				*at -= jump
			}
		}
		if e.memo.Timer && !e.due.IsZero() {
			e.due = time.UnixMilli(e.due.UnixMilli() - jump)
			if err := tx.exec(`UPDATE paddle_outbox SET next_attempt_at = ?, revision = revision + 1 WHERE id = ?`, instant.Format(e.due), e.id); err != nil {
				return err
			}
		}
		if err := tx.replace(old, e); err != nil {
			return err
		}
	}
	for _, shift := range []string{
		`UPDATE paddle_outbox_holds SET until = until - ? WHERE until <> 0`,
		`UPDATE paddle_outbox_relays SET ends_at = ends_at - ?`,
		`UPDATE OR REPLACE paddle_outbox_rate SET until = until - ?`,
	} {
		if err := tx.exec(shift, jump); err != nil {
			return err
		}
	}
	return nil
}
