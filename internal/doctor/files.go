package doctor

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
)

// A log is normally checkpointed at 4 MiB, and ours is cut back to 64 MiB.
const (
	largeWAL = 256 << 20
	lowDisk  = 1 << 30
	fullDisk = 32 << 20
)

// volume is the filesystem that holds a folder.
type volume struct {
	free uint64
	// remote names it if it is on the network. With unsure, it only may be.
	remote string
	unsure bool
}

// resolve follows links, as SQLite does to place the side files.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// files runs before the database is opened, which would make side files.
func (e *exam) files() {
	path := resolve(e.Path)
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return // the check of the database reports it
	}
	if v, err := volumeOf(filepath.Dir(path)); err != nil {
		e.add("filesystem", Warn, "it could not be checked: "+err.Error(), "Make sure that the database is on a local disk with room to grow.")
	} else {
		e.volume(v)
	}
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return
	}
	e.sideFiles(path)
	var size uint64
	if info, err := os.Stat(path + "-wal"); err == nil {
		size = uint64(info.Size())
	}
	if seen := "the write-ahead log has " + humanize.IBytes(size); size > largeWAL {
		e.add("wal_size", Warn, seen, "End any long read, such as an open sqlite3 shell or a stalled backup. "+
			"Then, unless Litestream manages the file, run PRAGMA wal_checkpoint(TRUNCATE). Never delete the -wal file.")
	} else {
		e.ok("wal_size", "%s", seen)
	}
}

func (e *exam) volume(v volume) {
	const move = "Move the database to a local disk: WAL needs shared memory and locks, which a network filesystem does not give."
	switch {
	case v.unsure:
		e.add("filesystem", Warn, fmt.Sprintf("the database is on %s, which may be remote or shared with another machine", v.remote), move)
	case v.remote != "":
		e.add("filesystem", Fail, "the database is on a network filesystem: "+v.remote, move)
	default:
		e.ok("filesystem", "the database is not on a known network filesystem")
	}
	const free = "Free some space. `literelay prune --older-than 30d` lets SQLite reuse the pages of old rows."
	switch seen := humanize.IBytes(v.free) + " free"; {
	case v.free < fullDisk:
		e.add("disk", Fail, seen, free)
	case v.free < lowDisk:
		e.add("disk", Warn, seen, free)
	default:
		e.ok("disk", "%s", seen)
	}
}
