// Package presence tells whether a relay's process is alive, with no clock. Each
// relay holds an OS lock on a side file, which the OS drops when it dies.
package presence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// Beside is the path of a database. It is empty for one that has no file.
type Beside string

const infix = "-relay-"

func (b Beside) path(relay int64) string { return fmt.Sprintf("%s%s%016x", string(b), infix, relay) }

// Lock is a relay's own lock.
type Lock struct {
	beside Beside
	relay  int64
	held   *flock.Flock
}

// Lock returns a relay's lock, not yet taken.
func (b Beside) Lock(relay int64) *Lock { return &Lock{beside: b, relay: relay} }

// Keep takes the lock, and takes it again if something has deleted its file.
func (l *Lock) Keep() error {
	if l.beside == "" {
		return nil
	}
	if l.held != nil {
		if _, err := os.Stat(l.held.Path()); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		l.held.Close()
	}
	// It is empty, and readable so that other users can test it.
	l.held = flock.New(l.beside.path(l.relay), flock.SetPermissions(0o644))
	if err := l.held.Lock(); err != nil {
		return fmt.Errorf("lock a file beside the database: %w", err)
	}
	_ = os.Chmod(l.held.Path(), 0o644) // whatever the umask
	return nil
}

// Release gives the lock up and removes its file.
func (l *Lock) Release() {
	if l.held != nil {
		l.held.Close()
		l.beside.Remove(l.relay)
	}
}

// Alive is false only if the relay has surely ended.
func (b Beside) Alive(relay int64) bool {
	if b == "" {
		return true
	}
	lock := flock.New(b.path(relay), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// Remove deletes the file of a relay that has ended.
func (b Beside) Remove(relay int64) {
	if b != "" {
		_ = os.Remove(b.path(relay)) // one that stays is harmless
	}
}

// Sweep removes the files of all relays that have ended. No relay may be between
// creating its file and locking it, so call this and Keep under one lock.
func (b Beside) Sweep() {
	if b == "" {
		return
	}
	entries, _ := os.ReadDir(filepath.Dir(string(b)))
	for _, entry := range entries {
		hex, ours := strings.CutPrefix(entry.Name(), filepath.Base(string(b))+infix)
		if relay, err := strconv.ParseInt(hex, 16, 64); ours && err == nil && !b.Alive(relay) {
			b.Remove(relay)
		}
	}
}

// Enter takes a lock once, and returns what gives it up.
func (b Beside) Enter(id int64) (leave func(), err error) {
	lock := b.Lock(id)
	return lock.Release, lock.Keep()
}
