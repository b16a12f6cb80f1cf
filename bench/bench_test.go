package main

import (
	"context"
	"database/sql"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"
)

var systems = slices.Concat([]string{us}, peers)

func TestMain(m *testing.M) {
	for _, name := range systems {
		k := kinds[name]
		open := k.open
		k.open = func(db *sql.DB, j job) system { return lossy{open(db, j)} }
		kinds["lossy "+name] = k
	}
	serveJob()
	os.Exit(m.Run())
}

// lossy marks row 7 done without delivering it.
type lossy struct{ system }

func (l lossy) run(ctx context.Context, to target) error {
	return l.system.run(ctx, target{deliver: func(ctx context.Context, payload []byte) error {
		if number(payload) == 7 {
			return nil
		}
		return to.deliver(ctx, payload)
	}})
}

func tiny(t *testing.T, only string) *runner {
	return &runner{only: regexp.MustCompile(only), runs: 1, scale: 0.005, dir: t.TempDir(), out: io.Discard}
}

func TestEverySystemDrainsAndEnqueues(t *testing.T) {
	is := is.New(t)
	r := tiny(t, "^(http|enqueue)$")
	is.Equal(len(r.chosen()), 2)
	for _, s := range r.chosen() {
		o := r.run(s)
		is.Equal(r.failures, nil)
		for _, name := range systems {
			is.True(median(rate, name)(o) > 0)
			is.True(median("commits/row", name)(o) > 0)
			if s.name == "enqueue" {
				is.Equal(median("commits/row", name)(o), 1.0)
			}
		}
	}
}

func TestALostRowFailsTheMeasurement(t *testing.T) {
	for _, name := range systems {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			is := is.New(t)
			r := tiny(t, "")
			j := r.job(scenarioNamed("http"), entrant{system: name})
			j.System, j.Rows = "lossy "+name, 20
			is.Equal(r.measure(name, j), nil)
			is.True(strings.Contains(r.failures[0], "row 7 never arrived (19 of 20 did)"))
		})
	}
}

func TestTheLedgerCatchesRepeatsStrangersAndDisorder(t *testing.T) {
	for want, order := range map[string][]int{
		"twice":    {0, 1, 1, 2},
		"not due":  {0, 1, 2, 3},
		"ahead of": {1, 2, 0},
	} {
		arrivals := newLedger(3, 2)
		for _, n := range order {
			arrivals.record(payload(n, payloadBytes))
		}
		if err := arrivals.verify(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", order, err, want)
		}
	}
}

func TestAGoalIsJudgedOnMediansAndOnlyWithEveryPeer(t *testing.T) {
	is := is.New(t)
	o := &outcome{}
	for label, rates := range map[string][]float64{us: {10, 600, 9000}, "river": {100}, "goqite": {50}} {
		o.Results = append(o.Results, &result{Label: label, Figures: map[string][]float64{rate: rates}})
	}
	is.Equal(atLeast(5, "times", over(rate, us, "river", "goqite")).judge(o), "met: 6, for at least 5 times")
	is.Equal(atLeast(10, "times", over(rate, us, "river", "goqite")).judge(o), "MISSED: 6, for at least 10 times")
	is.Equal(atLeast(5, "times", over(rate, us, peers...)).judge(o), "not judged: at least 5 times")
}
