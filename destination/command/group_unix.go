//go:build unix

package command

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runInGroup runs cmd in a process group of its own. Ctrl-C at the relay's
// terminal does not reach that group, and the end of cmd's context kills it.
func runInGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	dieWithParent(cmd.SysProcAttr)
	// The parent, to the kernel, is this thread, so it has to outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}
