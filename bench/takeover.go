package main

import (
	"context"
	"math/rand/v2"
	"time"
)

// holdRows takes every row, says so, and finishes none.
func holdRows(ctx context.Context, j job) {
	arrivals := newLedger(j.Rows, 0)
	openQueue(j).start(handler(func(payload []byte) {
		arrivals.record(payload)
		<-ctx.Done()
	}))
	select {
	case <-arrivals.complete:
		reply("holding")
	case <-time.After(stall):
		check(arrivals.verify())
	}
	<-ctx.Done()
}

// measureTakeOver is timed from kill -9 of one relay until another, which was
// already running, has delivered its rows and marked them done.
func measureTakeOver(j job) []figure {
	q, arrivals := openQueue(j), newLedger(j.Rows, 0)
	q.fill()
	holder := spawn(j, "holder")
	check(holder.read(new(string)))
	q.start(handler(arrivals.record))
	time.Sleep(settle + rand.N(time.Second)) // at any point between its looks
	expect("rows taken from a live relay", arrivals.count(), 0)
	s := j.timed(func() time.Time {
		holder.kill()
		return q.await(arrivals)
	})
	return []figure{{takeOverMS, ms(s.took)}}
}
