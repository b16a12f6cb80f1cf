package db

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/pattern"
)

// Filter selects rows. A zero field selects all.
type Filter struct {
	IDs           []int64
	Key           string
	Status        string // one of the four that are counted
	Operation     string // a pattern
	Error         string // part of last_error, in any case
	Failure       string
	Cause         string
	CreatedBefore time.Time
	CreatedAfter  time.Time
	BeforeID      int64
	Limit         int
}

// matches is a Filter as SQL, on a row o. A created_at that is not yet in our
// spelling is compared as well as SQLite can read it.
const matches = `+o.id < ?1
	AND (?2 = '' OR ?2 = CASE o.status WHEN 'delivered' THEN 'delivered' WHEN 'failed' THEN iif(o.discarded_at IS NULL, 'failed', 'discarded') ELSE 'pending' END)
	AND (?3 = '' OR CAST(o.operation AS TEXT) GLOB ?3) AND (?4 = '' OR instr(lower(o.last_error), lower(?4)))
	AND (?5 = '' OR (SELECT json_extract(memo, '$.cause') FROM paddle_outbox_queue c WHERE c.id = o.id) = ?5)
	AND (?9 = '' OR (SELECT json_extract(memo, '$.failure') FROM paddle_outbox_queue c WHERE c.id = o.id AND state = 7) = ?9)
	AND (?6 IS NULL OR julianday(o.created_at, 'auto') < julianday(?6)) AND (?7 IS NULL OR julianday(o.created_at, 'auto') >= julianday(?7))`

// Find returns the ids that match, the newest first.
func (r Reader) Find(f Filter) ([]int64, error) {
	text := func(t time.Time) any {
		if t.IsZero() {
			return nil
		}
		return instant.Format(t)
	}
	n := cmp.Or(f.Limit, math.MaxInt32)
	values := args(cmp.Or(f.BeforeID, math.MaxInt64), f.Status, pattern.Glob(f.Operation), f.Error, f.Cause, text(f.CreatedBefore), text(f.CreatedAfter), n, f.Failure)
	var ids []int64
	find := func(from, where, order string, extra ...any) error {
		found, err := r.ids(`SELECT json_group_array(id) FROM (SELECT o.id FROM `+from+` WHERE `+where+` AND `+matches+
			` ORDER BY `+order+` DESC LIMIT ?8+0)`, append(slices.Clip(values), extra...)...)
		ids = append(ids, found...)
		return err
	}
	err := r.search(f, find)
	slices.Sort(ids)
	ids = slices.Compact(ids)
	slices.Reverse(ids)
	return ids[:min(len(ids), n)], err
}

// fewPiles is how many are searched one by one, rather than all rows at once.
const fewPiles = 100

// search calls find on the narrowest sets of rows that hold all of f's.
func (r Reader) search(f Filter, find func(from, where, order string, extra ...any) error) error {
	switch {
	case len(f.IDs) > 0:
		return find(`json_each(?10) j CROSS JOIN paddle_outbox o ON o.id = j.value`, `(?11 = '' OR o.idempotency_key = ?11)`, `o.id`, idList(f.IDs), f.Key)
	case f.Key != "":
		return find(`paddle_outbox o`, `o.idempotency_key = ?10`, `o.id`, f.Key)
	}
	// Rows that the queue does not know as they are now.
	if err := find(`paddle_outbox o`, `o.id > (SELECT admitted FROM paddle_outbox_state) AND o.id < ?1`, `o.id`); err != nil {
		return err
	}
	if err := find(`paddle_outbox_changes c CROSS JOIN paddle_outbox o ON o.id = c.id`, `true`, `c.id`); err != nil {
		return err
	}
	counts, err := r.admittedCounts()
	if err != nil {
		return err
	}
	counts = slices.DeleteFunc(counts, func(c Count) bool {
		return f.Status != "" && c.Status != f.Status || f.Operation != "" && !pattern.Match(f.Operation, c.Operation) ||
			f.Cause != "" && c.Cause != f.Cause || f.Failure != "" && c.Failure != f.Failure || f.Error != "" && c.Status == StatusDelivered
	})
	has := func(status string) bool {
		return slices.ContainsFunc(counts, func(c Count) bool { return c.Status == status })
	}
	switch {
	case has(StatusDelivered) && f.Operation != "" && len(counts) <= fewPiles:
		done := map[string]bool{}
		for _, c := range counts {
			if !done[c.Operation] && err == nil {
				done[c.Operation] = true
				err = find(`paddle_outbox_blocks b CROSS JOIN paddle_outbox o`, `b.operation = ?10 AND b.block <= ?1 >> 8 AND `+inBlock, `b.block DESC, o.id`, c.Operation)
			}
		}
		return err
	case has(StatusDelivered):
		return find(`paddle_outbox o`, `o.id <= min(?1, (SELECT admitted FROM paddle_outbox_state))`, `o.id`)
	case has(StatusPending) || len(counts) > fewPiles:
		return find(`paddle_outbox_queue q CROSS JOIN paddle_outbox o ON o.id = q.id`, `q.id < ?1 AND (?2 <> 'pending' OR q.state < 7)`, `q.id`)
	}
	piles := map[Pile]bool{}
	for _, c := range counts {
		p := Pile{State: Failed, Operation: c.Operation}
		if c.Status == StatusDiscarded {
			p.State = Discarded
		}
		if !piles[p] && err == nil {
			piles[p] = true
			err = find(`paddle_outbox_queue q INDEXED BY paddle_outbox_queue_next CROSS JOIN paddle_outbox o ON o.id = q.id`,
				`q.state <> 5 AND q.due IS NULL AND q.line < 2 AND q.state = ?10 AND q.operation = ?11 AND q.id < ?1`, `q.id`, int64(p.State), p.Operation)
		}
	}
	return err
}
