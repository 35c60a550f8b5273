// Package released gives tests the command line of the last release, so that
// they can check that it and this tree can share an index.
package released

import (
	"os"
	"testing"
)

// Program returns the path of the last release's chunkdex, or skips the test.
func Program(t testing.TB) string {
	t.Helper()
	path := os.Getenv("CHUNKDEX_RELEASED")
	if path == "" {
		t.Skip("set CHUNKDEX_RELEASED to a chunkdex built from the commit in .ci/released")
	}
	return path
}
