package command

import "syscall"

// dieWithParent stops a killed relay's child from running on, with no time-out,
// beside the next attempt at the same row.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
