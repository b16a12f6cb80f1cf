package db

import (
	"database/sql"
	"errors"
	"slices"
	"time"
)

// Count is the number of rows of one operation in one status, and for failed
// rows with one cause.
type Count struct {
	Operation, Status, Failure, Cause string
	// Destination is where a relay last sent the operation. It is empty if
	// there was no route, and Seen is false if no relay has met it.
	Destination string
	Seen        bool
	N           int64
}

func (c *Count) fields() []any {
	return args(&c.Operation, &c.Status, &c.Failure, &c.Cause, &c.N, &c.Destination, &c.Seen)
}

func (r Reader) counts(of string) ([]Count, error) {
	return all(r, `SELECT c.*, coalesce(destination, ''), destination IS NOT NULL FROM (`+of+`) c
		LEFT JOIN paddle_outbox_routes USING (operation) WHERE n > 0`, nil, (*Count).fields)
}

const runningTotals = `SELECT operation, status, failure, cause, n FROM paddle_outbox_counts`

func (r Reader) admittedCounts() ([]Count, error) { return r.counts(runningTotals) }

// Counts returns exact totals: the running ones, put right for the rows that no
// relay has seen as they are now.
func (r Reader) Counts() ([]Count, error) {
	const asWritten = `substr(CAST(o.operation AS TEXT), 1, 255) AS operation,
		CASE o.status WHEN 'delivered' THEN 'delivered' WHEN 'failed' THEN iif(o.discarded_at IS NULL, 'failed', 'discarded') ELSE 'pending' END AS status`
	counts, err := r.counts(`SELECT operation, status, failure, cause, sum(n) AS n FROM (` + runningTotals + `
		UNION ALL SELECT operation, status, iif(status = 'failed', 'refused', ''), iif(status = 'failed', 'error', ''), 1 FROM (
			SELECT ` + asWritten + ` FROM paddle_outbox o WHERE id > (SELECT admitted FROM paddle_outbox_state)
			UNION ALL SELECT ` + asWritten + ` FROM paddle_outbox_changes c CROSS JOIN paddle_outbox o ON o.id = c.id)
		UNION ALL SELECT coalesce(q.operation, c.was),
			CASE WHEN q.id IS NULL THEN 'delivered' WHEN q.state = 7 THEN 'failed' WHEN q.state = 8 THEN 'discarded' ELSE 'pending' END,
			iif(q.state = 7, json_extract(q.memo, '$.failure'), ''), iif(q.state = 7, json_extract(q.memo, '$.cause'), ''), -1
			FROM paddle_outbox_changes c LEFT JOIN paddle_outbox_queue q ON q.id = c.id WHERE q.id IS NOT NULL OR c.was IS NOT NULL)
		GROUP BY 1, 2, 3, 4`)
	for i := range counts {
		counts[i].Operation = name(counts[i].Operation)
	}
	return counts, err
}

// Due returns some rows that include the one that has been due the longest.
func (r Reader) Due(now time.Time) ([]Record, error) {
	piles, err := r.Piles()
	if err != nil {
		return nil, err
	}
	ids, err := r.ids(`SELECT json_group_array(id) FROM (
		SELECT id FROM (SELECT id FROM paddle_outbox_queue INDEXED BY paddle_outbox_queue_due WHERE due <= ? ORDER BY due LIMIT 1)
		UNION SELECT id FROM (SELECT id FROM paddle_outbox WHERE id > (SELECT admitted FROM paddle_outbox_state) ORDER BY id LIMIT 200)
		UNION SELECT id FROM (SELECT id FROM paddle_outbox_changes LIMIT 200)
		UNION SELECT min(q.id) FROM `+inFlight+` HAVING count(*) > 0)`, now.UnixMilli())
	if err != nil {
		return nil, err
	}
	for _, p := range piles[:min(len(piles), 200)] {
		ids = append(ids, p.First)
	}
	records, err := r.Records(ids)
	return slices.DeleteFunc(records, func(c Record) bool { return c.Status != StatusPending || c.NextAttemptAt.After(now) }), err
}

// Blocked is an ordering key that a failed row holds while others wait.
type Blocked struct {
	Key     string
	By      int64
	Waiting int // counted up to mostWaiting
}

// Blocked returns up to n such keys.
func (r Reader) Blocked(n, mostWaiting int) ([]Blocked, error) {
	return all(r, `SELECT q.key, q.id, (SELECT count(*) FROM (
			SELECT 1 FROM paddle_outbox_queue b INDEXED BY paddle_outbox_queue_line WHERE b.key = q.key AND b.line = 2 LIMIT ?2+0))
		FROM paddle_outbox_queue q INDEXED BY paddle_outbox_queue_blocking WHERE q.state = 7 AND q.line = 1
			AND EXISTS (SELECT 1 FROM paddle_outbox_queue b INDEXED BY paddle_outbox_queue_line WHERE b.key = q.key AND b.line = 2)
		LIMIT ?1+0`, args(n, mostWaiting), func(b *Blocked) []any { return args(&b.Key, &b.By, &b.Waiting) })
}

// Front returns the row that a row waits behind, or 0.
func (r Reader) Front(of *Record) (id int64, err error) {
	if of.entry.line != behind {
		return 0, nil
	}
	e, err := r.front(of.entry.key)
	return e.id, err
}

func (r Reader) front(key string) (e entry, err error) {
	err = r.one(`SELECT `+entryColumns+` FROM paddle_outbox_queue q INDEXED BY paddle_outbox_queue_line WHERE key = ? AND line = 1`, args(key), e.fields()...)
	if errors.Is(err, sql.ErrNoRows) {
		return entry{state: absent}, nil
	}
	return e, err
}

// FailingHooks returns up to n rows whose hook has failed.
func (r Reader) FailingHooks(n int) ([]int64, error) {
	return r.ids(`SELECT json_group_array(id) FROM (SELECT id FROM paddle_outbox_queue INDEXED BY paddle_outbox_queue_hooks
		WHERE state = 4 AND json_extract(memo, '$.hook_tries') > 0 LIMIT ?+0)`, n)
}
