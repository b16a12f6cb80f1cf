package db

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
)

// An adopted table is an application's own outbox. Triggers on it copy its rows
// into paddle_outbox, and paddle_outbox_links pairs each unprocessed row with
// its copy. The way back is markProcessed and not a trigger: one that named the
// table from ours would outlive a DROP TABLE, and then fail every update of ours
// and every ALTER TABLE in the file.

// adoption is one adopted table. The list of them is a setting.
type adoption struct {
	N     int    `json:"n"` // in its links and its triggers' names
	Table string `json:"table"`
	// Undone is kept, with its links, so that adopting again reuses the keys.
	Undone bool `json:"undone,omitempty"`
}

const adoptedSetting = "adopted"

// ErrNotAdopted says that there is no adoption to undo.
var ErrNotAdopted = errors.New("it is not adopted")

func (r Reader) adoptions() (list []adoption, err error) {
	text, err := r.Setting(adoptedSetting)
	if err != nil || text == "" {
		return nil, err
	}
	return list, json.Unmarshal([]byte(text), &list)
}

// knownAdoptions corrects the list by the triggers, which follow a table that is
// renamed and outlive a list that is lost.
func (r Reader) knownAdoptions() ([]adoption, error) {
	list, err := r.adoptions()
	if err != nil {
		return nil, err
	}
	live, err := all(r, `SELECT CAST(substr(name, 21) AS INTEGER), tbl_name FROM sqlite_master
		WHERE type = 'trigger' AND name GLOB 'paddle_outbox_adopt_[0-9]*_insert'`, nil, func(a *adoption) []any { return args(&a.N, &a.Table) })
	for _, a := range live {
		i := slices.IndexFunc(list, func(b adoption) bool { return b.N == a.N })
		if i < 0 {
			list = append(list, a)
		} else if _, err := r.legacy(list[i]); errors.Is(err, errNoTable) {
			list[i] = a
		}
	}
	return list, err
}

// register records that a table is adopted or that this is undone.
func (tx *Tx) register(table string, undone bool) (adoption, error) {
	list, err := tx.knownAdoptions()
	if err != nil {
		return adoption{}, err
	}
	i := slices.IndexFunc(list, func(a adoption) bool { return strings.EqualFold(a.Table, table) })
	if i < 0 && undone {
		return adoption{}, ErrNotAdopted
	}
	if i < 0 {
		n := 1
		for _, a := range list {
			n = max(n, a.N+1)
		}
		i, list = len(list), append(list, adoption{N: n, Table: table})
	}
	list[i].Undone = undone
	text, _ := json.Marshal(list) // plain fields always marshal
	return list[i], tx.SetSetting(adoptedSetting, string(text))
}

// Adopt has a table's unprocessed and future rows relayed, and returns how many
// it queued. It works in short transactions, and a second call finishes or
// mends the work of the first.
func (s *Store) Adopt(ctx context.Context, table string) (queued int64, err error) {
	var l legacy
	err = s.Write(ctx, func(tx *Tx) error {
		a, err := tx.register(table, false)
		if err == nil {
			l, err = tx.legacy(a)
		}
		if err != nil {
			return err
		}
		return tx.beginAdoption(l)
	})
	if err == nil {
		err = s.eachLinks(ctx, l, false, func(tx *Tx, ids []int64) error {
			n, err := tx.reconcile(l, ids)
			queued += n
			return err
		})
	}
	// New rows are copied only once the backlog is, so that they come after it.
	// The second pass finds any that took an id behind the first.
	for pass := 0; pass < 2 && err == nil; pass++ {
		var after any
		for more := true; more && err == nil; {
			err = s.Write(ctx, func(tx *Tx) error {
				n, last, err := tx.copyBacklog(l, after, s.Batch())
				if queued, after, more = queued+n, last, last != nil; more || err != nil {
					return err
				}
				return tx.install(l.onInsert())
			})
		}
	}
	return queued, err
}

func (tx *Tx) beginAdoption(l legacy) error {
	var nameless bool
	if err := tx.one(`SELECT EXISTS (SELECT 1 FROM `+l.from()+` WHERE t.id IS NULL AND `+unprocessed("t")+`)`, nil, &nameless); err != nil {
		return err
	}
	if nameless {
		return errors.New("an unprocessed row has a NULL id; give it one")
	}
	return errors.Join(tx.makeLinks(), tx.install(l.onUpdate()), tx.install(l.onDelete()))
}

func (r Reader) hasLinks() (ok bool, err error) {
	err = r.one(`SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'paddle_outbox_links')`, nil, &ok)
	return ok, err
}

// makeLinks creates paddle_outbox_links. In case it was lost, rows and copies are
// then paired by their content.
func (tx *Tx) makeLinks() error {
	had, err := tx.hasLinks()
	if err == nil {
		_, err = tx.SQL.Exec(createLinks)
	}
	if had || err != nil {
		return err
	}
	list, err := tx.adoptions()
	for _, a := range list {
		l, unfit := tx.legacy(a)
		if unfit != nil {
			continue
		}
		err = errors.Join(err, tx.exec(`INSERT INTO paddle_outbox_links (row_id, source, legacy_id, stamp, state)
			SELECT c.id, ?1, r.id, stamp, c.returned FROM (
				SELECT id, stamp, returned, row_number() OVER (PARTITION BY stamp ORDER BY id) AS nth FROM (
					SELECT id, `+stampOf("operation", "payload")+` AS stamp, last_error IS ?3 AS returned FROM paddle_outbox
					WHERE ordering_key = ?2 AND status <> 'delivered' AND last_error IS NOT ?4)) c
			JOIN (SELECT id, stamp, row_number() OVER (PARTITION BY stamp ORDER BY place) AS nth FROM (
					SELECT t.id, `+stamp("t")+` AS stamp, `+l.order+` AS place FROM `+l.from()+` WHERE `+unprocessed("t")+`)) r USING (stamp, nth)`,
			l.N, l.orderingKey(), reasonReturned, reasonWithdrawn))
	}
	return err
}

// install makes a trigger what it should be.
func (tx *Tx) install(t object) error {
	if ok, err := tx.has(t); ok || err != nil {
		return err
	}
	_, err := tx.SQL.Exec(`DROP TRIGGER IF EXISTS ` + t.name + `;` + t.sql)
	return err
}

// copyBacklog looks at the n rows after a place, which is nil at the start, and
// copies those that need it. The last place is nil at the end of the table.
func (tx *Tx) copyBacklog(l legacy, after any, n int) (copied int64, last any, err error) {
	window := l.order + ` > ?1`
	if after == nil {
		window = `?1 IS NULL`
	}
	err = tx.one(`SELECT (SELECT `+l.order+` FROM `+l.from()+` WHERE `+window+` ORDER BY 1 LIMIT 1 OFFSET ?2)`, args(after, n), &last)
	if err != nil {
		return 0, nil, err
	}
	if last == nil {
		window += ` AND ?2 IS NULL`
	} else {
		window += ` AND ` + l.order + ` <= ?2`
		tx.Full()
	}
	rows := ` FROM ` + l.from() + ` WHERE ` + window + ` AND ` + l.uncopied() + ` ORDER BY ` + l.order
	if copied, err = tx.affect(l.insertCopy("t")+rows, after, last); err != nil || copied == 0 {
		return 0, last, err
	}
	// The copies of one statement have consecutive ids.
	err = tx.exec(`INSERT INTO paddle_outbox_links (row_id, source, legacy_id, stamp)
		SELECT (SELECT max(id) FROM paddle_outbox) - ?3 + row_number() OVER (ORDER BY `+l.order+`), ?4, t.id, `+stamp("t")+rows, after, last, copied, l.N)
	return copied, last, err
}

// eachLinks gives fn the ids of a table's copies, a transaction's worth at a time.
func (s *Store) eachLinks(ctx context.Context, l legacy, newestFirst bool, fn func(*Tx, []int64) error) (err error) {
	page, edge := `row_id > ? ORDER BY row_id`, int64(math.MinInt64)
	if newestFirst {
		page, edge = `row_id < ? ORDER BY row_id DESC`, math.MaxInt64
	}
	for more := true; more && err == nil; {
		err = s.Write(ctx, func(tx *Tx) error {
			n := s.Batch()
			ids, err := tx.ids(`SELECT json_group_array(row_id) FROM (
				SELECT row_id FROM paddle_outbox_links WHERE +source = ? AND `+page+` LIMIT ?+0)`, l.N, edge, n)
			if err != nil {
				return err
			}
			if more = len(ids) == n; more {
				tx.Full()
				edge = ids[n-1]
			}
			return fn(tx, ids)
		})
	}
	return err
}

// linksWhere returns those of these copies whose link k, copy o and queue entry
// q meet a condition.
func (r Reader) linksWhere(ids []int64, condition string) ([]int64, error) {
	return r.ids(`SELECT json_group_array(k.row_id) FROM json_each(?) j CROSS JOIN paddle_outbox_links k ON k.row_id = j.value
		LEFT JOIN paddle_outbox o ON o.id = k.row_id LEFT JOIN paddle_outbox_queue q ON q.id = k.row_id WHERE `+condition, idList(ids))
}

const inList = ` IN (SELECT value FROM json_each(?))`

// reconcile catches up with what happened while the table had no triggers, and
// returns how many copies it brought back. A copy whose row is gone is still
// sent, since the table may only have been made anew.
func (tx *Tx) reconcile(l legacy, ids []int64) (revived int64, err error) {
	list := idList(ids)
	done, err1 := tx.linksWhere(ids, l.holds(`NOT `+unprocessed("t")))
	delivered, err2 := tx.linksWhere(ids, `k.state = 2 OR o.status = 'delivered'`)
	back, err3 := tx.linksWhere(ids, `k.state = 1 AND o.status = 'failed' AND `+l.holds(unprocessed("t")))
	if err := errors.Join(err1, err2, err3); err != nil {
		return 0, err
	}
	return int64(len(back)), errors.Join(
		tx.exec(withdraw(reasonWithdrawn, `id`+inList), idList(done)),
		tx.setProcessed(l, delivered),
		tx.Retry(back),
		tx.exec(`DELETE FROM paddle_outbox_links AS k WHERE row_id`+inList+` AND (NOT `+l.holds(unprocessed("t"))+`
			OR state = 1 AND NOT EXISTS (SELECT 1 FROM paddle_outbox o WHERE o.id = k.row_id))`, list),
		tx.exec(`UPDATE paddle_outbox_links SET state = 0 WHERE state = 1 AND row_id`+inList, list))
}

// Unadopt removes a table's triggers and discards the pending copies of the rows
// that it still holds. It returns how many, and the copies that it kept because
// they may have been sent.
func (s *Store) Unadopt(ctx context.Context, table string) (returned int64, kept []int64, err error) {
	var l legacy
	var unfit error
	err = s.Write(ctx, func(tx *Tx) error {
		a, err := tx.register(table, true)
		if err != nil {
			return err
		}
		l, unfit = tx.legacy(a)
		if _, ok := errors.AsType[shapeError](unfit); unfit != nil && !ok {
			return unfit
		}
		for _, t := range l.triggers() {
			if _, err := tx.SQL.Exec(`DROP TRIGGER IF EXISTS ` + t.name); err != nil {
				return err
			}
		}
		return tx.makeLinks()
	})
	if err != nil || unfit != nil {
		return 0, nil, err // with no table to go back to, the copies are all that is left
	}
	// From the end, so that a relay never finds a later row at the front.
	err = s.eachLinks(ctx, l, true, func(tx *Tx, ids []int64) error {
		const doubt = `(coalesce(q.state, 0) IN (4, 5) OR json_extract(q.memo, '$.settles') IS NOT NULL)`
		open := l.holds(unprocessed("t")) + ` AND o.discarded_at IS NULL AND `
		doubtful, err1 := tx.linksWhere(ids, open+doubt)
		back, err2 := tx.linksWhere(ids, open+`o.status = 'pending' AND NOT `+doubt)
		returned, kept = returned+int64(len(back)), append(kept, doubtful...)
		return errors.Join(err1, err2,
			tx.exec(withdraw(reasonReturned, `id`+inList), idList(back)),
			tx.exec(`UPDATE paddle_outbox_links SET state = 1 WHERE row_id`+inList, idList(back)))
	})
	slices.Sort(kept)
	return returned, kept, err
}
