package main

import "time"

func measureEnqueue(j job) []figure {
	q, payloads := openQueue(j), j.payloads()
	s := j.timedCall(func() { q.enqueue(payloads) })
	q.expectStored()
	return s.figures()
}

func measureDrain(j job) []figure {
	if j.System == limit {
		return bareDrain(j).figures()
	}
	q := openQueue(j)
	q.fill()
	return q.drain().figures()
}

// drain is timed from the system's start until its last row is marked done.
func (q *queue) drain() span {
	arrivals := newLedger(q.job.Rows, q.job.Keys)
	to := q.job.target(arrivals)
	var stop func()
	s := q.job.timed(func() time.Time {
		stop = q.start(to)
		return q.await(arrivals)
	})
	stop()
	return s
}
