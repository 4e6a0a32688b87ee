package proctest

import "syscall"

// dieWithParent keeps a test that panics or is killed from leaving processes behind.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
