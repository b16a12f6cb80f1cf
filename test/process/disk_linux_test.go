package process

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/literelay/literelay/test/internal/rig"
)

func TestAFullDiskCausesNoLoopOfResends(t *testing.T) {
	t.Parallel()
	const size = 8 << 20
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		t.Skip("cannot mount a small disk, so only the limit on file size is tested:", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	s := newSiteIn(t, dir)
	outlast(s, func(...*rig.Process) func() {
		// With an empty log, each write needs new space.
		_, err := s.db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
		s.NoErr(err)
		filler := filepath.Join(dir, "filler")
		s.True(errors.Is(os.WriteFile(filler, make([]byte, size), 0o600), unix.ENOSPC))
		return func() { s.NoErr(os.Remove(filler)) }
	})
}

func TestALimitOnFileSizeCausesNoLoopOfResends(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var usual unix.Rlimit
	s.NoErr(unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	outlast(s, func(relays ...*rig.Process) func() {
		limit := func(bytes uint64) {
			for _, p := range relays {
				s.NoErr(unix.Prlimit(p.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: usual.Max}, nil))
			}
		}
		limit(0)
		return func() { limit(usual.Cur) }
	})
}
