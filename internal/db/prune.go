package db

import (
	"errors"
	"time"

	"github.com/literelay/literelay/internal/instant"
)

// prunable is a row o that was delivered or discarded before ?1.
const prunable = `o.pruned IS NULL AND julianday(CASE o.status WHEN 'delivered' THEN coalesce(o.delivered_at, o.created_at)
	WHEN 'failed' THEN o.discarded_at END, 'auto') < julianday(?1)`

// Span returns the lowest and the highest id.
func (r Reader) Span() (first, last int64, err error) {
	err = r.one(`SELECT coalesce((SELECT min(id) FROM paddle_outbox), 1), coalesce((SELECT max(id) FROM paddle_outbox), 0)`, nil, &first, &last)
	return first, last, err
}

// Sized is a row's id and the bytes of its content.
type Sized struct{ ID, Size int64 }

// Prunable looks at n rows from id from on, and returns those that may be pruned
// and the last id that it looked at. Reading a part at a time keeps no snapshot
// open, which would let the log grow.
func (r Reader) Prunable(before time.Time, from int64, n int) (rows []Sized, last int64, more bool, err error) {
	var seen int
	var pairs [][2]int64
	err = r.one(`SELECT count(*), coalesce(max(id), 0), json_group_array(json_array(id, size)) FILTER (WHERE old) FROM (
			SELECT id, octet_length(payload) + coalesce(octet_length(result), 0) AS size, `+prunable+` AS old
			FROM paddle_outbox o WHERE id >= ?2 ORDER BY id LIMIT ?3+0)`,
		args(instant.Format(before), from, n), &seen, &last, asJSON{&pairs})
	for _, p := range pairs {
		rows = append(rows, Sized{p[0], p[1]})
	}
	return rows, last, seen == n, err
}

// Whole returns those of these rows that exist, with their content.
func (r Reader) Whole(ids []int64) ([]Record, error) { return r.records(ids, true) }

// Prune removes those of these rows that are still prunable, and returns how
// many. A delivered Paddle row that made something or moved money stays as a
// stub, so that its key is still taken and its id can still be referred to.
func (tx *Tx) Prune(before time.Time, ids []int64) (int, error) {
	if err := tx.admitEdits(); err != nil {
		return 0, err
	}
	type group struct {
		operation         string
		delivered, queued bool
		ids               []int64
	}
	groups, err := all(tx.Reader, `SELECT `+nameIn("o.operation")+`, o.status = 'delivered', q.id IS NOT NULL OR o.id > ?3, json_group_array(o.id)
		FROM json_each(?2) j CROSS JOIN paddle_outbox o ON o.id = j.value LEFT JOIN paddle_outbox_queue q ON q.id = o.id
		WHERE `+prunable+` AND q.state IS NOT 5 GROUP BY 1, 2, 3`, args(instant.Format(before), idList(ids), tx.state.admitted),
		func(g *group) []any { return args(&g.operation, &g.delivered, &g.queued, asJSON{&g.ids}) })
	if err != nil {
		return 0, err
	}
	n := 0
	for _, g := range groups {
		n += len(g.ids)
		list := idList(g.ids)
		if op := tx.Paddle(g.operation); op != nil && g.delivered && (op.Makes || op.Bills) {
			if err := tx.leaveStubs(g.ids); err != nil {
				return 0, err
			}
			g.ids = nil
		}
		err = errors.Join(
			tx.exec(`DELETE FROM paddle_outbox_attempts INDEXED BY paddle_outbox_attempts_row WHERE row_id IN (SELECT value FROM json_each(?))`, list),
			tx.onIDs(`DELETE FROM paddle_outbox`, g.ids), tx.dropBlocks(g.operation, g.ids))
		if err == nil && g.delivered && !g.queued {
			// All that admitting these deletions would do, without reading each.
			tx.counts[delivered(name(g.operation))] -= int64(len(g.ids))
			err = tx.onIDs(`DELETE FROM paddle_outbox_changes`, g.ids)
		}
		if err != nil {
			return 0, err
		}
	}
	return n, tx.admitEdits()
}

func (tx *Tx) leaveStubs(ids []int64) error {
	for _, id := range ids {
		var d Draft
		err := tx.one(`SELECT operation, coalesce(ordering_key, ''), coalesce(meta, ''), payload FROM paddle_outbox WHERE id = ?`,
			args(id), &d.Operation, &d.OrderingKey, &d.Meta, &d.Payload)
		if err != nil {
			return err
		}
		err = tx.exec(`UPDATE paddle_outbox SET pruned = ?, payload = '{}', meta = NULL, revision = revision + 1,
			result = iif(json_valid(result), json_object('id', json_extract(result, '$.id')), NULL) WHERE id = ?`, d.digest(), id)
		if err != nil {
			return err
		}
	}
	return nil
}
