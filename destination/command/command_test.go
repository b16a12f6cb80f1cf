//go:build unix

package command_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/destination/command"
	"github.com/literelay/literelay/destination/internal/suite"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

func open(t testing.TB, c command.Config) *command.Destination {
	d, err := command.New(c)
	is.New(t).NoErr(err)
	return d
}

func script(t testing.TB, dir, text string) *command.Destination {
	return open(t, command.Config{Args: []string{"sh", "-c", text}, Dir: dir})
}

func read(t testing.TB, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	is.New(t).NoErr(err)
	return data
}

func TestPassesTheSharedSuite(t *testing.T) {
	suite.Run(t, func(t testing.TB) suite.Target {
		is, dir := is.New(t), t.TempDir()
		return suite.Target{
			Destination: script(t, dir, `[ -e frozen ] && sleep 600
				{ printf '%s\0' "$OUTBOX_KEY" "$OUTBOX_OPERATION" "$OUTBOX_ORDERING_KEY" "$OUTBOX_ATTEMPT"; cat; } > row.$$`),
			Received: func() (got []outbox.Delivery) {
				files, _ := filepath.Glob(filepath.Join(dir, "row.*"))
				for _, file := range files {
					f := strings.Split(string(read(t, file)), "\x00")
					attempt, _ := strconv.Atoi(f[3])
					got = append(got, outbox.Delivery{Key: f[0], Operation: f[1], OrderingKey: f[2], Attempt: attempt, Payload: []byte(f[4])})
				}
				return got
			},
			Freeze: func() func() {
				flag := filepath.Join(dir, "frozen")
				is.NoErr(os.WriteFile(flag, nil, 0o600))
				return func() { is.NoErr(os.Remove(flag)) }
			},
		}
	})
}

func TestEachExitIsClassedWithTheEndOfStderr(t *testing.T) {
	for _, c := range []struct {
		script, class, end string
		kind               retry.Kind
	}{
		{"echo no such order >&2; exit 65", "exit status 65", "no such order", retry.Refused},
		{"exit 1", "exit status 1", "nothing on stderr", retry.Transient},
		{"kill -9 $$", "signal killed", "nothing on stderr", retry.Transient},
		{`yes | head -c 5000000 >&2; printf '\033[31mlast\nwords\n' >&2; exit 2`, "exit status 2", "y last words", retry.Transient},
	} {
		err := suite.Send(t, script(t, "", c.script), suite.Row(1))
		suite.Fails(t, err, c.kind, c.class)
		is.New(t).True(strings.HasSuffix(err.Error(), c.end) && len(err.Error()) < 2000)
	}
}

func TestAProgramNeedNotReadItsPayload(t *testing.T) {
	d := suite.Row(1)
	d.Payload = suite.Text(1 << 20)
	is.New(t).NoErr(suite.Send(t, script(t, "", "exit 0"), d))
}

func TestNoSecretOfOursIsInheritedOrShown(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	for _, name := range []string{"PADDLE_API_KEY", "PADDLE_API_KEY_FILE", "PADDLE_WEBHOOK_SECRET", "LITERELAY_WEBHOOK_SECRET", "LITERELAY_TO", "ORDERS_SECRET"} {
		t.Setenv(name, "hush")
	}
	t.Setenv("APP_ENV", "production")
	t.Setenv("OUTBOX_ID", "inherited")
	err := suite.Send(t, open(t, command.Config{
		Args: []string{"sh", "-c", `env > env; echo "bad token $0" >&2; exit 1`, "hush"},
		Dir:  dir, Env: []string{"EXTRA=1"}, HideEnv: []string{"ORDERS_SECRET", "PATH"},
	}), suite.Row(7))
	suite.Fails(t, err, retry.Transient, "exit status 1")
	env := "\n" + string(read(t, dir, "env"))
	suite.Discreet(t, env)
	for _, want := range []string{"APP_ENV=production", "EXTRA=1", "OUTBOX_ID=7", "PATH=" + os.Getenv("PATH")} {
		is.True(strings.Contains(env, "\n"+want+"\n"))
	}
}

// watch makes a pipe named "alive" in dir. It reaches its end only once every
// process that has it open is gone.
func watch(t *testing.T, dir string, start func()) (pid int, gone func()) {
	is, path := is.New(t), filepath.Join(dir, "alive")
	is.NoErr(syscall.Mkfifo(path, 0o600))
	go start()
	pipe, err := os.Open(path)
	is.NoErr(err)
	t.Cleanup(func() { _ = pipe.Close() })
	line, err := bufio.NewReader(pipe).ReadString('\n')
	is.NoErr(err)
	pid, err = strconv.Atoi(strings.TrimSpace(line))
	is.NoErr(err)
	return pid, func() { _, _ = io.Copy(io.Discard, pipe) }
}

func TestTheEndOfTheContextKillsTheWholeGroupWhichIsNotOurs(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	d := script(t, dir, `trap '' TERM INT; exec 3> alive; sleep 3600 & echo $$ >&3; wait`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	pid, gone := watch(t, dir, func() {
		_, err := d.Deliver(ctx, suite.Row(1))
		result <- err
	})
	group, err := syscall.Getpgid(pid)
	is.NoErr(err)
	is.Equal(group, pid)
	cancel()
	suite.Fails(t, <-result, retry.Unavailable, "interrupted")
	gone()
}

func TestAProgramDiesWithAKilledRelay(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux signals a parent's death")
	}
	if dir := os.Getenv("TEST_RELAY_DIR"); dir != "" {
		t.Fatal(suite.Send(t, script(t, dir, `exec 3> alive; echo $$ >&3; exec sleep 3600`), suite.Row(1)))
	}
	dir := t.TempDir()
	relay := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	relay.Env = append(os.Environ(), "TEST_RELAY_DIR="+dir)
	is.New(t).NoErr(relay.Start())
	_, gone := watch(t, dir, func() {})
	is.New(t).NoErr(relay.Process.Kill())
	_ = relay.Wait()
	gone()
}

func TestAGrandchildThatHoldsThePipesDoesNotHoldTheRow(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	d := suite.Row(1)
	d.Payload = suite.Text(1 << 20)
	_, err := script(t, dir, `exec 3<&0; sleep 3600 <&3 & printf %s $! > pid`).Deliver(t.Context(), d)
	is.NoErr(err)
	pid, err := strconv.Atoi(string(read(t, dir, "pid")))
	is.NoErr(err)
	is.NoErr(syscall.Kill(pid, syscall.SIGKILL)) // it was left to run
}

func TestARelativeProgramIsFoundFromDirAndMissedWhenItGoes(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	path := filepath.Join(dir, "my handler")
	is.NoErr(os.WriteFile(path, []byte("#!/bin/sh\n[ \"$1\" = '$HOME; *' ]\n"), 0o700))
	d := open(t, command.Config{Args: []string{"./my handler", "$HOME; *"}, Dir: dir})
	is.Equal(d.String(), "my handler")
	is.NoErr(suite.Send(t, d, suite.Row(1)))
	is.NoErr(os.Remove(path))
	suite.Fails(t, suite.Send(t, d, suite.Row(1)), retry.Unreachable, "cannot start")
}

func TestBadSettingsAreRefused(t *testing.T) {
	dir := t.TempDir()
	is.New(t).NoErr(os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	for _, c := range []command.Config{
		{}, {Args: []string{""}}, {Args: []string{"no-such-program", "hush"}}, {Args: []string{"sh --token hush"}},
		{Args: []string{"sh", "hush\x00"}}, {Args: []string{"./plain"}, Dir: dir},
		{Args: []string{"sh"}, Dir: filepath.Join(dir, "missing")}, {Args: []string{"sh"}, Dir: filepath.Join(dir, "plain")},
	} {
		suite.Rejected(t, func() (*command.Destination, error) { return command.New(c) })
	}
}

func BenchmarkBare(b *testing.B) {
	cat, err := exec.LookPath("cat")
	is.New(b).NoErr(err)
	suite.Bare(b, func(_ string, payload []byte) error {
		cmd := exec.Command(cat)
		cmd.Stdin = bytes.NewReader(payload)
		return cmd.Run()
	})
}

func BenchmarkDrain(b *testing.B) { suite.Drain(b, open(b, command.Config{Args: []string{"cat"}})) }
