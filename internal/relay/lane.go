package relay

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/retry"
)

const (
	// A lane leases about as many rows ahead as it finishes in this time, so a
	// fast one never waits for a commit and a slow one hoards nothing.
	aheadWindow = 25 * time.Millisecond
	mostAhead   = 2048
)

// lane is a route's workers and their queue.
type lane struct {
	*Route
	run   *run
	queue chan *Attempt
	bytes *semaphore.Weighted
	// epoch moves to stop the rows that were leased earlier from starting.
	epoch atomic.Int64
	// unanswered is the last row to find the server unavailable, or 0 after any answer.
	unanswered atomic.Int64

	// The rest is the loop's.
	started        int // workers
	held, settling int
	leaseEpoch     int64
	leasedAt       time.Time
	probing        bool
	recent         float64 // rows finished, fading over aheadWindow
	fadedAt        time.Time
}

func (r *run) startLanes() {
	newLane := func(route *Route) *lane {
		return &lane{Route: route, run: r, bytes: semaphore.NewWeighted(limit.InFlight),
			queue: make(chan *Attempt, max(route.Workers+mostAhead, r.onceLimit))}
	}
	// Its rows carry their problem, so they fail before Deliver.
	r.invalid = newLane(&Route{Name: "invalid", Policy: r.cfg.Policy, Workers: 1, Deliver: func(context.Context, *Attempt) ([]byte, error) {
		return nil, retry.As(retry.Unsent, errors.New("the row is valid after all"))
	}})
	r.lanes = map[*Route]*lane{r.invalid.Route: r.invalid}
	for _, route := range r.cfg.Routes {
		r.lanes[route] = newLane(route)
	}
}

func (r *run) stopLanes() {
	r.eachLane(func(l *lane) {
		l.recall()
		close(l.queue)
	})
	r.workers.Wait()
}

func (r *run) eachLane(do func(*lane)) {
	for _, l := range r.lanes {
		do(l)
	}
}

func (l *lane) push(a *Attempt) {
	l.queue <- a
	if l.started < min(l.Workers, l.held) {
		l.started++
		l.run.workers.Go(l.work)
	}
}

func (l *lane) work() {
	var a *Attempt
	defer func() {
		if a != nil { // Deliver called runtime.Goexit, as t.Fatal does
			a.judge(nil, errors.New("panic: the handler ended its goroutine"))
			l.run.mail.finish(a)
			l.run.workers.Go(l.work)
		}
	}()
	for a = range l.queue {
		a.judge(a.deliver())
		l.run.mail.finish(a)
		if a.hold != nil && a.hold.Operation == "" && !a.probe {
			l.epoch.Add(1)
		}
		a = nil
	}
}

// recall gives back the rows that no worker has started.
func (l *lane) recall() {
	l.epoch.Add(1)
	for {
		select {
		case a := <-l.queue:
			l.run.mail.finish(a)
		default:
			return
		}
	}
}

// ahead returns how many rows to lease beyond one for each worker.
func (l *lane) ahead() int {
	now := time.Now()
	l.recent *= math.Exp(-float64(now.Sub(l.fadedAt)) / float64(aheadWindow))
	l.fadedAt = now
	if l.Rate > 0 {
		return 0
	}
	return min(int(l.recent)+l.settling, mostAhead)
}
