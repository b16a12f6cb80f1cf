//go:build unix

package rig

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A Process is a running child. Its methods are safe for concurrent use.
type Process struct {
	PID int

	cmd    *exec.Cmd
	output output
	done   chan struct{}
	// signals keeps a kill from coming while Freeze waits, which would reap the child.
	signals sync.Mutex
}

// Start runs a program in dir. It has only env for an environment, so no real
// key or proxy of the developer's reaches it.
func Start(dir string, env []string, program string, args ...string) (*Process, error) {
	p := &Process{cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = dir, append([]string{"HOME=" + dir}, env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = &p.output, &p.output, dieWithParent()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.PID = p.cmd.Process.Pid
	go func() {
		_ = p.cmd.Wait() // Wait reports the code
		close(p.done)
	}()
	return p, nil
}

// Output returns what the process has printed so far, on both streams.
func (p *Process) Output() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.text.String()
}

// Ended reports whether the process is gone.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

// Terminate asks the process to finish.
func (p *Process) Terminate() { p.signal(syscall.SIGTERM) }

// Freeze returns when the process has stopped.
func (p *Process) Freeze() {
	p.signals.Lock()
	defer p.signals.Unlock()
	for err := p.cmd.Process.Signal(syscall.SIGSTOP); err == nil || errors.Is(err, syscall.EINTR); {
		if _, err = syscall.Wait4(p.PID, nil, syscall.WUNTRACED, nil); err == nil {
			return
		}
	}
}

// Thaw undoes Freeze.
func (p *Process) Thaw() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(s os.Signal) {
	p.signals.Lock()
	defer p.signals.Unlock()
	_ = p.cmd.Process.Signal(s) // it fails only for a process that has ended
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}
