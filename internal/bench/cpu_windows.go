package bench

import (
	"time"

	"golang.org/x/sys/windows"
)

// cpuTime returns the user and system time that this process has had.
func cpuTime() time.Duration {
	var created, exited, system, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &system, &user) // fails only for a bad handle
	ticks := func(t windows.Filetime) time.Duration {
		return time.Duration(t.HighDateTime)<<32 + time.Duration(t.LowDateTime)
	}
	return 100 * (ticks(system) + ticks(user))
}
