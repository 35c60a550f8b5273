// Package lazygc has a command trade memory for speed, so that a lookup usually ends
// before the first collection. It imports little so as to be initialized early: the
// clouds' packages would otherwise set off a collection, which is a fifth of the start-up.
package lazygc

import (
	"os"
	"runtime/debug"
)

func init() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(400 << 20)
	}
}
