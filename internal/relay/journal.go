package relay

import (
	"log/slog"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
)

// mostLines is how many deliveries a second get a line each. A backlog's are
// counted instead, or the log would outgrow the database.
const mostLines = 20

// journal counts and logs settled rows. It never logs a payload, a key, or the
// part of an error that could echo one.
type journal struct {
	log              *slog.Logger
	report           Report
	second           time.Time
	logged, unlogged int
}

func (j *journal) record(a *Attempt) {
	o := a.outcome
	if o.Status == db.StatusDelivered {
		j.report.Delivered++
		if j.rollLog(); j.logged >= mostLines {
			j.unlogged++
			return
		}
		j.logged++
	}
	fields := []any{"id", a.ID, "operation", a.Operation, "destination", a.lane.Name, "attempts", a.Attempts}
	switch {
	case o.Status == db.StatusDelivered:
		j.log.Info("delivered", fields...)
	case o.Status == db.StatusFailed:
		j.report.Failed++
		j.log.Error("failed", append(fields, "failure", a.Memo.Failure, "cause", clean.Cause(o.Error))...)
	case o.Spent:
		j.report.Retrying++
		j.log.Warn("will retry", append(fields, "at", o.Next, "cause", clean.Cause(o.Error))...)
	default:
		if j.report.Waiting++; a.hold == nil { // a hold has its own line
			j.log.Info("waiting", append(fields, "until", o.Next, "cause", clean.Cause(o.Error))...)
		}
	}
}

func (j *journal) rollLog() {
	if time.Since(j.second) >= time.Second {
		j.flushLog()
	}
}

func (j *journal) flushLog() {
	if j.unlogged > 0 {
		j.log.Info("delivered more", "rows", j.unlogged)
	}
	j.second, j.logged, j.unlogged = time.Now(), 0, 0
}
