package cli

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/matryer/is"
	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/literelay/literelay/outbox/sqlite"
)

// onTerminal starts a command on a new terminal, and returns its keyboard too.
func (s site) onTerminal(width uint16, args ...string) (*process, *os.File) {
	is := is.New(s)
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	is.NoErr(err)
	s.Cleanup(func() { master.Close() })
	fd := int(master.Fd())
	is.NoErr(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	is.NoErr(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: width}))
	n, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	is.NoErr(err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	is.NoErr(err)
	defer tty.Close()
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	is.NoErr(cmd.Start())
	return &process{Cmd: cmd, t: s.T, output: bufio.NewReader(master)}, master
}

// fail adds n rows that a relay refuses, since their payloads are not JSON.
func (s site) fail(n int, operation string) {
	pool, err := sqlite.Open(filepath.Join(s.dir, "app.db"))
	is.New(s).NoErr(err)
	defer pool.Close()
	_, err = pool.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO paddle_outbox (operation, payload) SELECT ?, '{' FROM n`, n, operation)
	is.New(s).NoErr(err)
	s.run("relay", "--drain", "--to", "http://127.0.0.1:1", "--log-level", "error")
}

func (s site) count(status string) int {
	return int(gjson.Get(s.run("status", "--json"), status).Int())
}

func TestRetryTakesOnlyYesForAnAnswer(t *testing.T) {
	is, s := is.New(t), newSite(t)
	s.fail(1, "a.b")
	for _, keys := range []string{"\n", "n\n", "yikes\n", "\x04", "\x03", "YES\n"} {
		is.Equal(s.count("failed"), 1)
		retry, keyboard := s.onTerminal(80, "retry")
		retry.await(`(?s)a\.b.*Retry 1 row\? \[y/N\]`)
		fmt.Fprint(keyboard, keys)
		retry.end()
	}
	is.Equal(s.count("pending"), 1)
}

func TestRetryResetsOnlyTheRowsThatItShowed(t *testing.T) {
	is, s := is.New(t), newSite(t)
	s.fail(screenful+5, "shown")
	retry, keyboard := s.onTerminal(80, "retry")
	for line := ""; !strings.Contains(line, "5 rows more"); {
		var err error
		line, err = retry.output.ReadString('\n')
		is.NoErr(err)
	}
	retry.await(`Retry 205 rows\?`)
	s.fail(1, "later")
	fmt.Fprintln(keyboard, "y")
	is.Equal(retry.end(), 0)
	is.Equal(gjson.Get(s.run("list", "--status", "failed", "--json"), "#.operation").Raw, `["later"]`)
}

func TestAResendIsDroppedIfTheRowWentOutWhileThePersonLooked(t *testing.T) {
	is, s := is.New(t), newSite(t)
	s.fail(1, "a.b")
	resend, keyboard := s.onTerminal(80, "retry", "--id", "1", "--resend")
	resend.await(`Send it again\?`)
	s.run("retry", "--force")
	s.fail(1, "another")
	fmt.Fprintln(keyboard, "y")
	is.Equal(resend.end(), 1)
	is.Equal(s.count("failed"), 2)
}

func TestATableFitsItsTerminal(t *testing.T) {
	is, s := is.New(t), newSite(t)
	s.fail(2, strings.Repeat("注文", 20))
	for _, width := range []uint16{60, 80, 120} {
		list, _ := s.onTerminal(width, "list")
		is.Equal(list.end(), 0)
		lines := strings.Split(strings.TrimSpace(list.seen.String()), "\r\n")
		is.Equal(len(lines), 4)
		for _, line := range lines {
			is.True(ansi.StringWidth(line) <= int(width))
		}
	}
}

func TestPruneAsksAndShowsItsProgress(t *testing.T) {
	is, s := is.New(t), newSite(t)
	s.fail(2, "a.b")
	s.run("discard", "1", "2", "--force")
	prune, keyboard := s.onTerminal(80, "prune", "--older-than", "0")
	prune.await(`Delete 2 rows\?`)
	fmt.Fprintln(keyboard, "y")
	prune.await(`(?s)Pruning.*Pruned 2 rows`)
	is.Equal(prune.end(), 0)
	is.Equal(s.count("discarded"), 0)
}
