package db

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/limit"
)

// written is a row as its writer left it, beside the entry that it has so far.
type written struct {
	id                            int64
	present                       bool
	operation, status             string
	orderingKey, lastError        string
	next, created, queued         string
	keyIsText, counted, discarded bool
	attempts                      int
	meta                          []byte
	old                           entry
}

func (w *written) fields() []any {
	return append(args(&w.id, &w.present, &w.operation, &w.status, &w.orderingKey, &w.lastError, &w.next, &w.created, &w.queued,
		&w.keyIsText, &w.counted, &w.discarded, &w.attempts, &w.meta), w.old.fields()...)
}

// nameIn reads a name with any NUL in it, and only enough to see that it is too long.
func nameIn(column string) string {
	return `coalesce(substr(CAST(` + column + ` AS BLOB), 1, 256), '')`
}

// name returns a column as the queue keeps it, even one that check.Name refuses.
func name(s string) string {
	if s == "" || check.Name("", s) == nil {
		return s
	}
	return clean.Cut(clean.Line(s), limit.Name)
}

// place makes the entries of these rows agree with the rows. Those that were
// admitted before are in changes.
func (tx *Tx) place(ids []int64, changes map[int64]change) error {
	if len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	rows, err := all(tx.Reader, `SELECT j.value, o.id IS NOT NULL, `+nameIn("o.operation")+`,
			coalesce(substr(o.status, 1, 40), ''), `+nameIn("o.ordering_key")+`, coalesce(substr(o.last_error, 1, 2000), ''),
			coalesce(substr(o.next_attempt_at, 1, 101), ''), coalesce(substr(o.created_at, 1, 101), ''), coalesce(substr(o.queued_at, 1, 101), ''),
			typeof(o.idempotency_key) = 'text', typeof(o.attempts) = 'integer' AND o.attempts BETWEEN 0 AND 1e9,
			o.discarded_at IS NOT NULL, `+attemptsColumn+`, substr(CAST(o.meta AS BLOB), 1, ?2), `+entryColumns+`
		FROM json_each(?1) j LEFT JOIN paddle_outbox o ON o.id = j.value LEFT JOIN paddle_outbox_queue q ON q.id = j.value`,
		args(idList(ids), limit.Meta+1), (*written).fields)
	if err != nil {
		return err
	}
	var gone []int64
	for _, w := range rows {
		c := changes[w.id]
		if c.was != nil && !w.old.exists() {
			tx.counts[delivered(name(*c.was))]--
		}
		if c.inserted {
			// Another row has taken this id. Only the doubt is safe to keep.
			if err := tx.remove(w.old); err != nil {
				return err
			}
			w.old = entry{state: absent, memo: Memo{Settles: w.old.memo.Settles}}
		}
		if w.present {
			err = tx.placeRow(w)
		} else {
			gone = append(gone, w.id)
			err = tx.remove(w.old)
		}
		if err != nil {
			return err
		}
	}
	if len(gone) == 0 {
		return nil
	}
	if err := tx.exec(`DELETE FROM paddle_outbox_attempts INDEXED BY paddle_outbox_attempts_row WHERE row_id IN (SELECT value FROM json_each(?))`, idList(gone)); err != nil {
		return err
	}
	return tx.tellDependants(gone...)
}

// attemptsColumn reads the attempts of a row o, whatever a writer put there.
const attemptsColumn = `iif(typeof(o.attempts) = 'integer' AND o.attempts BETWEEN 0 AND 1e9, o.attempts, 0)`

func (tx *Tx) placeRow(w written) error {
	e := entry{id: w.id, operation: name(w.operation), key: name(w.orderingKey), memo: w.old.memo}
	if e.operation != w.old.operation {
		tx.noteBlock(e.operation, e.id)
	}
	var links links
	op := tx.Paddle(w.operation)
	if op != nil {
		var err error
		if links, err = tx.follow(op, w.id); err != nil {
			return err
		}
		e.key = cmp.Or(e.key, links.entity)
	}

	var err error
	reason := w.lastError
	switch w.status {
	case StatusDelivered:
		tx.counts[delivered(e.operation)]++
		err = errors.Join(tx.remove(w.old), tx.overtake(e.key, e.id))
	case StatusFailed:
		err = tx.replace(w.old, placeFailed(w, e))
	default:
		if reason, err = tx.placePending(w, &e, links); err == nil {
			err = tx.replace(w.old, e)
		}
	}
	if err != nil || op == nil || !w.old.exists() {
		return err
	}
	if w.status == StatusPending && w.old.tally().status == StatusPending && e.key == w.old.key && reason == w.lastError {
		return nil
	}
	return tx.tellDependants(e.id)
}

func placeFailed(w written, e entry) entry {
	e.state = Failed
	if w.old.state != Failed {
		e.memo.Failure, e.memo.Cause = Refused, clean.Cause(clean.Line(w.lastError))
	}
	if w.discarded {
		e.state, e.memo.Resend = Discarded, false
	}
	if e.release(); e.state == Failed && w.old.state == Failed && w.old.line == front && w.old.key == e.key {
		e.line = front
	}
	return e
}

// placePending fills in e, and returns the row's last_error.
func (tx *Tx) placePending(w written, e *entry, links links) (reason string, err error) {
	if m := e.memo; w.old.state == Failed || w.old.state == Discarded {
		// A retry starts afresh, but for what is known of earlier sends.
		e.memo = Memo{Settles: m.Settles, Resend: m.Resend, Note: m.Note, Receipts: m.Receipts, Done: m.Done, Overtaken: m.Overtaken}
	}
	if e.key != "" {
		e.line = behind
	}
	if e.memo.Done || w.old.state == Hook {
		// Its outcome stands whatever was edited, so it is never sent again.
		if e.state, e.line = Hook, noLine; w.old.line == front {
			e.key, e.line = w.old.key, front
		}
		return w.lastError, nil
	}

	due, problem, err := tx.readTimes(w)
	if err != nil {
		return "", err
	}
	e.memo.Problem = ""
	if problem = cmp.Or(w.problem(), problem, links.problem); problem != nil {
		e.memo.Problem, e.state = clean.Error(problem.Error(), nil), Invalid
		return w.lastError, nil
	}
	e.state = e.memo.runnable()
	e.memo.Timer = e.memo.Timer && due.Equal(w.old.due)
	if due.After(tx.Now) {
		e.due = due
		untried := w.attempts == 0 && e.memo.Waits == 0 && e.memo.Settles == 0
		if e.key != "" && w.orderingKey == "" && untried {
			e.line = joinsWhenDue
		}
	}

	reason = w.lastError
	if links.waitsFor != 0 {
		e.state, e.waitsFor, reason = Parked, links.waitsFor, links.reason
	} else if w.old.state == Parked || w.old.state == Unrouted {
		reason = ""
	}
	if reason != w.lastError {
		err = tx.setLastError(e.id, reason)
	}
	return reason, err
}

// problem checks the columns that the relay does not read again.
func (w written) problem() error {
	switch {
	case w.status != StatusPending:
		return fmt.Errorf("invalid status: %q is not pending, delivered or failed", w.status)
	case !w.counted:
		return errors.New("invalid attempts: it is not a whole number from 0 up")
	case !w.keyIsText:
		return errors.New("invalid idempotency_key: it is a blob; bind it as text")
	case len(w.meta) > limit.Meta:
		return fmt.Errorf("invalid meta: it is over the limit of %d bytes", limit.Meta)
	}
	err := check.Name("operation", w.operation)
	if err == nil && w.orderingKey != "" {
		err = check.Name("ordering_key", w.orderingKey)
	}
	if err == nil && len(w.meta) > 0 {
		err = check.JSON("meta", w.meta, limit.Meta)
	}
	return err
}

// readTimes returns when the row is due, and stores its times in our spelling.
func (tx *Tx) readTimes(w written) (due time.Time, problem, err error) {
	due, problem = instant.Parse(w.next)
	if problem != nil {
		return due, fmt.Errorf("invalid next_attempt_at: %w", problem), nil
	}
	created, problem := instant.Parse(w.created)
	if problem != nil {
		return due, fmt.Errorf("invalid created_at: %w", problem), nil
	}
	if !instant.Stored(w.next) || !instant.Stored(w.created) {
		err = tx.exec(`UPDATE paddle_outbox SET next_attempt_at = ?, created_at = ?, revision = revision + 1 WHERE id = ?`,
			instant.Format(due), instant.Format(created), w.id)
	}
	if w.next == w.queued {
		due = time.Time{}
	}
	return due, nil, err
}

func (tx *Tx) setLastError(id int64, text string) error {
	return tx.exec(`UPDATE paddle_outbox SET last_error = ?, revision = revision + 1 WHERE id = ?`, orNull(text), id)
}
