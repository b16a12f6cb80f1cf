package doctor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"
	"golang.org/x/sys/unix"

	"github.com/literelay/literelay/outbox/sqlite"
)

// Users with no entry in passwd. Each has a group of its own number.
const app, other = 61001, 61002

// TestMain lets the test binary be a command that another user runs.
func TestMain(m *testing.M) {
	step, path, child := strings.Cut(os.Getenv("DOCTOR_TEST_STEP"), " ")
	if !child {
		os.Exit(m.Run())
	}
	err := Guard(path)
	if step == "write" { // and die, which leaves the side files behind
		pool, openErr := sqlite.Open(path)
		if err = openErr; err == nil {
			_, err = pool.Exec(`PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS t (n); INSERT INTO t VALUES (1)`)
		}
	}
	if err != nil {
		fmt.Print(err)
	}
}

// machine returns a folder that every user may enter, and what runs a step as a
// user and returns its error's text.
func machine(t *testing.T) (dir string, as func(uid uint32, step, path string) string) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as other users")
	}
	is := is.New(t)
	dir, err := os.MkdirTemp("", "doctor")
	is.NoErr(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	program, err := os.ReadFile("/proc/self/exe")
	is.NoErr(err)
	is.NoErr(errors.Join(os.Chmod(dir, 0o755), os.WriteFile(dir+"/program", program, 0o755), os.Chmod(dir+"/program", 0o755)))
	return dir, func(uid uint32, step, path string) string {
		cmd := exec.Command(dir + "/program")
		cmd.Env = []string{"DOCTOR_TEST_STEP=" + step + " " + path}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid, Groups: []uint32{app}}}
		out, err := cmd.Output()
		is.NoErr(err)
		return string(out)
	}
}

// defaultACL is what `setfacl -d -m u:app:rw` stores.
func defaultACL() []byte {
	list := []byte{2, 0, 0, 0}
	for _, tag := range []byte{1, 2, 4, 16, 32} {
		list = binary.LittleEndian.AppendUint32(append(list, tag, 0, 6, 0), app)
	}
	return list
}

func TestTheGuardRefusesExactlyWhenTheOwnerWouldBeLockedOut(t *testing.T) {
	root, as := machine(t)
	for name, c := range map[string]struct {
		user         uint32
		folder, file fs.FileMode
		acl, refused bool
	}{
		"the owner":                 {user: app, folder: 0o755, file: 0o600},
		"root":                      {user: 0, folder: 0o755, file: 0o600},
		"a group's member":          {user: other, folder: 0o775, file: 0o664, refused: true},
		"a reader":                  {user: other, folder: 0o777, file: 0o644, refused: true},
		"a reader, setgid":          {user: other, folder: 0o775 | fs.ModeSetgid, file: 0o644, refused: true},
		"a member, setgid":          {user: other, folder: 0o775 | fs.ModeSetgid, file: 0o664},
		"a member, an access list":  {user: other, folder: 0o775, file: 0o664, acl: true},
		"anyone, a file for all":    {user: other, folder: 0o777, file: 0o666},
		"anyone, a read-only place": {user: other, folder: 0o755, file: 0o664},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			dir := filepath.Join(root, name)
			path := dir + "/app.db"
			is.NoErr(os.Mkdir(dir, 0o700))
			pool, err := sqlite.Open(path)
			is.NoErr(err)
			_, err = pool.Exec(`PRAGMA journal_mode = WAL; CREATE TABLE t (n)`)
			is.NoErr(errors.Join(err, pool.Close(), os.Chown(dir, app, app), os.Chown(path, app, app), os.Chmod(dir, c.folder), os.Chmod(path, c.file)))
			if c.acl && unix.Setxattr(dir, "system.posix_acl_default", defaultACL(), 0) != nil {
				t.Skip("this filesystem has no access lists")
			}
			link := dir + ".link"
			is.NoErr(os.Symlink(path, link))

			is.Equal(strings.Contains(as(c.user, "guard", link), "sudo -u '#61001'"), c.refused)
			as(c.user, "write", link)
			is.Equal(as(app, "write", path) != "", c.refused) // what happens without the guard

			e := &exam{}
			e.sideFiles(path)
			is.Equal(Failed(e.findings), c.refused)
			if c.refused {
				remedy := strings.ReplaceAll(strings.Split(e.findings[0].Remedy, "`")[1], "sudo ", "")
				is.NoErr(exec.Command("sh", "-c", remedy).Run())
				is.Equal(as(app, "write", path), "")
			}
		})
	}
}

func TestTheGuardRefusesToMakeADatabaseInAnotherUsersFolder(t *testing.T) {
	is := is.New(t)
	dir, as := machine(t)
	is.NoErr(Guard(dir + "/app.db"))
	is.NoErr(os.Chown(dir, app, app))
	is.True(strings.Contains(as(0, "guard", dir+"/app.db"), "sudo -u '#61001'"))
	is.Equal(as(app, "guard", dir+"/app.db"), "")
}
