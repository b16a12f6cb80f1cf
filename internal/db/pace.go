package db

import (
	"database/sql"
	"sync/atomic"
	"time"
)

// SQLite's busy handler sleeps and tries again, so a writer that is always
// ready starves every other. pace keeps our transactions short and leaves the
// lock free between them, the more so while somebody else is writing.
type pace struct {
	batch atomic.Int64 // rows that one transaction should take on
	peers atomic.Int64 // other relays that are taking the lock too

	free    time.Time // the lock is the application's until then
	company time.Time // when another writer was last seen

	// A connection's data_version moves when another one commits, and its
	// total_changes when the host writes on this one.
	conn             any
	version, changes int64
}

const (
	firstBatch, leastBatch, mostBatch = 64, 8, 1024

	// The busy handler tries at 0, 1, 3 and 8 ms. With the lock held this long and
	// this rarely, a writer all but always has it by then.
	sharedHold, sharedRest = 1600 * time.Microsecond, 2.0
	aloneHold, aloneRest   = 8 * time.Millisecond, 0.2

	companyLasts = time.Minute
	// Shorter rests add up until they are worth a sleep.
	leastRest = 2 * time.Millisecond
	mostRest  = 250 * time.Millisecond
	// With no backlog, this much idle time counts as rest taken in advance, so that
	// a lone row does not wait for the rests of the one before.
	idleCredit = 10 * time.Millisecond
)

// Batch returns how many rows a transaction should take on to stay short.
func (s *Store) Batch() int { return int(s.pace.batch.Load()) }

// SharePace says how many other relays are at work, so that together we leave
// the application as much of the lock as one would.
func (s *Store) SharePace(peers int) { s.pace.peers.Store(int64(peers)) }

func (p *pace) rest() {
	if d := time.Until(p.free); d >= leastRest {
		time.Sleep(d)
	}
}

// time runs work, commits, and learns from how long both took.
func (p *pace) time(conn *sql.Conn, tx *Tx, work func() error) error {
	start := time.Now()
	id := identity(conn)
	var version, changes int64
	if err := tx.one(`SELECT data_version, total_changes() FROM pragma_data_version`, nil, &version, &changes); err != nil {
		return err
	}
	if id == p.conn && (version != p.version || changes != p.changes) {
		p.company = start
	}
	p.conn = nil
	if err := work(); err != nil {
		return err
	}
	if err := tx.one(`SELECT total_changes()`, nil, &p.changes); err != nil {
		return err
	}
	p.conn, p.version = id, version
	worked := time.Now()
	err := tx.SQL.Commit()
	p.learn(start, worked, time.Now(), tx.heavy)
	return err
}

func (p *pace) learn(start, worked, end time.Time, heavy bool) {
	hold, rest := aloneHold, aloneRest
	if end.Sub(p.company) < companyLasts {
		hold, rest = sharedHold, sharedRest*float64(1+p.peers.Load())
	}
	from := start
	if !heavy {
		from = start.Add(-idleCredit)
	}
	if p.free.Before(from) {
		p.free = from
	}
	p.free = p.free.Add(end.Sub(start) + min(time.Duration(rest*float64(end.Sub(start))), mostRest))

	// Where the sync is the larger part, smaller batches would not shorten the hold.
	hold = max(hold, end.Sub(worked))
	batch := p.batch.Load()
	switch took := worked.Sub(start); {
	case took > hold:
		batch = batch * 7 / 8
	case heavy && took < hold/3:
		batch += batch / 2
	case heavy:
		batch += batch/8 + 1
	}
	p.batch.Store(min(max(batch, leastBatch), mostBatch))
}

// Full says that the transaction left work for the next, so batches may grow.
func (tx *Tx) Full() { tx.heavy = true }
