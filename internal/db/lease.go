package db

import (
	"cmp"
	"database/sql"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/limit"
)

// Pulse is the cheapest reading that shows whether anything has happened.
type Pulse struct {
	Version int64     // moves with every transaction of ours, in any process
	Unseen  bool      // a writer has added or changed a row
	NextDue time.Time // when the first sleeping row wakes; zero if there is none
	clock   time.Time
}

// Pulse takes no write lock.
func (r Reader) Pulse() (p Pulse, err error) {
	err = r.one(`SELECT version, clock,
			EXISTS (SELECT 1 FROM paddle_outbox WHERE id > admitted) OR EXISTS (SELECT 1 FROM `+unseenChanges+`),
			(SELECT min(due) FROM paddle_outbox_queue INDEXED BY paddle_outbox_queue_due WHERE due IS NOT NULL)
		FROM paddle_outbox_state WHERE id = 1`, nil, &p.Version, asTime{&p.clock}, &p.Unseen, asTime{&p.NextDue})
	return p, err
}

// Work reports whether Admit has anything to do.
func (p Pulse) Work(now time.Time) bool {
	return p.Unseen || p.due(now) || p.clock.Sub(now) > setBack
}

func (p Pulse) due(now time.Time) bool { return !p.NextDue.IsZero() && !p.NextDue.After(now) }

// Pile is the runnable rows of one operation in one state. Rows are piled by
// operation because relays on one file may have different routes.
type Pile struct {
	State     State
	Operation string
	First     int64
}

const (
	runnable = `paddle_outbox_queue q INDEXED BY paddle_outbox_queue_next WHERE q.state <> 5 AND q.due IS NULL AND q.line < 2`
	inFlight = `paddle_outbox_queue q INDEXED BY paddle_outbox_queue_leased WHERE q.state = 5`
)

// Piles returns every pile, the one with the oldest row first. It costs two
// seeks for each, however many rows they hold.
func (r Reader) Piles() ([]Pile, error) {
	piles, _, err := r.PilesFrom("", math.MaxInt32)
	return piles, err
}

// PilesFrom is Piles for about n of them, going by name from one operation on. It
// also returns the name to go on from, or "" at the end. n must be over 5.
func (r Reader) PilesFrom(operation string, n int) (piles []Pile, rest string, err error) {
	// Each of the five states ends in a NULL, which counts toward the limit.
	piles, err = all(r, `WITH RECURSIVE pile(state, operation) AS (
			SELECT column1, (SELECT min(q.operation) FROM `+runnable+` AND q.state = column1 AND q.operation >= ?1)
			FROM (VALUES (0), (1), (2), (3), (4))
			UNION ALL
			SELECT state, (SELECT min(q.operation) FROM `+runnable+` AND q.state = pile.state AND q.operation > pile.operation)
			FROM pile WHERE operation IS NOT NULL ORDER BY 2 LIMIT ?2+5)
		SELECT state, operation, (SELECT min(q.id) FROM `+runnable+` AND q.state = pile.state AND q.operation = pile.operation)
		FROM pile WHERE operation IS NOT NULL`, args(operation, n), func(p *Pile) []any { return args(&p.State, &p.Operation, &p.First) })
	if len(piles) >= n {
		rest = piles[len(piles)-1].Operation
	}
	slices.SortFunc(piles, func(a, b Pile) int { return cmp.Compare(a.First, b.First) })
	return piles, rest, err
}

// Oldest returns the lowest n ids above after in these piles, which are in the
// order that Piles gave.
func (r Reader) Oldest(piles []Pile, after int64, n int) ([]int64, error) {
	var ids []int64
	before := int64(math.MaxInt64)
	for _, p := range piles {
		if p.First >= before || n <= 0 {
			break
		}
		more, err := r.ids(`SELECT json_group_array(id) FROM (SELECT q.id FROM `+runnable+`
			AND q.state = ? AND q.operation = ? AND q.id > ? AND q.id < ? ORDER BY q.id LIMIT ?+0)`, int64(p.State), p.Operation, after, before, n)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
		if slices.Sort(ids); len(ids) >= n {
			ids, before = ids[:n], ids[n-1]
		}
	}
	return ids, nil
}

// Crashes returns how many a row has been in a handler for.
func (r Reader) Crashes(id int64) (int, error) {
	e, err := r.entry(id)
	return e.memo.Crashes, err
}

// Lease gives rows to a relay, under a token that fences their results. Risky
// rows go to code that could crash the process.
func (tx *Tx) Lease(relay, token int64, ids []int64, risky bool) error {
	return tx.onIDs(`UPDATE paddle_outbox_queue SET state = 5, relay = ?, lease = ?, risky = ?`, ids, relay, token, risky)
}

// MarkUnrouted tells up to n rows of a pile why they wait.
func (tx *Tx) MarkUnrouted(p Pile, reason string, n int) error {
	ids, err := tx.Oldest([]Pile{p}, math.MinInt64, n)
	if err != nil {
		return err
	}
	if err := tx.onIDs(`UPDATE paddle_outbox SET last_error = ?, revision = revision + 1`, ids, reason); err != nil {
		return err
	}
	return tx.onIDs(`UPDATE paddle_outbox_queue SET state = 1`, ids)
}

// Job is a leased row.
type Job struct {
	ID, Lease                   int64
	Operation, Key, OrderingKey string
	Attempts                    int
	Size                        int
	Payload                     []byte // nil if it is too large to read ahead
	Memo                        Memo
	// Stale says that the row was edited or deleted after it was leased.
	Stale bool

	line string // the ordering key in force
}

// readAhead is the largest payload that is read before a worker is ready for it.
const readAhead = 8 << 10

// Load reads all the rows of a lease, whose ids are in order. It needs no write lock.
func (r Reader) Load(ids []int64, lease int64) ([]Job, error) {
	jobs := make([]Job, len(ids))
	for i, id := range ids {
		jobs[i] = Job{ID: id, Lease: lease, Stale: true}
	}
	var j Job
	var ownKey bool
	fields := args(&j.ID, &j.Operation, &j.Key, &j.line, &j.Attempts, &j.Size, &j.Payload, asJSON{&j.Memo}, &ownKey)
	read := func(row scanner) error {
		j = Job{Lease: lease}
		if err := row.Scan(fields...); err != nil {
			return err
		}
		if ownKey {
			j.OrderingKey = j.line
		}
		if i, found := slices.BinarySearch(ids, j.ID); found {
			jobs[i] = j
		}
		return nil
	}
	for run := range runs(ids) {
		err := r.each(`SELECT o.id, q.operation, `+nameIn("o.idempotency_key")+`, coalesce(q.key, ''), `+attemptsColumn+`,
				octet_length(o.payload), iif(octet_length(o.payload) <= ?4, CAST(o.payload AS BLOB), NULL), q.memo, coalesce(o.ordering_key, '') <> ''
			FROM paddle_outbox_queue q CROSS JOIN paddle_outbox o ON o.id = +q.id
			WHERE q.id BETWEEN ?1 AND ?2 AND q.lease = ?3 AND q.id NOT IN (SELECT id FROM paddle_outbox_changes)`,
			args(run[0], run[len(run)-1], lease, readAhead), read)
		if err != nil {
			return jobs, err
		}
	}
	return jobs, nil
}

// Payload reads one row's payload, unless it is over the limit. It reports
// whether the row is there and has not been edited since it was admitted.
func (r Reader) Payload(id int64) (payload []byte, current bool, err error) {
	err = r.one(`SELECT iif(octet_length(payload) <= ?2, CAST(payload AS BLOB), NULL),
		NOT EXISTS (SELECT 1 FROM paddle_outbox_changes WHERE id = ?1) FROM paddle_outbox WHERE id = ?1`, args(id, limit.Payload), &payload, &current)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, false, nil
	}
	return payload, current, err
}
