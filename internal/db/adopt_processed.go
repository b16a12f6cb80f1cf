package db

import (
	"errors"
	"fmt"
	"strings"

	"github.com/literelay/literelay/internal/instant"
)

// markProcessed tells adopted tables that these rows were delivered. A table that
// is gone or that refuses never keeps a delivery from being recorded: its link
// remembers, doctor reports it, and Adopt catches up.
func (tx *Tx) markProcessed(ids []int64) error {
	list, err := tx.adoptions()
	if err != nil {
		return err
	}
	for _, a := range list {
		if a.Undone {
			if ok, err := tx.hasLinks(); !ok {
				return err // nothing else needs it, so it may have been tidied away
			}
		}
		ours, err := all(tx.Reader, `UPDATE paddle_outbox_links SET state = 2 WHERE +source = ? AND row_id`+inList+` RETURNING row_id`,
			args(a.N, idList(ids)), func(id *int64) []any { return args(id) })
		if err != nil {
			return err
		}
		if len(ours) == 0 {
			continue
		}
		if err := tx.exec(`SAVEPOINT paddle_outbox_adopted`); err != nil {
			return err
		}
		l, err := tx.legacy(a)
		if err == nil {
			err = tx.setProcessed(l, ours)
		}
		if Passing(err) {
			return err
		}
		// This fails if the application's trigger has rolled everything back.
		if lost := tx.exec(`RELEASE paddle_outbox_adopted`); lost != nil {
			return fmt.Errorf("set processed in table %q: %w", a.Table, errors.Join(err, lost))
		}
	}
	return nil
}

// setProcessed marks the rows that these are copies of, and forgets their links.
func (tx *Tx) setProcessed(l legacy, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	now := `?2`
	if l.columns["created_at"] { // spelled as the application spells its own times
		now = `CASE WHEN typeof(t.created_at) <> 'integer' THEN ?2 WHEN t.created_at < 1e11 THEN unixepoch(?2) ELSE unixepoch(?2) * 1000 END`
	}
	set := `processed = 1`
	for _, column := range []string{"processed_at", "updated_at"} {
		if l.columns[column] {
			set += `, ` + column + ` = ` + now
		}
	}
	seconds, _, _ := strings.Cut(instant.Format(tx.Now), ".")
	err := tx.exec(`UPDATE OR ABORT `+l.from()+` SET `+set+` WHERE ?2 NOT NULL
		AND t.id IN (SELECT legacy_id FROM paddle_outbox_links WHERE row_id IN (SELECT value FROM json_each(?1)))
		AND `+unprocessed("t")+` AND `+stamp("t")+` = (SELECT stamp FROM paddle_outbox_links WHERE `+l.link("t")+`)`, idList(ids), seconds)
	if err != nil {
		return err
	}
	return tx.exec(`DELETE FROM paddle_outbox_links AS k WHERE row_id`+inList+` AND NOT `+l.holds(unprocessed("t")), idList(ids))
}
