package main

import (
	"syscall"
	"time"
)

// cpuTime returns the user and system time that this process has taken.
func cpuTime() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess() // neither call fails for one's own process
	_ = syscall.GetProcessTimes(self, &created, &exited, &kernel, &user)
	ticks := func(f syscall.Filetime) time.Duration {
		return time.Duration(f.HighDateTime)<<32 | time.Duration(f.LowDateTime)
	}
	return 100 * (ticks(kernel) + ticks(user))
}
