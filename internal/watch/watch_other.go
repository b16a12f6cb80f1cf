//go:build !linux

package watch

import "time"

// listen leaves the watcher polling. kqueue would open the database's files, and
// Windows reports a write only when its cache is flushed.
func (w *Watcher) listen(string) {}

func nap(d time.Duration) { time.Sleep(d) }
