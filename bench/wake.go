package main

import (
	"context"
	"math/rand/v2"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	wakeRows = 1000
	settle   = 200 * time.Millisecond // for a system to fall idle
)

// produce commits rows one at a time by plain SQL, at uneven gaps that no poll can
// fall in step with, and replies with the moment that each COMMIT returned.
func produce(_ context.Context, j job) {
	db := connect(j.path())
	gaps := rand.New(rand.NewPCG(1, 2))
	committed := make([]int64, j.Rows)
	for n, p := range j.payloads() {
		time.Sleep(5*milli + time.Duration(gaps.Int64N(int64(10*milli))))
		must(db.Exec(kinds[j.System].insert, string(p)))
		committed[n] = time.Now().UnixNano()
	}
	reply(committed)
}

// wake leaves the system running until the process ends.
func wake(j job) []figure {
	q, arrivals := openQueue(j), newLedger(j.Rows, 0)
	handled := make([]atomic.Int64, j.Rows)
	q.start(handler(func(payload []byte) {
		if n := number(payload); n >= 0 && n < j.Rows {
			handled[n].Store(time.Now().UnixNano())
		}
		arrivals.record(payload)
	}))
	time.Sleep(settle)
	var committed []int64
	j.timedCall(func() { check(spawn(j, "producer").last(&committed)) })
	q.await(arrivals)
	waits := make([]float64, j.Rows)
	for n := range waits {
		// A handler can run before the producer is back from its COMMIT.
		waits[n] = max(ms(time.Duration(handled[n].Load()-committed[n])), 0)
	}
	return []figure{{wakeP99, quantile(waits, 0.99)}, {wakeP50, quantile(waits, 0.5)}}
}

func measureWake(j job) []figure {
	figures := wake(j)
	// Ours must span several of its two-second polls. A peer polls each millisecond.
	window := 6000
	if j.System != us {
		window = 1000
	}
	debug.FreeOSMemory()
	time.Sleep(settle)
	before, start := cpuTime(), time.Now()
	time.Sleep(time.Duration(scaled(window, j.Scale)) * milli)
	return append(figures, figure{idleCPU, 100 * float64(cpuTime()-before) / float64(time.Since(start))})
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
