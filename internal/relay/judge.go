package relay

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/retry"
)

// judge turns what Deliver returned into the row's outcome.
func (a *Attempt) judge(result []byte, err error) {
	if err == nil {
		a.succeed(result)
		return
	}
	why := retry.Classify(err)
	if why.Kind == retry.Unsent {
		return
	}
	o, cfg, now := &a.outcome, &a.run.cfg, a.run.store.Now()
	o.Status, o.Error = db.StatusPending, clean.Error(err.Error(), cfg.Secrets())
	if o.Error == "" {
		o.Error = "an error with no text"
	}
	a.Memo.Crashes = 0

	switch why.Kind {
	case retry.Wait:
		a.wait(now, why)
	case retry.Locked:
		a.waitForLock(now, why)
	case retry.Throttled:
		a.wait(now, why)
		a.holdRoute(db.Throttled, why, now, o.Next)
	case retry.Unauthorized:
		a.holdRoute(db.Credentials, why, now, now.Add(probeGap(1)))
		a.hold.Relay = a.run.id
	case retry.Undecidable:
		a.answer()
		a.fail(db.Unknown)
	case retry.Exhausted:
		a.answer()
		a.fail(db.Exhausted)
	case retry.Refused:
		if a.spent > 0 {
			a.answer()
		}
		if cfg.RetryRefusals {
			a.backOff(now, why)
		} else {
			a.spend()
			a.fail(db.Refused)
		}
	default:
		if cfg.WaitOutOutages && a.meansOutage(why.Kind) {
			a.holdRoute(db.Outage, why, now, now.Add(probeGap(1)))
		} else {
			a.backOff(now, why)
		}
	}
	if why.Doubt {
		a.Memo.Settles, a.Memo.Resend = now.Add(a.lane.backoff(a.Attempts)).UnixMilli(), false
	}
}

func (a *Attempt) succeed(result []byte) {
	a.answer()
	a.spend()
	a.outcome.Status, a.outcome.Receipts = db.StatusDelivered, a.Receipts
	if len(result) == 0 {
		return
	}
	// A stand-in key such as "test" would match by chance, and spoil the result.
	secrets := slices.DeleteFunc(a.run.cfg.Secrets(), func(secret string) bool { return len(secret) < 8 })
	a.outcome.Result = []byte(clean.Redact(string(result), secrets))
	// The row took effect, so a result that cannot be kept must not fail it.
	if err := check.JSON("result", a.outcome.Result, limit.Result); err != nil {
		a.outcome.Result, _ = json.Marshal(map[string]string{"not_stored": err.Error()})
	}
}

func (a *Attempt) answer() {
	a.answered = true
	a.lane.unanswered.Store(0)
}

// spend counts the attempt. The look-up after the last one is not another.
func (a *Attempt) spend() {
	if !a.Last() {
		a.Attempts++
	}
	a.outcome.Spent, a.Memo.Waits, a.Memo.Locked = true, 0, 0
}

func (a *Attempt) fail(failure string) {
	a.outcome.Status, a.Memo.Failure = db.StatusFailed, failure
}

func (a *Attempt) backOff(now time.Time, why retry.Error) {
	a.spend()
	switch {
	case a.Attempts < a.lane.MaxAttempts, why.Doubt: // a call in doubt is looked up once more
		a.outcome.Next = now.Add(max(a.lane.backoff(a.Attempts), why.After))
	case a.Memo.Settles != 0 && a.spent > 0 && why.Kind != retry.Refused:
		a.fail(db.Unknown)
	default:
		a.fail(db.Exhausted)
	}
}

func (a *Attempt) wait(now time.Time, why retry.Error) {
	a.Memo.Waits++
	a.outcome.Next = now.Add(retry.Pause(why.After, a.Memo.Waits))
}

func (a *Attempt) waitForLock(now time.Time, why retry.Error) {
	a.answer()
	if a.Memo.Locked == 0 {
		a.Memo.Locked = now.UnixMilli()
	}
	if now.Sub(time.UnixMilli(a.Memo.Locked)) < retry.LockLimit {
		a.wait(now, why)
		return
	}
	a.outcome.Error = clean.Cut(a.outcome.Error, limit.Error-40) + " (still so after seven days)"
	a.fail(db.Exhausted)
}

// meansOutage tells a destination that is down from a row that it chokes on.
func (a *Attempt) meansOutage(kind retry.Kind) bool {
	if kind != retry.Unavailable {
		return kind == retry.Unreachable
	}
	// A row that was excused before is no evidence, or two bad rows would never fail.
	before := a.lane.unanswered.Swap(a.ID)
	down := a.probe || before != 0 && before != a.ID && !a.Memo.Excused
	a.Memo.Excused = a.Memo.Excused || down
	return down
}

func (a *Attempt) holdRoute(kind string, why retry.Error, now, until time.Time) {
	a.hold = &db.Hold{Destination: a.lane.Name, Kind: kind, Reason: a.outcome.Error, Since: now, Until: until, Probed: a.ID}
	if why.OneOperation {
		a.hold.Operation = a.Operation
	}
}
