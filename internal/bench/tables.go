package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/testing/tabletest"
)

const (
	filesInCommit      = 10
	commitsInInterval  = 100 // between two of Delta's checkpoints
	rowsInTableFile    = 10
	linksToOneDataFile = 50_000 // file systems limit them
)

var (
	tableSources = []string{"folder", "delta", "iceberg"}
	tableLookups = [...]string{"cold", "warm", "cold, a commit behind", "cold, without the stored state"}
)

// A tableCost is a lookup's, with how many of the log's files it read.
type tableCost struct {
	cost
	logReads int
}

// tablesSuite returns, for each source, the cost of each of tableLookups.
func tablesSuite(t *testing.T, c config) map[string][len(tableLookups)]tableCost {
	costs := map[string][len(tableLookups)]tableCost{}
	lines := []string{fmt.Sprintf("%d files, %d commits\t\tround trips\trequests\tfiles of the log read", c.files, c.files/filesInCommit)}
	for _, source := range tableSources {
		simulate(t, func(t *testing.T) { costs[source] = countTable(t, source, c.files) })
		for i, x := range costs[source] {
			lines = append(lines, fmt.Sprintf("%s\t%s\t%d\t%d\t%d", source, tableLookups[i], x.trips, x.requests, x.logReads))
		}
		cold, warm := costs[source][0], costs[source][1]
		atMost(t, source+": round trips of a cold lookup", cold.trips, costs["folder"][0].trips+3)
		atMost(t, source+": round trips of a warm lookup", warm.trips, costs["folder"][1].trips)
		atMost(t, source+": files of the log read", cold.logReads+warm.logReads, 0)
	}
	c.table(lines...)
	measureCheckpoint(t, c)
	return costs
}

func tableFile(n int) string {
	rows := make([]tabletest.Row, rowsInTableFile)
	for i := range rows {
		rows[i] = tabletest.Row{ID: int32(n*rowsInTableFile + i), Name: guid(n*rowsInTableFile + i)}
	}
	return tabletest.Parquet(rows...)
}

func tableFileName(n int) string {
	return fmt.Sprintf("day=%04d/part-00000-%s-c000.snappy.parquet", n/1000, guid(n))
}

// committer returns what commits the files from first on to a new table.
func committer(t *testing.T, source string, store tabletest.Put) func(first int) {
	delta := &tabletest.Delta{Put: store}
	iceberg := &tabletest.Iceberg{Put: store, Schemas: []string{tabletest.IcebergColumns}, Naming: "%05d-a"}
	var all []tabletest.DeltaFile
	return func(first int) {
		var actions []string
		var entries []tabletest.IcebergFile
		for n := first; n < first+filesInCommit; n++ {
			entries = append(entries, iceberg.Write(tabletest.Data, tableFileName(n), rowsInTableFile, tableFile(n)))
			all = append(all, tabletest.DeltaFile{Path: tableFileName(n), Size: entries[n-first].Size})
			actions = append(actions, all[n].Add())
		}
		if first == 0 {
			actions = append(actions, tabletest.Protocol(), tabletest.Metadata(tabletest.DeltaColumns, ""))
		}
		switch source {
		case "iceberg":
			iceberg.Commit(entries...)
		case "delta":
			if delta.Commit(actions...); delta.Next%commitsInInterval == commitsInInterval/2 {
				var checkpoint bytes.Buffer
				check(t, tabletest.Checkpoint(&checkpoint, slices.Values(all)))
				store(tabletest.DeltaName(delta.Next-1)+".checkpoint.parquet", checkpoint.String())
				store("_delta_log/_last_checkpoint", fmt.Sprintf(`{"version":%d}`, delta.Next-1))
			}
		}
	}
}

func countTable(t *testing.T, source string, files int) (costs [len(tableLookups)]tableCost) {
	var m meter
	var logReads atomic.Int64
	bucket := faulty.New().Bucket(func(ctx context.Context, op faulty.Op) faulty.Fault {
		if op.Kind == faulty.Read && (strings.HasPrefix(op.Name, "_delta_log/") || strings.HasPrefix(op.Name, "metadata/")) {
			logReads.Add(1)
		}
		return m.hook(ctx, op)
	})
	commit := committer(t, source, func(name, content string) { put(t, bucket, name, []byte(content)) })
	files = max(files/filesInCommit, 1) * filesInCommit
	for first := 0; first < files; first += filesInCommit {
		commit(first)
	}
	cold := func() *chunkdex.Dataset { return open(t, "", chunkdex.Options{DataBucket: bucket}) }
	create(t, cold(), chunkdex.Definition{Keys: []string{"name"}, Source: source}, files*rowsInTableFile)
	// worst looks up several ids, each with the handle that it is given.
	worst := func(handle func() *chunkdex.Dataset) (x tableCost) {
		for i := range 5 {
			logReads.Store(0)
			id, found := guid(spread(i, files*rowsInTableFile)), 0
			x.cost = x.worst(m.measure(func() {
				for row, err := range handle().Lookup(t.Context(), "name", id) {
					if check(t, err); row.Get("name") == id {
						found++
					}
				}
			}))
			if x.logReads = max(x.logReads, int(logReads.Load())); found != 1 {
				t.Errorf("%s: %s has %d rows", source, id, found)
			}
		}
		return x
	}
	warm := cold()
	reused := func() *chunkdex.Dataset { return warm }
	worst(reused)
	costs[0], costs[1] = worst(cold), worst(reused)
	commit(files)
	costs[2] = worst(cold)
	if source != "folder" {
		check(t, bucket.Delete(t.Context(), "_chunkdex/table.state"))
	}
	costs[3] = worst(cold)
	return costs
}

// measureCheckpoint indexes a Delta table whose checkpoint has c.rows files. Most are links to another.
func measureCheckpoint(t *testing.T, c config) {
	folder := c.scratch(t, "checkpoint")
	check(t, os.Mkdir(filepath.Join(folder, "_delta_log"), 0o777))
	var original, content string
	files := func(yield func(tabletest.DeltaFile) bool) {
		for n := range c.rows {
			path := filepath.Join(folder, tableFileName(n))
			if n%1000 == 0 {
				check(t, os.Mkdir(filepath.Dir(path), 0o777))
			}
			if n%linksToOneDataFile == 0 {
				original, content = path, tableFile(n)
				check(t, os.WriteFile(path, []byte(content), 0o666))
			} else {
				check(t, os.Link(original, path))
			}
			if !yield(tabletest.DeltaFile{Path: tableFileName(n), Size: len(content)}) {
				return
			}
		}
	}
	writeFile(t, filepath.Join(folder, tabletest.DeltaName(0)+".checkpoint.parquet"), func(w io.Writer) error { return tabletest.Checkpoint(w, files) })
	program := c.program(t)
	lines := []string{fmt.Sprintf("\na checkpoint of %d files\tpeak memory\tCPU time", c.rows)}
	for _, args := range [][]string{{"create", folder, "--key", "name"}, {"refresh", folder}} {
		cmd := exec.Command(program, args...)
		peak := runWatched(t, cmd)
		lines = append(lines, fmt.Sprintf("%s\t%v\t%.2f s", args[0], peak, (cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()))
		atMost(t, args[0]+": peak memory in MiB", int(peak), 512)
	}
	if status, err := open(t, folder, chunkdex.Options{}).Status(t.Context()); err != nil || status.Rows != int64(c.rows*rowsInTableFile) {
		t.Errorf("%+v, %v", status, err)
	}
	c.table(lines...)
}
