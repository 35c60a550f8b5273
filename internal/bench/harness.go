package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/chunkdex/chunkdex"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// atMost fails the run, but lets it go on, if a figure is over its budget.
func atMost[N int | int64 | float64](t *testing.T, what string, got, budget N) {
	t.Helper()
	if got > budget {
		t.Errorf("%s: %v, over the budget of %v", what, got, budget)
	}
}

func (c config) printf(format string, args ...any) { fmt.Fprintf(c.out, format, args...) }

// table prints lines whose cells are separated by tabs.
func (c config) table(lines ...string) {
	w := tabwriter.NewWriter(c.out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, strings.Join(lines, "\n"))
	_ = w.Flush()
}

// scratch returns an empty folder that is removed when t ends or, after an interruption, by the next run.
func (c config) scratch(t *testing.T, name string) string {
	folder := filepath.Join(c.work, "scratch-"+name)
	check(t, os.RemoveAll(folder))
	check(t, os.MkdirAll(folder, 0o777))
	t.Cleanup(func() { check(t, os.RemoveAll(folder)) })
	return folder
}

// program returns the path of the command line.
func (c config) program(t *testing.T) string {
	if c.chunkdex != "" {
		return c.chunkdex
	}
	path, err := filepath.Abs(filepath.Join(c.work, "chunkdex.exe")) // Windows needs the suffix
	check(t, err)
	if output, err := exec.Command("go", "build", "-o", path, "github.com/chunkdex/chunkdex/cmd/chunkdex").CombinedOutput(); err != nil {
		t.Fatalf("building chunkdex: %v\n%s", err, output)
	}
	return path
}

var byRequestID = chunkdex.Definition{Keys: []string{"request_id"}}

// open returns a cold handle. Those on the caller's buckets or on folders hold nothing that needs closing.
func open(t *testing.T, data string, opts chunkdex.Options) *chunkdex.Dataset {
	ds, err := chunkdex.Open(t.Context(), data, &opts)
	check(t, err)
	return ds
}

// create indexes a dataset, all of whose files must be read.
func create(t *testing.T, ds *chunkdex.Dataset, def chunkdex.Definition, rows int) {
	result, err := ds.Create(t.Context(), def, nil)
	check(t, err)
	if result.Rows != int64(rows) {
		t.Fatalf("%d rows were indexed, not %d: %v", result.Rows, rows, result.Unreadable)
	}
}

// find looks an id up, and reports an answer other than so many rows that hold
// it, each with so many columns. It may be called from any goroutine.
func find(t *testing.T, ds *chunkdex.Dataset, id string, rows, columns int) {
	t.Helper()
	found := 0
	for row, err := range ds.Lookup(t.Context(), "request_id", id) {
		if found++; err != nil || row.Get("request_id") != id || len(row.Columns()) != columns {
			t.Errorf("looking up %s gave %v, %v", id, row, err)
		}
	}
	if found != rows {
		t.Errorf("looking up %s gave %d rows, not %d", id, found, rows)
	}
}
