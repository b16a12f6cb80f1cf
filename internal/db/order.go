package db

import (
	"maps"
	"slices"
)

// Of the rows under one ordering key, only the one at the front is in the index
// that relays read. However many wait behind it, they cost nothing.

func (tx *Tx) touch(key string) {
	if key != "" {
		tx.touched[key] = true
	}
}

// reorder puts the lowest id at the front of each touched key. A front row that
// is in flight, or that has an outcome, keeps its place.
func (tx *Tx) reorder() error {
	if len(tx.touched) == 0 {
		return nil
	}
	keys := textList(slices.Sorted(maps.Keys(tx.touched)))
	clear(tx.touched)
	var next, fronts []int64
	err := tx.one(`SELECT json_group_array(next), json_group_array(f.id) FILTER (WHERE f.id IS NOT NULL) FROM (
			SELECT k.value AS key, (SELECT min(id) FROM paddle_outbox_queue INDEXED BY paddle_outbox_queue_line WHERE key = k.value AND line = 2) AS next
			FROM json_each(?) k LIMIT -1 OFFSET 0) touched -- the OFFSET has next worked out only once
		LEFT JOIN paddle_outbox_queue f INDEXED BY paddle_outbox_queue_line ON f.key = touched.key AND f.line = 1
		WHERE next IS NOT NULL AND (f.id IS NULL OR f.id > next AND f.state NOT IN (4, 5, 7))`, args(keys), asIDs{&next}, asIDs{&fronts})
	if err != nil {
		return err
	}
	return tx.onIDs(`UPDATE paddle_outbox_queue SET line = 3 - line`, append(next, fronts...))
}

// overtake marks the failed rows that the delivery of row id has passed.
func (tx *Tx) overtake(key string, id int64) error {
	if key == "" {
		return nil
	}
	return tx.exec(`UPDATE paddle_outbox_queue INDEXED BY paddle_outbox_queue_line
		SET line = -2, memo = json_patch(coalesce(memo, '{}'), '{"overtaken":true}') WHERE key = ? AND line = -1 AND id < ?`, key, id)
}

// withReleased returns those of keys that have a failed row to overtake.
func (tx *Tx) withReleased(keys []string) (found []string, err error) {
	err = tx.one(`SELECT json_group_array(value) FROM json_each(?) WHERE EXISTS (
		SELECT 1 FROM paddle_outbox_queue q INDEXED BY paddle_outbox_queue_line WHERE q.key = value AND line = -1)`,
		args(textList(keys)), asJSON{&found})
	return found, err
}
