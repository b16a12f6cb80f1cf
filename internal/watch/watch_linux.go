package watch

import (
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// listen uses inotify, which opens no file. It watches the folder, because the
// log is deleted when the last connection closes. Past the user's limit of
// watches, the watcher polls.
func (w *Watcher) listen(path string) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return
	}
	if err := notify.Add(filepath.Dir(path)); err != nil {
		notify.Close()
		return
	}
	// Unbuffered: while nobody waits, the kernel folds a run of writes into one event.
	events, stopping, stopped := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case e := <-notify.Events:
				if e.Name != path+"-wal" && e.Name != path {
					continue
				}
			case <-notify.Errors: //nolint:errcheck // whatever it is, a write may have been missed
			case <-stopping:
				return
			}
			select {
			case events <- struct{}{}:
			case <-stopping:
				return
			}
		}
	}()
	w.events = events
	w.stop = func() {
		close(stopping)
		<-stopped
		notify.Close()
	}
}

// nap sleeps for less than the millisecond that Go's timers round up to.
func nap(d time.Duration) {
	ts := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&ts, nil) // waking early is harmless
}
