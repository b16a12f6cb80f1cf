//go:build linux || darwin

package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Guard refuses, with the remedy, if opening the database as this user could
// make a file that the database's owner cannot write, and so lock the application
// out. Call it before every open. It only looks at owners and modes.
//
// SQLite gives -wal and -shm the database's mode, and its owner only when run as
// root. That they exist now is no help: they go with the last connection. A
// database that does not exist yet is taken to be for its folder's owner.
func Guard(path string) error {
	path = resolve(path)
	folder, me := filepath.Dir(path), uint32(os.Geteuid())
	dir, err := os.Stat(folder)
	if err != nil || path == ":memory:" || unix.Access(folder, unix.W_OK) != nil {
		return nil // nothing can be made there, and opening says why
	}
	file, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if owner := ownerOf(dir); owner.uid != 0 && owner.uid != me {
			return fmt.Errorf("%s does not exist, and if this user made it, %s, who owns its folder, could not write it; "+
				"check the path, or run this with `sudo -u %s` (if the file is meant for this user, create it empty first)", path, owner.name, word(owner.name))
		}
	}
	if err != nil || me == 0 || file.IsDir() {
		return nil
	}
	side := access{uid: me, gid: uint32(os.Getegid()), mode: file.Mode()}
	if inheritsGroup(dir) {
		side.gid = accessOf(dir).gid
	}
	owner := ownerOf(file)
	if owner.uid == me || owner.may(readWrite, side, aclGrants(folder, true, owner)) {
		return nil
	}
	return fmt.Errorf("%s belongs to %s, who could not write the -wal and -shm files that this user would make beside it; run this with `sudo -u %s`",
		path, owner.name, word(owner.name))
}

// Permission bits, as for others.
const (
	readWrite  = 0o6
	writeEnter = 0o3
)

// access is who owns a file, and its mode.
type access struct {
	uid, gid uint32
	mode     fs.FileMode
}

func accessOf(info fs.FileInfo) access {
	s := info.Sys().(*syscall.Stat_t)
	return access{s.Uid, s.Gid, info.Mode()}
}

type account struct {
	uid    uint32
	name   string // as sudo takes it
	groups []string
}

// ownerOf takes a user with no entry, as in a container, to be in the file's group.
func ownerOf(info fs.FileInfo) account {
	file := accessOf(info)
	a := account{file.uid, fmt.Sprint("#", file.uid), []string{fmt.Sprint(file.gid)}}
	if u, err := user.LookupId(fmt.Sprint(file.uid)); err == nil {
		groups, _ := u.GroupIds() // the primary group is known anyway
		a.name, a.groups = u.Username, append([]string{u.Gid}, groups...)
	}
	return a
}

func (a account) in(gid uint32) bool {
	return slices.Contains(a.groups, strconv.FormatUint(uint64(gid), 10))
}

// may reports whether the account has these bits on a file. If an access list
// names it, the group's bits are its mask.
func (a account) may(bits fs.FileMode, file access, listed bool) bool {
	switch {
	case a.uid == 0:
		return true
	case a.uid == file.uid:
		bits <<= 6
	case listed || a.in(file.gid):
		bits <<= 3
	}
	return file.mode&bits == bits
}

func (e *exam) sideFiles(path string) {
	file, err := os.Stat(path)
	if err != nil {
		return
	}
	owner := ownerOf(file)
	var barred, remedies []string
	for _, name := range []string{filepath.Dir(path), path, path + "-wal", path + "-shm", path + "-journal"} {
		info, err := os.Stat(name)
		if err != nil {
			continue
		}
		bits, letters := fs.FileMode(readWrite), "rw"
		if info.IsDir() {
			bits, letters = writeEnter, "rwx"
		}
		if !owner.may(bits, accessOf(info), aclGrants(name, false, owner)) {
			barred = append(barred, fmt.Sprintf("%s (owner %s, mode %o)", name, ownerOf(info).name, info.Mode().Perm()))
			remedies = append(remedies, fmt.Sprintf("sudo chown %d %s && sudo chmod u+%s %[2]s", owner.uid, word(name), letters))
		}
	}
	if barred != nil {
		e.add("side_files", Fail, owner.name+" owns the database and cannot write "+strings.Join(barred, ", "),
			"Run `"+strings.Join(remedies, " && ")+"`. Never delete the -wal file: it holds commits.")
		return
	}
	e.ok("side_files", "%s owns the database, and can write it, its folder and its side files", owner.name)
}
