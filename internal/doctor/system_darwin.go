package doctor

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func volumeOf(dir string) (volume, error) {
	var s unix.Statfs_t
	err := unix.Statfs(dir, &s)
	v := volume{free: s.Bavail * uint64(s.Bsize)}
	if s.Flags&unix.MNT_LOCAL == 0 {
		v.remote = unix.ByteSliceToString(s.Fstypename[:])
	}
	return v, err
}

func inheritsGroup(fs.FileInfo) bool { return true }

// aclGrants is false because access lists cannot be read here without cgo.
func aclGrants(string, bool, account) bool { return false }
