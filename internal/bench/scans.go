package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// A timing is what one run of a program took.
type timing struct{ wall, cpu time.Duration }

// inTurn runs programs one after another, several times, and returns the median timing of each. Their output is dropped.
func inTurn(t *testing.T, times int, commands ...func() *exec.Cmd) (medians []timing) {
	runs := make([][]timing, len(commands))
	for range times {
		for i, command := range commands {
			cmd, began := command(), time.Now()
			check(t, cmd.Run())
			runs[i] = append(runs[i], timing{time.Since(began), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()})
		}
	}
	for _, own := range runs {
		medians = append(medians, medianTiming(own))
	}
	return medians
}

func medianTiming(runs []timing) timing {
	return timing{median(runs, func(r timing) time.Duration { return r.wall }), median(runs, func(r timing) time.Duration { return r.cpu })}
}

// scansSuite sets building and searching the log lake, on a local disk, beside gzip and ripgrep.
func scansSuite(t *testing.T, c config) {
	folder, paths := c.logLake(t)
	program, index := c.program(t), filepath.Join(c.scratch(t, "scans"), "index")
	command := func(name string, args ...string) func() *exec.Cmd {
		return func() *exec.Cmd { return exec.Command(name, args...) }
	}
	built := inTurn(t, c.builds, command("gzip", append([]string{"-dc"}, paths...)...), func() *exec.Cmd {
		check(t, os.RemoveAll(index))
		return exec.Command(program, "create", folder, "--index", index, "--all")
	})
	c.printf("create --all takes %.1f s of CPU, %.2f times the %.1f s of gzip -dc\n", built[1].cpu.Seconds(), built[1].cpu.Seconds()/built[0].cpu.Seconds(), built[0].cpu.Seconds())
	atMost(t, "CPU time over gzip's", built[1].cpu.Seconds()/built[0].cpu.Seconds(), 3.5)

	message := recordOf(t, paths[len(paths)/2], c.rows/2).Message
	needle := message[len(message)-22:][:12]
	found := inTurn(t, c.builds, command("rg", "--no-ignore", "-zF", needle, folder), command(program, "lookup", folder, "--contains", needle))
	c.printf("--contains with no index takes %.2f s, %.2f times the speed of ripgrep's %.2f s\n", found[1].wall.Seconds(), found[0].wall.Seconds()/found[1].wall.Seconds(), found[0].wall.Seconds())
	atMost(t, "time over ripgrep's", found[1].wall.Seconds()/found[0].wall.Seconds(), 1)

	started := inTurn(t, 31, command(program, "--version"))
	info, err := os.Stat(program)
	check(t, err)
	c.printf("the program is %.0f MB, and prints its version in %.1f ms\n", float64(info.Size())/1e6, milliseconds(started[0].wall))
}

// exportSuite writes many rows of the Parquet lake: those that match beside DuckDB, and half of all in order.
func exportSuite(t *testing.T, c config) {
	program, scratch := c.program(t), c.scratch(t, "export")
	lake := filepath.Join(c.work, fmt.Sprintf("logs-%dx%d", c.files, c.rows)) // which the lookup suite shares
	check(t, os.MkdirAll(lake, 0o777))
	for n := range c.files {
		path := filepath.Join(lake, partName(n, "parquet"))
		if _, err := os.Stat(path); err != nil {
			writeFile(t, path, func(w io.Writer) error { return writeParquetLogs(w, n, c.rows) })
		}
	}
	lookup := func(args ...string) *exec.Cmd {
		return exec.Command(program, append([]string{"lookup", lake, "--index", filepath.Join(scratch, "index")}, args...)...)
	}
	check(t, exec.Command(program, "create", lake, "--index", filepath.Join(scratch, "index")).Run())
	written := filepath.Join(scratch, "rows.jsonl")
	toFile := func(cmd *exec.Cmd) *exec.Cmd {
		out, err := os.Create(written)
		check(t, err)
		t.Cleanup(func() { out.Close() })
		cmd.Stdout = out
		return cmd
	}
	if c.duckdb != "" {
		copied := filepath.Join(scratch, "copied.jsonl")
		var own, peer []timing
		for range c.builds {
			own = append(own, inTurn(t, 1, func() *exec.Cmd { return toFile(lookup("--where", "status = 404")) })...)
			peer = append(peer, copyWithDuckDB(t, c.duckdb, lake, copied))
		}
		rows := countLines(t, written)
		if want := countLines(t, copied); rows != want || rows == 0 {
			t.Errorf("chunkdex wrote %d rows, and DuckDB %d", rows, want)
		}
		ours, theirs := medianTiming(own), medianTiming(peer)
		c.printf("%d rows as JSON lines take %.2f s, %.2f times the speed of DuckDB's %.2f s; in CPU time %.2f s and %.2f s\n",
			rows, ours.wall.Seconds(), theirs.wall.Seconds()/ours.wall.Seconds(), theirs.wall.Seconds(), ours.cpu.Seconds(), theirs.cpu.Seconds())
		atMost(t, "time over DuckDB's", ours.wall.Seconds()/theirs.wall.Seconds(), 1)
	}
	half := time.Date(2026, 1, 1, (c.files+1)/2, 0, 0, 0, time.UTC).Format(time.RFC3339)
	began := time.Now()
	peak := runWatched(t, toFile(lookup("--until", half, "--order-by", "latency_ms:desc")))
	fmt.Fprintf(c.out, "ordering %d rows takes %.0f s, and peaks at %v\n", (c.files+1)/2*c.rows, time.Since(began).Seconds(), peak)
	atMost(t, "peak memory in MiB", int(peak), 512)
}

// copyWithDuckDB writes the matching rows to a file. Its timing leaves out the start of Python.
func copyWithDuckDB(t *testing.T, python, lake, to string) (took timing) {
	const script = `import duckdb, sys, time
duckdb.execute("SET enable_progress_bar = false")
wall, cpu = time.perf_counter_ns(), time.process_time_ns()
duckdb.execute("COPY (FROM read_parquet($1) WHERE status = 404) TO '%s' (FORMAT json)" % sys.argv[2].replace("'", "''"), [sys.argv[1]])
print(time.perf_counter_ns() - wall, time.process_time_ns() - cpu)`
	cmd := exec.Command(python, "-c", script, filepath.Join(lake, "*.parquet"), to)
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	check(t, err)
	_, err = fmt.Sscan(string(printed), &took.wall, &took.cpu)
	check(t, err)
	return took
}

func countLines(t *testing.T, path string) int {
	content, err := os.ReadFile(path)
	check(t, err)
	return bytes.Count(content, []byte("\n"))
}
