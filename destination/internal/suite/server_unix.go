//go:build unix

package suite

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"
)

// NeedBrokers skips a test that starts a real broker, unless those are asked for.
func NeedBrokers(t testing.TB) {
	if os.Getenv("LITERELAY_TEST_BROKERS") != "1" {
		t.Skip("starts a real broker; run make test-brokers")
	}
}

// Server is a process group that a test started, and that ends with the test.
type Server struct {
	t         testing.TB
	address   string
	dir       string
	env, args []string
	pid       int
	exited    chan struct{}
}

// StartServer runs args in dir with only env and PATH, and waits until address
// accepts connections.
func StartServer(t testing.TB, address, dir string, env []string, args ...string) *Server {
	s := &Server{t: t, address: address, dir: dir, env: append(env, "PATH="+os.Getenv("PATH")), args: args}
	t.Cleanup(func() { s.stop(syscall.SIGKILL) })
	s.start()
	return s
}

func (s *Server) start() {
	is := is.New(s.t)
	log, err := os.Create(filepath.Join(s.dir, filepath.Base(s.args[0])+".out"))
	is.NoErr(err)
	defer log.Close()
	cmd := exec.Command(s.args[0], s.args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, s.env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	is.NoErr(cmd.Start()) // the server must be installed
	exited := make(chan struct{})
	s.pid, s.exited = cmd.Process.Pid, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for late := time.After(3 * time.Minute); ; {
		if c, err := net.Dial("tcp", s.address); err == nil {
			_ = c.Close()
			return
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-late:
		}
		out, _ := os.ReadFile(log.Name())
		s.t.Fatalf("%s did not start:\n%s", s.args[0], out)
	}
}

func (s *Server) stop(signal syscall.Signal) {
	if s.pid != 0 {
		_ = syscall.Kill(-s.pid, signal)
		<-s.exited
		s.pid = 0
	}
}

// Crash kills the server and starts it again on the same files and ports.
func (s *Server) Crash() {
	s.stop(syscall.SIGKILL)
	s.start()
}

// Freeze stops the server's processes until thaw is called.
func (s *Server) Freeze() (thaw func()) {
	is := is.New(s.t)
	is.NoErr(syscall.Kill(-s.pid, syscall.SIGSTOP))
	// The signal takes a moment to reach every thread.
	time.Sleep(100 * time.Millisecond)
	return func() { is.NoErr(syscall.Kill(-s.pid, syscall.SIGCONT)) }
}
