package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/retry"
)

// Attempt is one leased row in a worker's hands. A destination may change
// Memo.Note and Memo.Receipts, which later attempts see.
type Attempt struct {
	*db.Job
	// Receipts are recorded if the row is delivered.
	Receipts []db.Receipt

	run           *run
	lane          *lane
	epoch, lapses int64
	probe         bool
	spent         int // requests

	outcome  db.Outcome
	hold     *db.Hold
	answered bool // the destination is up and took our credentials
}

// Store is for reading. Writes go through Write.
func (a *Attempt) Store() *db.Store { return a.run.store }

// Timeout is the route's.
func (a *Attempt) Timeout() time.Duration { return a.lane.Timeout }

// Last reports that no attempt is left, and that this is only the look-up before
// the row fails.
func (a *Attempt) Last() bool { return a.Memo.Settles != 0 && a.Attempts >= a.lane.MaxAttempts }

func unsent(err error) error { return retry.As(retry.Unsent, err) }

var errRecalled = unsent(errors.New("recalled"))

// Write commits fn in the relay's next transaction. fn may run more than once,
// and must return only errors from the database.
func (a *Attempt) Write(fn func(*db.Tx) error) error {
	q := request{fn, make(chan error, 1)}
	a.run.mail.ask(q)
	select {
	case err := <-q.done:
		if err != nil {
			return unsent(err)
		}
		return nil
	case <-a.run.work.Done():
		return errRecalled
	}
}

// MarkSending must succeed before a call that is not safe to repeat goes out.
func (a *Attempt) MarkSending() error {
	memo, lost := a.Memo, false
	err := a.Write(func(tx *db.Tx) error {
		err := tx.MarkSending(a.ID, a.Lease, memo)
		if lost = errors.Is(err, db.ErrLeaseLost); lost {
			return nil
		}
		return err
	})
	if err == nil && lost {
		return unsent(db.ErrLeaseLost)
	}
	return err
}

// Spend takes one request from the route's budget. A row that has not begun
// gives way when there is none. One that has waits, or a long look-up would
// never end.
func (a *Attempt) Spend() error {
	l := a.lane
	for a.spent++; l.Rate > 0; {
		var wait time.Duration
		var held bool
		err := a.Write(func(tx *db.Tx) error {
			holds, err := tx.Holds()
			if held = stopped(holds, l.Name, a.Operation, tx.Now) != nil; held || err != nil {
				return err
			}
			used, eases, err := tx.Used(l.Name, tx.Now)
			if wait = eases.Sub(tx.Now); used >= l.Rate || err != nil {
				return err
			}
			wait = 0
			return tx.Use(l.Name, l.RatePer)
		})
		switch {
		case err != nil:
			return err
		case held, wait > 0 && a.spent == 1:
			return errRecalled
		case wait <= 0:
			return a.CheckLease()
		}
		select {
		case <-time.After(min(wait, time.Second)):
		case <-a.run.stop.Done():
			return errRecalled
		}
	}
	return a.CheckLease()
}

// CheckLease stops a relay that has thawed from starting what it has lost.
func (a *Attempt) CheckLease() error {
	if m := &a.run.mail; a.run.store.Now().UnixMilli() > m.leasesEnd.Load() || a.lapses != m.lapses.Load() {
		return errRecalled
	}
	return nil
}

func (a *Attempt) deliver() (result []byte, err error) {
	l := a.lane
	if err := a.problem(); err != nil {
		return nil, err
	}
	if a.Payload == nil && a.Size > 0 {
		if l.bytes.Acquire(a.run.stop, int64(a.Size)) != nil {
			return nil, errRecalled
		}
		defer l.bytes.Release(int64(a.Size))
		var current bool
		if a.Payload, current, err = a.run.store.Payload(a.ID); err != nil || !current {
			a.Stale = true
			return nil, errRecalled
		}
	}
	defer func() { a.Payload = nil }()
	if err := check.JSON("payload", a.Payload, limit.Payload); err != nil {
		return nil, retry.As(retry.Refused, err)
	}
	if a.epoch != l.epoch.Load() {
		return nil, errRecalled
	}
	ctx := a.run.work
	if !l.ManyRequests {
		if err := a.Spend(); err != nil {
			return nil, err
		}
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, l.Timeout)
		defer cancel()
	}
	defer catch(&err)
	return l.Deliver(ctx, a)
}

// problem returns why the row is not to be sent at all.
func (a *Attempt) problem() error {
	if a.Memo.Crashes >= mostCrashes {
		return retry.As(retry.Exhausted, fmt.Errorf("crashes the relay: the process died %d times while a handler had this row", a.Memo.Crashes))
	}
	if a.Memo.Problem != "" {
		return retry.As(retry.Refused, errors.New(a.Memo.Problem))
	}
	if err := errors.Join(check.Name("idempotency_key", a.Key), check.Size("payload", a.Size, limit.Payload)); err != nil {
		return retry.As(retry.Refused, err)
	}
	return nil
}

// catch turns a panic in the application's code into an error.
func catch(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v", p)
	}
}

type attemptKey struct{}

// WithAttempt lets a destination reach its Attempt through the public interface.
func WithAttempt(ctx context.Context, a *Attempt) context.Context {
	return context.WithValue(ctx, attemptKey{}, a)
}

// AttemptOf returns what WithAttempt stored, or nil.
func AttemptOf(ctx context.Context) *Attempt {
	a, _ := ctx.Value(attemptKey{}).(*Attempt)
	return a
}
