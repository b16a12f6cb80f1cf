package relay

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/db"
)

// settleBytes bounds a transaction: SQLite rewrites a row whole to update it.
const settleBytes = 4 << 20

// lease is one claim that was written.
type lease struct {
	claim
	token int64
	ids   []int64
}

// cycle is the relay's one transaction: settle, take over, admit, lease.
func (r *run) cycle() (next agenda, err error) {
	var (
		settling []*Attempt
		lost     []int64
		leases   []lease
		me       = r.me
	)
	err = r.write(func(tx *db.Tx) (err error) {
		if tx.Now.After(r.me.EndsAt) {
			r.mail.lapses.Add(1) // our rows may be another relay's by now
			r.eachLane((*lane).recall)
		}
		if err := r.lock.Keep(); err != nil {
			return err
		}
		// Read before the results are, so that a hold that comes later recalls what we lease.
		r.eachLane(func(l *lane) { l.leaseEpoch = l.epoch.Load() })
		r.collect()
		settling = r.nextSettled(tx)
		if lost, err = r.settle(tx, settling); err != nil {
			return err
		}
		for _, q := range r.requests {
			if err := q.write(tx); err != nil {
				return err
			}
		}
		if next, leases, err = r.advance(tx, len(settling)); err != nil {
			return err
		}
		me.Leased, me.EndsAt = r.held()-len(settling), tx.Now.Add(r.cfg.Lease)
		for _, l := range leases {
			me.Leased += len(l.ids)
		}
		return tx.Renew(me)
	})
	r.cycled = time.Now()
	r.eachLane(func(l *lane) { l.settling = 0 })
	if err == nil || r.stopping {
		for _, q := range r.requests {
			q.done <- err
		}
		r.requests = nil
	}
	if err != nil {
		clear(r.routings) // so that they are recorded again
		// A commit that reports an error may yet have happened.
		for _, l := range leases {
			r.dispatch(l, false)
		}
		return next, err
	}
	r.me = me
	r.mail.leasesEnd.Store(me.EndsAt.UnixMilli())
	r.settled(settling, lost)
	for _, l := range leases {
		r.dispatch(l, true)
	}
	if r.mode == once && next.sound {
		r.leasing = false
	}
	// What the commit has made possible, such as a hook, shows only in a new look.
	next.more = next.more || r.held() == 0
	return next, nil
}

func (r *run) nextSettled(tx *db.Tx) []*Attempt {
	n, size := 0, 0
	for ; n < len(r.finished) && n < r.store.Batch() && size < settleBytes; n++ {
		if a := r.finished[n]; a.outcome.Status != "" {
			size += a.Size + len(a.outcome.Result)
		}
		r.finished[n].lane.settling++
		if r.suspect != nil && r.suspect.ID == r.finished[n].ID {
			r.suspect = nil
		}
	}
	if n < len(r.finished) && size < settleBytes {
		tx.Full()
	}
	return r.finished[:n]
}

func (r *run) settle(tx *db.Tx, attempts []*Attempt) (lost []int64, err error) {
	if len(attempts) == 0 {
		return nil, nil
	}
	outcomes := make([]db.Outcome, len(attempts))
	for i, a := range attempts {
		switch a.outcome.Status {
		case db.StatusDelivered:
			a.outcome.Hook = r.routing(a.Operation).OnDelivered != nil
		case db.StatusFailed:
			a.outcome.Hook = r.routing(a.Operation).OnFailed != nil
		}
		outcomes[i] = a.outcome
	}
	if lost, err = tx.Settle(outcomes); err != nil {
		return nil, err
	}
	return lost, r.updateHolds(tx, attempts)
}

// settled does the bookkeeping for results that are committed.
func (r *run) settled(attempts []*Attempt, lost []int64) {
	for _, a := range attempts {
		a.lane.held--
		a.lane.probing = a.lane.probing && !a.probe
		switch {
		case a.outcome.Status == "":
		case slices.Contains(lost, a.ID):
			r.log.Warn("a result came too late: another relay had taken the row over", "id", a.ID)
		default:
			a.lane.recent++
			r.record(a)
			if a.outcome.Hook && !r.leasing { // otherwise the plan finds it
				r.hooks = append(r.hooks, a.ID)
			}
		}
	}
	r.finished = slices.Delete(r.finished, 0, len(attempts))
}

// advance does everything in a cycle but settle.
func (r *run) advance(tx *db.Tx, settled int) (next agenda, leases []lease, err error) {
	if r.stopping {
		return next, nil, nil
	}
	dead, overdue, err := r.checkPeers(tx.Reader, tx.Now, &next)
	if err == nil {
		err = r.takeOver(tx, dead, overdue)
	}
	if err != nil {
		return next, nil, err
	}
	batch := r.store.Batch()
	// A transaction that has much to settle admits little more than replaces it, as
	// a short queue is a fast one. Any other admits ahead, for the routes that are idle.
	next.more, next.sound, err = tx.Admit(max(settled, 3*batch-2*settled))
	if next.more {
		tx.Full()
	}
	if err != nil || !next.sound {
		return next, nil, err
	}
	if r.mode == once && !r.leasing {
		next.more = false
	}
	if err := r.plan(tx.Reader, tx.Now, &next); err != nil {
		return next, nil, err
	}
	if err := r.tidy(tx, next, batch); err != nil {
		return next, nil, err
	}
	if leases, err = r.choose(tx, &next, batch); err != nil {
		return next, nil, err
	}
	for _, l := range leases {
		err = errors.Join(err, tx.Lease(r.id, l.token, l.ids, l.lane.InProcess), r.startProbe(tx, l))
	}
	if err != nil {
		return next, leases, err
	}
	next.more = next.more || len(next.unrouted) > 0 || next.rest != "" || r.turn != ""
	if next.hasWork() {
		r.turn = next.rest
	}
	r.seen, err = tx.Pulse()
	r.seen.Version++ // as this transaction will leave it
	next.wakeAt(r.seen.NextDue)
	return next, leases, err
}

// choose picks the rows for each claim.
func (r *run) choose(tx *db.Tx, next *agenda, batch int) (leases []lease, err error) {
	var all []int64
	for _, c := range next.claims {
		n, after := c.room, int64(math.MinInt64)
		if r.mode != once {
			n = min(n, batch)
		}
		if c.probe != nil {
			after = c.probe.Probed // in turn, so that one bad row cannot keep up a hold
		}
		ids, err := tx.Oldest(c.piles, after, n)
		if err == nil && len(ids) == 0 {
			ids, err = tx.Oldest(c.piles, math.MinInt64, n)
		}
		if err != nil {
			return nil, err
		}
		if len(ids) == n && n < c.room {
			next.more = true
			tx.Full()
		}
		leases, all = append(leases, lease{c, newToken(), ids}), append(all, ids...)
	}
	if r.mode == once && len(all) > r.onceLimit {
		slices.Sort(all)
		for i, l := range leases {
			n, _ := slices.BinarySearch(l.ids, all[r.onceLimit])
			leases[i].ids = l.ids[:n]
		}
	}
	return slices.DeleteFunc(leases, func(l lease) bool { return len(l.ids) == 0 }), nil
}

// tidy does the plan's work that needs no worker.
func (r *run) tidy(tx *db.Tx, next agenda, batch int) (err error) {
	for _, h := range next.ended {
		err = errors.Join(err, tx.Lift(h))
	}
	for _, to := range next.unrecorded {
		if to.Route == nil && !to.recorded {
			r.log.Warn("no route; its rows stay pending", "operation", to.operation)
		}
		to.recorded = true
		err = errors.Join(err, tx.RecordRoute(to.operation, to.name(), to.OnDelivered != nil))
	}
	for _, p := range next.unrouted[:min(len(next.unrouted), batch)] {
		err = errors.Join(err, tx.MarkUnrouted(p, r.routing(p.Operation).Unrouted, max(batch/len(next.unrouted), 1)))
	}
	if err == nil && len(r.hooks) == 0 {
		r.hooks, err = tx.Oldest(next.hooks, math.MinInt64, batch)
	}
	return err
}

// dispatch hands leased rows to their lane, or gives them straight back.
func (r *run) dispatch(l lease, send bool) {
	jobs, err := r.store.Load(l.ids, l.token)
	l.lane.held += len(jobs)
	l.lane.leasedAt = r.cycled
	l.lane.probing = l.lane.probing || l.probe != nil
	if l.suspect {
		r.suspect = new(jobs[0])
	}
	attempts := make([]Attempt, len(jobs))
	for i := range jobs {
		a := &attempts[i]
		*a = Attempt{Job: &jobs[i], run: r, lane: l.lane, epoch: l.lane.leaseEpoch, lapses: r.mail.lapses.Load(),
			probe: l.probe != nil}
		if a.outcome.Job = a.Job; send && err == nil && !a.Stale {
			l.lane.push(a)
		} else {
			r.finished = append(r.finished, a)
		}
	}
}
