//go:build unix

package proctest

import "syscall"

const pause, resume = syscall.SIGSTOP, syscall.SIGCONT
