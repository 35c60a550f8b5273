// Command bench measures chunkdex, and fails where a budget is missed.
// docs/performance.md gives its methods and figures.
//
//	go run ./internal/bench [FLAG]... SUITE...
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"testing"
)

// config is what a suite is told.
type config struct {
	files, rows int
	out         io.Writer
	work        string // a folder that is kept between runs
	chunkdex    string // the program; if empty, it is built

	// For the lookup suite alone.
	lookups, builds int
	duckdb, lance   string // Pythons that have them
	chart           string

	logs string // a folder of gzip JSON lines, in place of those that are generated
}

type suite struct {
	name, about string
	files, rows int
	run         func(*testing.T, config)
}

var suites = []suite{
	{"lookup", "builds and lookups on MinIO, beside DuckDB and Lance", 200, 100_000, printOnly(lookupSuite)},
	{"service", "serve --query with one caller, beside the SDK, and with 64 for a minute", 200, 100_000, serviceSuite},
	{"search", "the indexes all and substrings, on gzip JSON lines on MinIO", 100, 10_000, searchSuite},
	{"scans", "create --all and --contains on those files, beside gzip and ripgrep", 100, 10_000, scansSuite},
	{"export", "many rows as JSON lines, beside DuckDB, and in order", 200, 100_000, exportSuite},
	{"billion", "one very large index, beside one of a fiftieth of the files", 10_000, 100_000, printOnly(billionSuite)},
	{"files", "many small files, beside a tenth as many", 100_000, 50, printOnly(filesSuite)},
	{"freshness", "lookups that list only some folders", 1_000_000, 1, freshnessSuite},
	{"steady", "28 days of arrival and expiry, through the functions' code", 100_000, 50, printOnly(steadySuite)},
	{"uploads", "what an upload costs, with 1 to 64 writers", 3_200, 1_000, printOnly(uploadsSuite)},
	{"second", "adding a second index to the lake of lookup", 200, 100_000, printOnly(secondSuite)},
	{"reconcile", "the maintainer on a folder that it cannot list in one run", 5_000_000, 1, printOnly(reconcileSuite)},
	{"bloom", "warm lookups with and without Bloom filters", 5_000, 200, printOnly(bloomSuite)},
	{"tables", "Delta and Iceberg beside a folder; -rows is the files in a checkpoint that create reads", 10_000, 1_000_000, printOnly(tablesSuite)},
	{"memory", "a busy handle's heap, and create's peak; -rows is for the largest file", 100_000, 20_000_000, printOnly(memorySuite)},
	{"wide", "peak memory with a full dictionary in every column; -files is the columns", 2_000, 131_072, wideSuite},
}

// printOnly drops the figures that a suite returns for the sake of tests.
func printOnly[T any](run func(*testing.T, config) T) func(*testing.T, config) {
	return func(t *testing.T, c config) { run(t, c) }
}

func main() {
	c := config{out: os.Stdout}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.IntVar(&c.files, "files", 0, "how many files, in place of the suite's default")
	flags.IntVar(&c.rows, "rows", 0, "how many rows in each, in place of the suite's default")
	flags.StringVar(&c.work, "work", filepath.Join(os.TempDir(), "chunkdex-bench"), "the `folder` for lakes and scratch files")
	flags.StringVar(&c.chunkdex, "chunkdex", "", "the `program` to measure, in place of building cmd/chunkdex")
	flags.IntVar(&c.lookups, "lookups", 15, "lookup: how many of each kind")
	flags.IntVar(&c.builds, "builds", 3, "lookup: how many builds")
	flags.StringVar(&c.duckdb, "duckdb", "", "lookup: a `python` that has duckdb and its httpfs extension")
	flags.StringVar(&c.lance, "lance", "", "lookup: a `python` that has pylance")
	flags.StringVar(&c.chart, "chart", "", "lookup: the SVG `file` to draw (default: lookup.svg in the work folder)")
	flags.StringVar(&c.logs, "logs", "", "search, scans: a `folder` of such logs, in place of generated ones")
	profile := flags.Bool("profile", false, "write each suite's CPU profile to SUITE.pprof in the work folder")
	flags.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: go run ./internal/bench [FLAG]... SUITE...\n\n")
		for _, s := range suites {
			fmt.Fprintf(os.Stderr, "  %-8s %s (-files %d -rows %d)\n", s.name, s.about, s.files, s.rows)
		}
		fmt.Fprintln(os.Stderr)
		flags.PrintDefaults()
	}
	refuse := func(reason string) {
		fmt.Fprintln(os.Stderr, "bench:", reason)
		flags.Usage()
		os.Exit(2)
	}

	var chosen []testing.InternalTest
	for _ = flags.Parse(os.Args[1:]); flags.NArg() > 0; _ = flags.Parse(flags.Args()[1:]) {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == flags.Arg(0) })
		if i < 0 {
			refuse(fmt.Sprintf("there is no suite %q", flags.Arg(0)))
		}
		s := suites[i]
		chosen = append(chosen, testing.InternalTest{Name: s.name, F: func(t *testing.T) {
			sized := c
			sized.files, sized.rows = cmp.Or(c.files, s.files), cmp.Or(c.rows, s.rows)
			sized.printf("\n== %s: %s\n", s.name, s.about)
			check(t, os.MkdirAll(c.work, 0o777))
			if *profile {
				file, err := os.Create(filepath.Join(c.work, s.name+".pprof"))
				check(t, err)
				defer file.Close()
				check(t, pprof.StartCPUProfile(file))
				defer pprof.StopCPUProfile()
			}
			s.run(t, sized)
		}})
	}
	if len(chosen) == 0 {
		refuse("name a suite")
	}
	if min(c.files, c.rows) < 0 || min(c.lookups, c.builds) < 1 {
		refuse("sizes and counts must be positive")
	}
	// Suites run as tests, since only a test can have the fake clock of testing/synctest.
	os.Args = os.Args[:1]
	testing.Main(func(string, string) (bool, error) { return true, nil }, chosen, nil, nil)
}
