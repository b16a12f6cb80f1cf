package outbox_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/literelay/literelay/outbox"
)

// crowd enqueues two rows for each of 300 operations, far more than one plan reads.
func (r *rig) crowd(prefix, orderingKey string) (added []int64) {
	rows := make([]outbox.Message, 600)
	for i := range rows {
		rows[i] = outbox.Message{Operation: fmt.Sprintf("%s.%d", prefix, i*7%300), OrderingKey: orderingKey}
	}
	added, err := r.Outbox.EnqueueMany(r.t.Context(), r.DB, rows)
	r.NoErr(err)
	return added
}

func TestABacklogOfManyOperationsIsDeliveredOnce(t *testing.T) {
	r := newRig(t)
	r.NoErr(r.Outbox.Pause(t.Context(), ""))
	free, keyed := r.crowd("a", ""), r.crowd("b", "one")
	r.Equal(r.Drain(), outbox.Report{})
	_, err := r.Outbox.Resume(t.Context(), "")
	r.NoErr(err)
	r.Drain()

	sent := r.sent()
	r.Equal(slices.Sorted(slices.Values(sent)), slices.Concat(free, keyed))
	r.Equal(slices.DeleteFunc(sent, func(id int64) bool { return id < keyed[0] }), keyed)
}

func TestManyUnroutedOperationsHideNoRoutedOne(t *testing.T) {
	r := newRig(t)
	r.Config.Routes[1].Match = "*.paid"
	r.crowd("b", "")
	r.crowd("x", "")
	r.run()
	for _, name := range []string{"z.paid", "a.paid", "m.paid", "z.paid", "m.paid", "a.paid"} {
		r.wait(r.add(outbox.Message{Operation: name}))
	}
	r.Drain()
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox WHERE status = 'pending' AND last_error IS NOT NULL`), int64(1200))
}

func TestOnceTakesTheOldestRowsOfManyOperations(t *testing.T) {
	r := newRig(t)
	added := r.crowd("a", "")
	_, err := r.relay().Once(t.Context(), 100)
	r.NoErr(err)
	r.Equal(slices.Sorted(slices.Values(r.sent())), added[:100])
}
