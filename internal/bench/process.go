package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

// mebibytes is a peak of resident memory, or 0 where it is not known.
type mebibytes int

func (m mebibytes) String() string {
	if m == 0 {
		return "-"
	}
	return fmt.Sprintf("%d MiB", int(m))
}

// peakMemory works on Linux alone. getrusage would not do, since a child's
// figure there starts from its parent's.
func peakMemory(pid int) mebibytes {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, _ = fmt.Sscan(rest, &kibibytes)
	return mebibytes(kibibytes >> 10)
}

// forgetPeakMemory starts this process's peak again, so that earlier suites do not count.
func forgetPeakMemory() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// runWatched runs a program to its end, and returns its peak memory.
func runWatched(t *testing.T, cmd *exec.Cmd) (peak mebibytes) {
	var output bytes.Buffer
	if cmd.Stderr = &output; cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	check(t, cmd.Start())
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		peak = max(peak, peakMemory(cmd.Process.Pid))
		select {
		case err := <-exited:
			if err != nil {
				t.Fatalf("%v: %v\n%s", cmd, err, &output)
			}
			return peak
		case <-time.After(10 * time.Millisecond):
		}
	}
}
