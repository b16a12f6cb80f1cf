package rig

import "syscall"

// dieWithParent leaves no relay behind a test that timed out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
