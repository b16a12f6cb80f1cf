package relay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/presence"
	"github.com/literelay/literelay/internal/watch"
)

type mode int

const (
	forever mode = iota
	drain
	once
)

const (
	// A write gives up after this, so that the loop can report it and try again.
	writePatience = time.Second
	// A relay that is stopping tries this long to store what it has sent.
	stopPatience = 30 * time.Second
	// How often the loop comes round while any relay has rows in flight.
	busyTick = 200 * time.Millisecond
	// While workers have rows left, results gather this long for one transaction.
	linger = 8 * time.Millisecond
)

// run is one call of Run, Drain or Once. But for the mailbox and what lane
// says, only the loop's goroutine touches it.
type run struct {
	*Relay
	mode      mode
	onceLimit int
	id        int64
	me        db.Peer
	beside    presence.Beside
	lock      *presence.Lock
	lanes     map[*Route]*lane
	invalid   *lane
	routings  map[string]*routing
	mail      mailbox
	workers   sync.WaitGroup

	// stop ends when the caller says so; work only if results cannot be stored.
	stop, work context.Context
	leasing    bool
	stopping   bool

	finished []*Attempt // and not yet settled
	requests []request
	hooks    []int64 // rows whose hook is to run
	suspect  *db.Job // a copy of the one that is in flight
	turn     string  // the operation that plans start from
	cycled   time.Time
	seen     db.Pulse
	trouble  time.Time // since when the database has been failing
	rejected error     // credentials that held a route
	journal
}

func (r *Relay) run(ctx context.Context, m mode, onceLimit int) (Report, error) {
	stop, halt := context.WithCancel(ctx)
	defer halt()
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	id := newToken()
	x := &run{
		Relay: r, id: id, mode: m, onceLimit: onceLimit, stop: stop, work: work, leasing: true,
		me:     db.Peer{ID: id, PID: os.Getpid(), StartedAt: r.store.Now()},
		beside: presence.Beside(r.store.Path), routings: map[string]*routing{},
		mail: mailbox{signal: make(chan struct{}, 1)},
		log:  r.cfg.Logger,
	}
	x.beat(0)
	defer r.due.Store(nil)

	x.lock = x.beside.Lock(id)
	defer x.lock.Release()
	err := x.join()
	if err != nil {
		if ctx.Err() != nil {
			err = nil
		}
		return Report{}, db.Explain(err)
	}
	x.startLanes()
	if err = x.loop(halt); err != nil {
		abort()
	}
	x.stopLanes()
	x.flushLog()
	if err == nil {
		// Failing is harmless: the next relay sees that our lock is gone.
		_ = x.write(func(tx *db.Tx) error { _, err := tx.Bury(x.id, x.settleTime); return err })
		if m != forever {
			err = x.rejected
		}
	}
	return x.report, db.Explain(err)
}

func newToken() int64 { return 1 + rand.Int64N(math.MaxInt64-1) }

// join takes the relay's lock and announces it.
func (r *run) join() error {
	err := r.store.Write(r.stop, func(tx *db.Tx) error {
		r.beside.Sweep()
		return errors.Join(r.lock.Keep(), tx.SetNoPaddle(r.cfg.NoPaddle), tx.Renew(r.me))
	})
	if err == nil && r.mode == once {
		err = r.store.CatchUp(r.stop)
	}
	return err
}

func (r *run) loop(halt func()) error {
	path := r.store.Path
	if r.mode != forever {
		path = "" // closing a watch takes milliseconds, and a short run has no use for one
	}
	watcher := watch.New(path)
	defer watcher.Close()
	for {
		if !r.stopping && r.stop.Err() != nil {
			r.stopping, r.leasing = true, false
			r.eachLane((*lane).recall)
		}
		next, err := r.step()
		if err != nil {
			if over, err := r.endure(err, halt); over {
				return err
			}
			continue
		}
		if !r.trouble.IsZero() {
			r.trouble = time.Time{}
			r.log.Info("the database works again")
		}
		if next.more {
			r.beat(0)
			continue
		}
		if r.held() == 0 && (r.stopping || r.mode == once || r.mode == drain && !next.starved) {
			return nil
		}
		r.wait(watcher, next)
	}
}

// step writes if there is anything to write, runs hooks, and says what is next.
func (r *run) step() (next agenda, err error) {
	r.gather()
	if len(r.finished) == 0 && len(r.requests) == 0 && !r.renewalDue() {
		if next, err = r.look(); err != nil || !next.more {
			return next, err
		}
	}
	if next, err = r.cycle(); err == nil {
		err = r.runHooks()
	}
	next.more = next.more || len(r.hooks) > 0 || len(r.finished) > 0
	return next, err
}

// gather collects the workers' results, and lets more come while that costs the
// workers nothing.
func (r *run) gather() {
	for r.collect(); len(r.finished) > 0 && len(r.finished) < r.store.Batch() && len(r.requests) == 0; r.collect() {
		queued := 0
		r.eachLane(func(l *lane) { queued += len(l.queue) })
		if queued <= len(r.finished) || time.Since(r.cycled) > linger {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (r *run) wait(watcher *watch.Watcher, next agenda) {
	d := r.cfg.Sleep
	if r.held() > 0 || next.peersBusy {
		d = min(d, busyTick, r.cfg.Lease/3)
	}
	if !next.wake.IsZero() {
		d = min(d, max(next.wake.Sub(r.store.Now()), time.Millisecond))
	}
	if r.unlogged > 0 {
		d = min(d, time.Second)
	}
	r.beat(d)
	done := r.stop.Done()
	if r.stopping {
		done = nil
	}
	watcher.Wait(d, done, r.mail.signal, func() bool {
		pulse, err := r.store.Pulse()
		return err != nil || r.leasing && (pulse.Unseen || pulse.Version != r.seen.Version)
	})
	r.rollLog()
}

// endure decides what to do about a failed step. Results stay in memory and
// nothing new is leased, so a full disk causes no resend.
func (r *run) endure(err error, halt func()) (over bool, _ error) {
	waiting := db.Busy(err) || errors.Is(err, context.DeadlineExceeded)
	if replaced := r.store.CheckFile(r.work); errors.Is(replaced, db.ErrReplaced) {
		return true, replaced
	}
	if !waiting && !db.Passing(err) {
		return true, err
	}
	if r.trouble.IsZero() {
		r.trouble = time.Now()
		r.log.Warn("cannot write to the database; waiting, and sending nothing new", "error", db.Explain(err))
	}
	if r.mode != forever && !waiting && time.Since(r.trouble) > stopPatience {
		r.rejected = err // from cron, runs must not pile up
		halt()
	}
	if r.stopping && r.held() == len(r.finished) {
		sent := 0
		for _, a := range r.finished {
			if a.outcome.Status != "" {
				sent++
			}
		}
		if sent == 0 {
			return true, r.rejected
		}
		if time.Since(r.trouble) > stopPatience {
			return true, fmt.Errorf("the results of %d rows could not be stored, and the next relay will treat them as after a crash: %w", sent, err)
		}
	}
	time.Sleep(busyTick)
	return false, nil
}

func (r *run) write(fn func(*db.Tx) error) error {
	ctx, cancel := context.WithTimeout(r.work, writePatience)
	defer cancel()
	return r.store.Write(ctx, fn)
}

// beat tells Health that the loop will come round within d.
func (r *run) beat(d time.Duration) {
	due := time.Now().Add(d)
	r.due.Store(&due)
}

// held is the number of rows leased and not settled.
func (r *run) held() (n int) {
	r.eachLane(func(l *lane) { n += l.held })
	return n
}

func (r *run) renewalDue() bool {
	left := r.me.EndsAt.Sub(r.store.Now())
	return r.held() > 0 && (left < r.cfg.Lease*2/3 || left > r.cfg.Lease)
}
