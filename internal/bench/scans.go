package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
		medians = append(medians, timing{
			median(own, func(r timing) time.Duration { return r.wall }), median(own, func(r timing) time.Duration { return r.cpu }),
		})
	}
	return medians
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
	s, program := newStage(t, c), c.program(t)
	scratch := c.scratch(t, "export")
	lookup := func(args ...string) *exec.Cmd {
		return exec.Command(program, append([]string{"lookup", s.local, "--index", filepath.Join(scratch, "index")}, args...)...)
	}
	check(t, exec.Command(program, "create", s.local, "--index", filepath.Join(scratch, "index")).Run())
	toFile := func(cmd *exec.Cmd) *exec.Cmd {
		out, err := os.Create(filepath.Join(scratch, "rows.jsonl"))
		check(t, err)
		t.Cleanup(func() { out.Close() })
		cmd.Stdout = out
		return cmd
	}
	if c.duckdb != "" {
		const script = `import duckdb, sys, time
began = time.time()
duckdb.execute("COPY (FROM read_parquet($1) WHERE status = 404) TO '/dev/stdout' (FORMAT json)", [sys.argv[1]])
print(time.time() - began, file=sys.stderr)`
		var peer []time.Duration // without the start of Python
		var clocks []*strings.Builder
		own := inTurn(t, c.builds, func() *exec.Cmd { return toFile(lookup("--where", "status = 404")) }, func() *exec.Cmd {
			cmd := toFile(exec.Command(c.duckdb, "-c", script, filepath.Join(s.local, "*.parquet")))
			clocks = append(clocks, new(strings.Builder))
			cmd.Stderr = clocks[len(clocks)-1]
			return cmd
		})[0].wall
		for _, clock := range clocks {
			took, err := time.ParseDuration(strings.TrimSpace(clock.String()) + "s")
			check(t, err)
			peer = append(peer, took)
		}
		theirs := median(peer, func(d time.Duration) time.Duration { return d })
		c.printf("2%% of the rows as JSON lines take %.2f s, %.2f times the speed of DuckDB's %.2f s\n", own.Seconds(), theirs.Seconds()/own.Seconds(), theirs.Seconds())
		atMost(t, "time over DuckDB's", own.Seconds()/theirs.Seconds(), 1)
	}
	half := time.Date(2026, 1, 1, (c.files+1)/2, 0, 0, 0, time.UTC).Format(time.RFC3339)
	began := time.Now()
	peak := runWatched(t, toFile(lookup("--until", half, "--order-by", "latency_ms:desc")))
	fmt.Fprintf(c.out, "ordering %d rows takes %.0f s, and peaks at %v\n", (c.files+1)/2*c.rows, time.Since(began).Seconds(), peak)
	atMost(t, "peak memory in MiB", int(peak), 512)
}
