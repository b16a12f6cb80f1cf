//go:build unix

package main

import (
	"os"
	"testing"

	"github.com/matryer/is"
)

func TestMain(m *testing.M) {
	beWriterIfAsked()
	os.Exit(m.Run())
}

func TestAShortTortureBreaksNoPromise(t *testing.T) {
	is.New(t).NoErr(prove(schedule{rows: 2000, kills: 30, freezes: 2, seed: 1}, t.Output()))
}

// soundLedgers are those of a small run that kept every promise.
func soundLedgers() *ledgers {
	return &ledgers{
		orders: []order{
			{Key: "a", Operation: "order.changed", Lane: "k"},
			{Key: "b", Operation: "order.changed", Lane: "k"},
			{Key: "r", Operation: "adjustment.refund", Lane: "txn", Mark: "r"},
			{Key: "p", Operation: "subscription.pause", Lane: "sub"},
			{Key: "q", Operation: "subscription.resume", Lane: "sub"},
		},
		acked: []string{"a", "b", "r"}, rolledBack: []string{"x"},
		arrivals: []arrival{{Key: "a", Signed: true, Accepted: true}, {Key: "b", Signed: true, Accepted: true}},
		effects: []effect{
			{"adjustment.refund", "adj", []byte(`{"transaction_id":"txn","reason":"r [outbox:0]"}`)},
			{"subscription.pause", "sub", nil}, {"subscription.resume", "sub", nil},
		},
		endings:   []ending{{"a", "delivered", ""}, {"b", "delivered", ""}, {"r", "delivered", ""}, {"p", "delivered", ""}, {"q", "delivered", ""}},
		hookRuns:  []ending{{"r", "delivered", "adj"}},
		lapses:    map[int]int{7: 1},
		integrity: "ok",
	}
}

func TestTheCheckerNamesThePromiseThatLedgersBreak(t *testing.T) {
	arrive := func(more ...arrival) func(*ledgers) {
		return func(l *ledgers) { l.arrivals = append(l.arrivals, more...) }
	}
	thawed := arrival{Key: "a", Signed: true, PID: 7}
	for name, c := range map[string]struct {
		change func(*ledgers)
		breaks promise
	}{
		"a repeat":                      {arrive(arrival{Key: "b", Signed: true}), ""},
		"a repeat for no reason":        {arrive(arrival{Key: "b", Signed: true, Told: 3}), repeatsHaveCause},
		"a thawed relay's late repeat":  {arrive(thawed), ""},
		"a killed relay's late repeat":  {arrive(arrival{Key: "a", Signed: true, Orphan: true}), ""},
		"two late repeats for one thaw": {arrive(thawed, thawed), inOrder},
		"a sound relay's late repeat":   {arrive(arrival{Key: "a", Signed: true}), inOrder},
		"a rolled-back event":           {arrive(arrival{Key: "x", Signed: true}), nothingInvented},
		"a bad signature":               {arrive(arrival{Key: "b"}), intact},
		"swapped events":                {func(l *ledgers) { l.arrivals[0].Key, l.arrivals[1].Key = "b", "a" }, inOrder},
		"a resume before its pause":     {func(l *ledgers) { l.effects[1], l.effects[2] = l.effects[2], l.effects[1] }, inOrder},
		"a commit that vanished":        {func(l *ledgers) { l.acked = append(l.acked, "y") }, nothingLost},
		"a row pruned undelivered":      {func(l *ledgers) { l.endings = l.endings[1:] }, nothingLost},
		"an event never accepted":       {func(l *ledgers) { l.arrivals[1].Accepted = false }, trulyDelivered},
		"a refund never made":           {func(l *ledgers) { l.effects = l.effects[1:] }, trulyDelivered},
		"a second refund":               {func(l *ledgers) { l.effects = append(l.effects, l.effects[0]) }, notDoubled},
		"a hook that ran twice":         {func(l *ledgers) { l.hookRuns = append(l.hookRuns, l.hookRuns[0]) }, hookedOnce},
		"another entity's id":           {func(l *ledgers) { l.hookRuns[0].ResultID = "other" }, intact},
		"a damaged file":                {func(l *ledgers) { l.integrity = "page 2 is never used" }, fileSound},
	} {
		l := soundLedgers()
		c.change(l)
		broken := check(l).broken
		for _, p := range promises {
			if (len(broken[p]) > 0) != (p == c.breaks) {
				t.Errorf("%s: %q is broken by %q", name, p, broken[p])
			}
		}
	}
}
