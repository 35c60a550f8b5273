// Command chunkdex finds the rows that hold an id in a folder or a bucket of data files.
package main

import (
	"os"

	"github.com/chunkdex/chunkdex/internal/cli"
	_ "github.com/chunkdex/chunkdex/internal/cli/lazygc"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
