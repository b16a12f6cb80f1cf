// Package watch says when a database is worth reading again, without opening
// any of its files: closing one would drop the process's SQLite locks.
package watch

import "time"

// poll is the interval where there are no events to be had.
const poll = 25 * time.Millisecond

// The log is written before its commit can be seen, so one event is followed by
// several looks: first a few in quick succession, then after 1 ms to 64 ms.
const (
	quickLooks = 5
	quickGap   = 100 * time.Microsecond
	allLooks   = quickLooks + 7
)

// Watcher is for one goroutine.
type Watcher struct {
	events <-chan struct{} // nil when polling
	stop   func()
	looks  int // since the last event
	timer  *time.Timer
}

// New watches the database at path, which is empty if it has no file.
func New(path string) *Watcher {
	w := &Watcher{stop: func() {}, looks: allLooks, timer: time.NewTimer(poll)}
	if path != "" {
		w.listen(path)
	}
	return w
}

// Close frees the watcher.
func (w *Watcher) Close() {
	w.timer.Stop()
	w.stop()
}

// Wait returns when changed says so, when d has passed, or when one of the two
// channels is ready. It calls changed after each sign of a commit.
func (w *Watcher) Wait(d time.Duration, done, signal <-chan struct{}, changed func() bool) {
	for end := time.Now().Add(d); ; {
		gap := time.Until(end)
		switch {
		case gap <= 0:
			return
		case w.events == nil:
			gap = min(gap, poll)
		case w.looks < quickLooks:
			nap(quickGap)
			gap = 0
		case w.looks < allLooks:
			gap = min(gap, time.Millisecond<<(w.looks-quickLooks))
		}
		w.timer.Reset(gap)
		select {
		case <-done:
			return
		case <-signal:
			return
		case <-w.events:
			w.looks = 0
		case <-w.timer.C:
			w.looks = min(w.looks+1, allLooks)
		}
		if changed() {
			return
		}
	}
}
