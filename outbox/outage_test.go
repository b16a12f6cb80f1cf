package outbox_test

import (
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
)

func TestTwoDaysOfflineCostOnlyProbes(t *testing.T) {
	for name, down := range map[string]error{"unreachable": outbox.Unreachable(errDown), "5xx": outbox.Unavailable(errDown)} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Config.WaitOutOutages, r.Config.Workers = true, 1
			r.fails(down)
			r.addMany(200, outbox.Message{Operation: "order.paid"})
			r.Drain()
			r.sent()
			for range 48 * 4 {
				r.add(outbox.Message{})
				r.after(15 * time.Minute)
				r.Equal(len(r.sent()), 1)
			}
			r.True(r.count(`SELECT sum(attempts) FROM paddle_outbox`) <= 1) // a first 5xx is not yet an outage
			r.Equal(r.status().Holds[0].Kind, "outage")

			r.answers(nil)
			r.Equal(r.after(time.Minute), outbox.Report{Delivered: 200 + 48*4})
		})
	}
}

func TestRowsThatAloneGetA5xxStillDeadLetter(t *testing.T) {
	r := newRig(t)
	r.Config.WaitOutOutages, r.Config.Workers = true, 1
	bad := r.addMany(3, outbox.Message{Operation: "order.paid"})
	r.fails(outbox.Unavailable(errDown), bad...)
	for range 30 {
		r.add(outbox.Message{})
		r.after(time.Hour)
	}
	r.Equal(r.status().Counts, outbox.Counts{Delivered: 30, Failed: 3})
}

func TestAnOutageSpendsAttemptsByDefault(t *testing.T) {
	r := newRig(t)
	r.fails(outbox.Unreachable(errDown))
	r.addMany(3, outbox.Message{Operation: "order.paid"})
	r.Equal(r.Drain(), outbox.Report{Retrying: 3})
}
