//go:build !cgo

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "chunkdex: this chunkdex-sql was built without DuckDB; install a C compiler, and build it again with CGO_ENABLED=1")
	os.Exit(2)
}
