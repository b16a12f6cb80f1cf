package outbox_test

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
)

// modelRow is a row as docs/delivery.md describes it.
type modelRow struct {
	id                      int64
	key, status             string
	script                  []string // what the destination answers; after that, success
	asked                   int
	attempts                int
	due                     time.Time
	holds, discarded, stale bool
}

type model struct {
	rows   []*modelRow
	paused bool
}

const modelAttempts = 3

// drain returns the ids that go out under each key, in order.
func (m *model) drain(now time.Time) map[string][]int64 {
	sent, blocked := map[string][]int64{}, map[string]bool{}
	for _, row := range m.rows {
		blocked[row.key] = blocked[row.key] || row.holds
	}
	for _, row := range m.rows {
		if row.status == outbox.Pending && !m.paused && !row.due.After(now) && (row.key == "" || !blocked[row.key]) {
			sent[row.key] = append(sent[row.key], row.id)
			m.attempt(row, now)
		}
		blocked[row.key] = blocked[row.key] || row.status == outbox.Pending || row.holds
	}
	return sent
}

func (m *model) attempt(row *modelRow, now time.Time) {
	answer := append(row.script[min(row.asked, len(row.script)):], "ok")[0]
	if row.asked++; answer == "wait" {
		row.due = now.Add(90 * time.Second)
		return
	}
	switch row.attempts++; {
	case answer == "ok":
		row.status = outbox.Delivered
		for _, earlier := range m.rows {
			if earlier.id < row.id && earlier.key == row.key && row.key != "" && earlier.status == outbox.Failed {
				earlier.stale = true
			}
		}
	case answer == "refuse":
		row.status = outbox.Failed
	case row.attempts == modelAttempts:
		row.status, row.holds = outbox.Failed, true
	default:
		row.due = now.Add(time.Minute << (row.attempts - 1))
	}
}

func (row *modelRow) retry(now time.Time) {
	row.status, row.attempts, row.due, row.holds, row.discarded = outbox.Pending, 0, now, false, false
}

func TestTheRelayFollowsTheModel(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "20270104", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		pool, err := sqlite.Open(":memory:")
		if err != nil {
			rt.Fatal(err)
		}
		t.Cleanup(func() { pool.Close() })
		r := rigOn(t, outboxtest.On(t, pool))
		r.Config.MaxAttempts, r.Config.Logger = modelAttempts, slog.New(slog.DiscardHandler)
		rt.Repeat(modelActions(r, &model{}))
	})
}

func modelActions(r *rig, m *model) map[string]func(*rapid.T) {
	ctx := r.t.Context()
	scripts := map[int64][]string{}
	r.answers(func(d outbox.Delivery) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		script := append(slices.Clone(scripts[d.ID]), "ok")
		scripts[d.ID] = script[1:]
		return map[string]error{"fail": errDown, "refuse": outbox.Refuse(errDown), "wait": outbox.RetryAfter(90*time.Second, errDown)}[script[0]]
	})
	some := func(t *rapid.T) *modelRow {
		if len(m.rows) == 0 {
			t.Skip()
		}
		return m.rows[rapid.IntRange(0, len(m.rows)-1).Draw(t, "row")]
	}
	later := func(t *rapid.T) time.Duration {
		return rapid.SampledFrom([]time.Duration{0, 0, 0, time.Minute, 2 * time.Minute, time.Hour}).Draw(t, "later")
	}
	enqueue := func(t *rapid.T) {
		row := &modelRow{status: outbox.Pending, due: r.Clock.Now().Add(later(t)), key: rapid.SampledFrom([]string{"", "a", "a", "b"}).Draw(t, "key"),
			script: slices.Clip(rapid.SliceOfN(rapid.SampledFrom([]string{"fail", "fail", "fail", "refuse", "wait"}), 0, 5).Draw(t, "script"))}
		row.id = r.add(outbox.Message{Operation: fmt.Sprint("event.", len(m.rows)%2), OrderingKey: row.key, At: row.due})
		scripts[row.id], m.rows = row.script, append(m.rows, row)
	}
	drain := func(t *rapid.T) {
		r.after(later(t))
		got := map[string][]int64{}
		for _, d := range r.got {
			got[d.OrderingKey] = append(got[d.OrderingKey], d.ID)
		}
		r.sent()
		slices.Sort(got[""])
		want := m.drain(r.Clock.Now())
		for _, key := range []string{"", "a", "b"} {
			if !slices.Equal(got[key], want[key]) {
				t.Fatalf("sent %v, want %v", got, want)
			}
		}
	}
	return map[string]func(*rapid.T){
		"enqueue": enqueue, "enqueue too": enqueue, "drain": drain, "drain too": drain, "drain again": drain,
		"retry all": func(*rapid.T) {
			r.retry(outbox.Filter{})
			for _, row := range m.rows {
				if row.status == outbox.Failed && !row.discarded && !row.stale {
					row.retry(r.Clock.Now())
				}
			}
		},
		"retry one": func(t *rapid.T) {
			row := some(t)
			if r.retry(outbox.Filter{IDs: ids(row.id)}); row.status == outbox.Failed {
				row.retry(r.Clock.Now())
			}
		},
		"discard": func(t *rapid.T) {
			row := some(t)
			if err := r.Outbox.Discard(ctx, row.id); errors.As(err, new(*outbox.StateError)) != (row.status == outbox.Delivered) {
				t.Fatalf("discard of a %s row: %v", row.status, err)
			}
			if row.status != outbox.Delivered {
				row.status, row.discarded, row.holds = outbox.Failed, true, false
			}
		},
		"reschedule": func(t *rapid.T) {
			row := some(t)
			row.due = r.Clock.Now().Add(later(t))
			r.exec(`UPDATE paddle_outbox SET next_attempt_at = ? WHERE id = ?`, row.due.UnixMilli(), row.id)
		},
		"pause or resume": func(t *rapid.T) {
			_, err := r.Outbox.Resume(ctx, "")
			if m.paused = rapid.IntRange(0, 3).Draw(t, "pause") == 3; m.paused && err == nil {
				err = r.Outbox.Pause(ctx, "")
			}
			r.NoErr(err)
		},
		"": func(t *rapid.T) {
			rows, err := r.Outbox.List(ctx, outbox.Filter{})
			r.NoErr(err)
			for i, want := range m.rows {
				got := rows[len(rows)-1-i]
				if got.Status != want.status || got.Attempts != want.attempts || got.DiscardedAt.IsZero() == want.discarded ||
					got.Status == outbox.Pending && !got.NextAttemptAt.Equal(want.due) {
					t.Fatalf("row %+v, want %+v", got, want)
				}
			}
		},
	}
}
