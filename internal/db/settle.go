package db

import (
	"errors"
	"slices"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/instant"
)

// Outcome is what a relay decided about a leased row.
type Outcome struct {
	// Job has the Attempts and the Memo to store.
	*Job
	// Status is empty for a row that goes back untouched.
	Status string
	// Spent says that this was an attempt, so an Error joins the row's history.
	Spent  bool
	Error  string
	Result []byte
	Next   time.Time // a pending row sleeps until then
	// Hook leaves a delivered or failed row pending until Conclude.
	Hook     bool
	Receipts []Receipt
}

// Settle stores outcomes, and returns the ids of those that did not count
// because their lease was lost.
func (tx *Tx) Settle(outcomes []Outcome) (lost []int64, err error) {
	bare := map[int64][]Outcome{}
	for _, o := range outcomes {
		if o.Status == StatusDelivered && o.Spent && o.Result == nil && !o.Hook && tx.Paddle(o.Operation) == nil {
			bare[o.Lease] = append(bare[o.Lease], o)
			continue
		}
		old, err := tx.entry(o.ID)
		switch {
		case err != nil:
		case old.state != Leased || old.lease != o.Lease:
			lost = append(lost, o.ID)
		default:
			err = tx.settle(old, o)
		}
		if err != nil {
			return nil, err
		}
	}
	for lease, outcomes := range bare {
		gone, err := tx.deliverAll(lease, outcomes)
		if err != nil {
			return nil, err
		}
		lost = append(lost, gone...)
	}
	return lost, nil
}

// deliverAll settles, in a few statements, successes that leave nothing to store.
func (tx *Tx) deliverAll(lease int64, outcomes []Outcome) (lost []int64, err error) {
	ids := make([]int64, len(outcomes))
	for i, o := range outcomes {
		ids[i] = o.ID
	}
	slices.Sort(ids)
	if lost, err = tx.notHeld(ids, lease); err != nil {
		return nil, err
	}
	isLost := func(id int64) bool { _, found := slices.BinarySearch(lost, id); return found }
	ids = slices.DeleteFunc(ids, isLost)
	perOperation, passed := map[string]int64{}, map[string]int64{}
	var keys []string
	for _, o := range outcomes {
		if isLost(o.ID) {
			continue
		}
		if perOperation[o.Operation]++; o.line != "" {
			keys, passed[o.line] = append(keys, o.line), o.ID
			tx.touch(o.line)
		}
	}
	for operation, n := range perOperation {
		tx.counts[tally{operation: operation, status: StatusPending}] -= n
		tx.counts[delivered(operation)] += n
	}
	if err := tx.markDelivered(ids, 1); err != nil {
		return nil, err
	}
	if err := tx.onIDs(`DELETE FROM paddle_outbox_queue`, ids); err != nil || keys == nil {
		return lost, err
	}
	keys, err = tx.withReleased(keys)
	for _, key := range keys {
		err = errors.Join(err, tx.overtake(key, passed[key]))
	}
	return lost, err
}

// notHeld returns, in order, those of ids that a lease no longer has.
func (tx *Tx) notHeld(ids []int64, lease int64) (lost []int64, err error) {
	for run := range runs(ids) {
		held, err := tx.ids(`SELECT json_group_array(id) FROM paddle_outbox_queue WHERE id BETWEEN ? AND ? AND lease = ?`, run[0], run[len(run)-1], lease)
		if err != nil {
			return nil, err
		}
		slices.Sort(held)
		for _, id := range run {
			if _, found := slices.BinarySearch(held, id); !found {
				lost = append(lost, id)
			}
		}
	}
	return lost, nil
}

func (tx *Tx) markDelivered(ids []int64, spent int) error {
	tx.minute.Delivered += int64(len(ids))
	err := tx.onIDs(`UPDATE paddle_outbox SET status = 'delivered', attempts = attempts + ?, delivered_at = ?,
		last_error = NULL, failed_at = NULL, discarded_at = NULL, revision = revision + 1`, ids, spent, instant.Format(tx.Now))
	if err != nil {
		return err
	}
	return tx.markProcessed(ids)
}

func (tx *Tx) settle(old entry, o Outcome) error {
	e := old
	if o.Status == "" {
		e.memo.Sending = false
		e.state = e.memo.runnable()
		if o.Stale { // INSERT OR REPLACE deletes a row without firing a trigger
			return errors.Join(tx.recheck(e), tx.replace(old, e))
		}
		return tx.replace(old, e)
	}
	e.memo = o.Memo
	var next any
	if !o.Next.IsZero() {
		e.due, next = o.Next, instant.Format(o.Next)
	}
	e.memo.Sending, e.memo.Timer = false, next != nil
	// The status is rewritten because an invalid row may have come with another.
	err := tx.exec(`UPDATE paddle_outbox SET attempts = ?, last_error = ?, result = ?, next_attempt_at = coalesce(?, next_attempt_at),
		status = iif(status IN ('delivered', 'failed'), status, 'pending'), revision = revision + 1 WHERE id = ?`,
		o.Attempts, orNull(o.Error), orNull(string(o.Result)), next, o.ID)
	if err == nil && o.Error != "" && (o.Spent || o.Status == StatusFailed) {
		err = tx.recordAttempt(o.ID, o.Attempts, o.Error)
	}
	if err == nil {
		err = tx.recordReceipts(o.Receipts)
	}
	if err != nil {
		return err
	}
	if o.Status == StatusPending {
		e.state = e.memo.runnable()
		return tx.replace(old, e)
	}
	e.memo.Done, e.memo.Error = o.Status == StatusDelivered, o.Error
	if o.Hook {
		e.state = Hook
		return tx.replace(old, e)
	}
	return tx.conclude(old, e)
}

func (tx *Tx) recordAttempt(id int64, attempt int, text string) error {
	return tx.exec(`INSERT INTO paddle_outbox_attempts (row_id, at, attempt, error) VALUES (?, ?, ?, ?)`, id, tx.Now.UnixMilli(), attempt, text)
}

// conclude gives a row the final status that its memo holds.
func (tx *Tx) conclude(old, e entry) (err error) {
	if e.memo.Done {
		tx.counts[delivered(e.operation)]++
		err = errors.Join(tx.markDelivered([]int64{e.id}, 0), tx.remove(old), tx.overtake(e.key, e.id))
	} else {
		tx.minute.Failed++
		err = tx.exec(`UPDATE paddle_outbox SET status = 'failed', failed_at = ?, last_error = ?, delivered_at = NULL, discarded_at = NULL,
			revision = revision + 1 WHERE id = ?`, instant.Format(tx.Now), e.memo.Error, e.id)
		e.state, e.due = Failed, time.Time{}
		e.memo.Cause, e.memo.Error, e.memo.Resend = clean.Cause(e.memo.Error), "", false
		if e.memo.Failure == Refused {
			e.release()
		}
		err = errors.Join(err, tx.replace(old, e))
	}
	if err != nil || tx.Paddle(e.operation) == nil {
		return err
	}
	return tx.tellDependants(e.id)
}

// ErrLeaseLost says that another relay has taken the row over.
var ErrLeaseLost = errors.New("another relay has taken the row over")

// MarkSending records, before a call that is not safe to repeat, that it may go
// out. From then on the row is not taken from a relay that is alive.
func (tx *Tx) MarkSending(id, lease int64, memo Memo) error {
	old, err := tx.entry(id)
	if err != nil {
		return err
	}
	if old.state != Leased || old.lease != lease {
		return ErrLeaseLost
	}
	e := old
	e.memo = memo
	e.memo.Sending = true
	return tx.replace(old, e)
}
