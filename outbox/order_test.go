package outbox_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
)

var keyed = outbox.Message{Operation: "seats.set", OrderingKey: "account:1"}

func TestRowsOfOneKeyGoOneAtATimeAcrossRelays(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	var messages []outbox.Message
	for range 1500 {
		messages = append(messages, outbox.Message{Operation: fmt.Sprint("event.", random.IntN(4)), OrderingKey: fmt.Sprint([]string{"key", "clé"}[random.IntN(2)], random.IntN(15))})
	}
	all, err := r.Outbox.EnqueueMany(t.Context(), r.DB, messages)
	r.NoErr(err)
	var busy sync.Map
	r.answers(func(d outbox.Delivery) error {
		if _, twice := busy.LoadOrStore(d.OrderingKey, true); twice {
			t.Error("two rows of one key are in flight")
		}
		defer busy.Delete(d.OrderingKey)
		return nil
	})
	for range 3 {
		r.run()
	}
	for _, id := range all {
		r.wait(id)
	}
	last := map[string]int64{}
	for _, d := range r.got {
		r.True(d.ID > last[d.OrderingKey])
		last[d.OrderingKey] = d.ID
	}
	r.Equal(len(r.got), len(all))
}

func TestARowInBackoffHoldsItsKeyAndNoOther(t *testing.T) {
	r := newRig(t)
	line := r.addMany(3, keyed)
	r.fails(errDown, line[0])
	r.Drain()
	other := r.add(outbox.Message{OrderingKey: "account:2"})
	r.Drain()
	r.Equal(r.sent(), ids(line[0], other))
	d, err := r.Outbox.Inspect(t.Context(), line[2])
	r.NoErr(err)
	r.Equal(d.WaitsFor, line[0])

	r.answers(nil)
	r.after(time.Minute)
	r.Equal(r.sent(), line)
}

func TestARowThatRanOutHoldsItsKeyUntilItIsRetriedOrDiscarded(t *testing.T) {
	r := newRig(t)
	r.Config.MaxAttempts = 1
	line := r.addMany(4, keyed)
	r.fails(errDown, line[0], line[2])
	r.Drain()
	r.Equal(r.sent(), line[:1])
	r.Equal(r.status().BlockedKeys, []outbox.BlockedKey{{Key: "account:1", By: line[0], Waiting: 3}})

	r.fails(errDown, line[2])
	r.retry(outbox.Filter{})
	r.Drain()
	r.Equal(r.sent(), line[:3])
	r.NoErr(r.Outbox.Discard(t.Context(), line[2]))
	r.Drain()
	r.Equal(r.sent(), line[3:])
}

func TestABulkRetryLeavesOutOvertakenAndDiscardedRows(t *testing.T) {
	r := newRig(t)
	line := r.addMany(3, keyed)
	withdrawn := r.add(outbox.Message{})
	r.NoErr(r.Outbox.Discard(t.Context(), withdrawn))
	r.fails(outbox.Refuse(errDown), line[0], line[2])
	r.Drain()
	r.Equal(r.sent(), line) // a refusal releases its key

	r.answers(nil)
	s := r.retry(outbox.Filter{})
	r.Equal([]int64{s.LeftOut[0].ID, s.LeftOut[1].ID}, ids(line[0], withdrawn))
	r.True(strings.Contains(s.LeftOut[0].Reason, "overtaken"))
	r.Drain()
	r.Equal(r.sent(), line[2:])

	r.retry(outbox.Filter{IDs: ids(line[0], withdrawn)})
	r.Equal(r.Drain().Delivered, 2)
	r.True(r.Row(withdrawn).DiscardedAt.IsZero())
}

func TestARetriedRowGoesBeforeTheLaterOnesThatStillWait(t *testing.T) {
	r := newRig(t)
	line := r.addMany(2, keyed)
	r.answers(func(d outbox.Delivery) error { return []error{outbox.Refuse(errDown), errDown}[d.ID-line[0]] })
	r.Drain()
	r.sent()
	r.answers(nil)
	r.retry(outbox.Filter{})
	r.after(time.Minute)
	r.Equal(r.sent(), line)
}

func TestRetryResetsARowAndKeepsItsHistory(t *testing.T) {
	r := newRig(t)
	r.Config.MaxAttempts = 2
	r.fails(errDown)
	id := r.add(outbox.Message{})
	r.Drain()
	r.after(time.Hour)
	r.Clock.Advance(time.Hour)
	r.retry(outbox.Filter{})
	d, err := r.Outbox.Inspect(t.Context(), id)
	r.NoErr(err)
	r.Equal([]any{d.Status, d.Attempts, d.LastError, d.FailedAt, d.NextAttemptAt}, []any{outbox.Pending, 0, "", time.Time{}, r.Clock.Now()})
	r.Equal(len(d.History), 2)
	r.Equal(d.History[1].Attempt, 2)
}

func TestRetryTakesFiltersAndSaysWhyAnIDIsLeftOut(t *testing.T) {
	r := newRig(t)
	done := r.add(outbox.Message{})
	r.Drain()
	r.fails(outbox.Refuse(errDown))
	mails, orders := r.addMany(3, outbox.Message{Operation: "mail.send"}), r.addMany(3, outbox.Message{Operation: "order.paid"})
	r.Drain()

	s := r.retry(outbox.Filter{IDs: ids(done, 99, mails[0], orders[0]), Operation: "mail.*"})
	r.Equal(len(s.Rows), 1)
	r.Equal(s.LeftOut, []outbox.LeftOut{
		{ID: done, Reason: "it does not match the other filters"}, {ID: orders[0], Reason: "it does not match the other filters"},
		{ID: 99, Reason: "there is no such row"}})
	r.Equal(r.retry(outbox.Filter{IDs: ids(done)}).LeftOut[0].Reason, "it is delivered, not failed")
	s = r.retry(outbox.Filter{Operation: "order.paid", Error: "DOWN", Limit: 2})
	r.Equal([]int64{s.Rows[0].ID, s.Rows[1].ID}, orders[:2])
}

func TestRetryResetsOnlyTheRowsThatWereShown(t *testing.T) {
	r := newRig(t)
	r.fails(outbox.Refuse(errDown))
	all := r.addMany(3, outbox.Message{Operation: "order.paid"})
	r.Drain()
	shown, err := r.Outbox.Retryable(t.Context(), outbox.Filter{})
	r.NoErr(err)

	// While the person reads: a new failure, a discard, and a retry that fails anew.
	r.add(outbox.Message{})
	r.NoErr(r.Outbox.Discard(t.Context(), all[0]))
	r.retry(outbox.Filter{IDs: all[1:2]})
	r.Drain()
	reset, err := r.Outbox.Retry(t.Context(), shown.Rows)
	r.NoErr(err)
	r.Equal(reset, all[2:])
}

func TestARowInFlightOrDeliveredCannotBeDiscarded(t *testing.T) {
	r := newRig(t)
	r.answers(func(d outbox.Delivery) error {
		if err := r.Outbox.Discard(t.Context(), d.ID); !errors.As(err, new(*outbox.StateError)) {
			t.Errorf("discard in flight: %v", err)
		}
		return nil
	})
	id := r.add(outbox.Message{})
	r.Equal(r.Drain().Delivered, 1)
	r.True(errors.As(r.Outbox.Discard(t.Context(), id), new(*outbox.StateError)))
	r.True(errors.Is(r.Outbox.Discard(t.Context(), 99), outbox.ErrNotFound))
}

func TestACorrectedPayloadIsSent(t *testing.T) {
	r := newRig(t)
	id := r.exec(`INSERT INTO paddle_outbox (operation, payload) VALUES ('order.paid', '{"cents":')`)
	r.Drain()
	r.True(r.Outbox.Correct(t.Context(), id, `{"still":`) != nil)
	r.NoErr(r.Outbox.Correct(t.Context(), id, `{"cents":5}`))
	r.Drain()
	r.Equal(string(r.got[0].Payload), `{"cents":5}`)
}

func TestListFiltersAndPages(t *testing.T) {
	r := newRig(t)
	old := r.addMany(3, outbox.Message{Operation: `App\Events\Paid[1]`})
	r.fails(outbox.Refuse(errDown), old[1])
	r.Drain()
	r.Clock.Advance(time.Hour)
	fresh := r.add(outbox.Message{Key: "fresh"}) // no relay has seen it
	for _, c := range []struct {
		filter outbox.Filter
		want   []int64
	}{
		{outbox.Filter{}, ids(fresh, old[2], old[1], old[0])},
		{outbox.Filter{Limit: 2, BeforeID: fresh}, ids(old[2], old[1])},
		{outbox.Filter{Status: outbox.Pending}, ids(fresh)},
		{outbox.Filter{Status: outbox.Failed, Cause: "it is down"}, ids(old[1])},
		{outbox.Filter{Status: outbox.Delivered, Operation: `App\*[1]`}, ids(old[2], old[0])},
		{outbox.Filter{Key: "fresh"}, ids(fresh)},
		{outbox.Filter{Error: "%"}, nil},
		{outbox.Filter{CreatedAfter: r.Clock.Now()}, ids(fresh)},
		{outbox.Filter{CreatedBefore: r.Clock.Now(), Limit: 1}, ids(old[2])},
	} {
		rows, err := r.Outbox.List(t.Context(), c.filter)
		r.NoErr(err)
		r.True(slices.EqualFunc(rows, c.want, func(row outbox.Row, id int64) bool { return row.ID == id }))
	}
	r.True(slices.Contains(r.status().Attention, "1 row failed."))
	r.Clock.Advance(20 * time.Minute)
	r.Equal(r.status().OldestDue.ID, fresh)
	r.True(slices.Contains(r.status().Attention, "No relay is running."))
}
