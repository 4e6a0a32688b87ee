//go:build unix

package bench

import (
	"syscall"
	"time"
)

// cpuTime returns the user and system time that this process has had.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
