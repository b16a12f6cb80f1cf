package paddle_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/literelay/literelay/fixtures"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddletest"
)

// TestFaultMatrix meets every operation's first write with each fault, and then
// counts effects in the fake's ledger. The rows for a killed relay are in
// test/process.
func TestFaultMatrix(t *testing.T) {
	for name, fault := range map[string]*paddletest.Fault{
		"no fault":           nil,
		"not applied, 503":   {Status: 503},
		"not applied, reset": {HangUp: true},
		"not applied, CDN":   {HTML: true},
		"applied, reset":     {Applied: true, HangUp: true},
		"applied, 500":       {Applied: true, Status: 500},
		"truncated 2xx":      {Truncate: true},
		"applied late":       {Late: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Equal(fixtures.Operations(), operation.Names())
			for _, name := range operation.Names() {
				r.meet(name, fault)
			}
		})
	}
}

func (r *rig) meet(name string, fault *paddletest.Fault) {
	id, before, pending := r.sample(name), len(r.effects()), fault
	r.Paddle.Misbehave(func(req *http.Request) (f *paddletest.Fault) {
		if req.Method != "GET" {
			f, pending = pending, nil
		}
		return f
	})
	if fault != nil && fault.Late {
		r.landLate(id)
	}
	for range 4 {
		r.Drain()
		if r.Row(id).Status == outbox.Delivered && len(r.effects()) == before {
			r.t.Errorf("%s: delivered with no effect", name)
		}
		r.Clock.Advance(10 * time.Minute)
	}

	row, effects := r.Row(id), r.Paddle.Effects()[before:]
	if row.Status != outbox.Delivered || len(effects) == 0 {
		r.t.Errorf("%s: %s with %d effects: %s", name, row.Status, len(effects), row.LastError)
		return
	}
	// An update that is safe to repeat is sent again, and sets the same values.
	if repeats := safeToRepeat(name, row.Payload); len(effects) > 1 && !repeats || effects[0].Operation != fixtures.Effect(name) {
		r.t.Errorf("%s: effects %v", name, r.effects()[before:])
	}
	if name != "payment_method.delete" && row.ResultID() != effects[0].ID {
		r.t.Errorf("%s: result %s, but the effect was on %s", name, row.ResultID(), effects[0].ID)
	}
}

// landLate lets a write time out, and take effect a while after that.
func (r *rig) landLate(id int64) {
	for r.Config.Timeout = 50 * time.Millisecond; ; r.Config.Timeout *= 2 {
		writes := r.writes()
		if r.Drain(); r.writes() > writes {
			break
		}
		r.Clock.Advance(time.Hour) // on a busy machine, the look-up timed out instead
	}
	r.Config.Timeout = 0
	// An impatient writer makes the row due at once. Paddle's time to settle must hold.
	_, err := r.DB.Exec(`UPDATE paddle_outbox SET next_attempt_at = 0 WHERE id = ?`, id)
	r.NoErr(err)
	r.after(30 * time.Second)
	for r.Paddle.ApplyLate() == 0 { // until the fake has read it
		time.Sleep(time.Millisecond)
	}
}

func safeToRepeat(name string, payload []byte) bool {
	body, _ := operation.Decode(payload)
	unsafe := slices.ContainsFunc([]string{"status", "next_billed_at"}, func(field string) bool { return body[field] != nil })
	return operation.Find(name).Method == "PATCH" && name == operation.Entity(name)+".update" && !unsafe &&
		(name != "subscription.update" || body["items"] == nil)
}
