package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

// warmUps is how many other ids a warm handle has answered before it is timed.
const warmUps = 3

// connectTime is what the handshakes of a new connection are taken to cost.
const connectTime = 30 * time.Millisecond

// An engine finds whole rows by their GUID, and fails the run if it does not.
type engine struct {
	name string
	// build makes the index anew and returns its bytes. It is nil if there is none.
	build func() (sample, int64)
	cold  func(id string) sample
	// connect returns a lookup on one lasting handle.
	connect func() func(id string)
}

// A result holds one engine's medians.
type result struct {
	name              string
	build, cold, warm sample
	connecting        sample // cold, where each new connection takes connectTime
	bytesAKey         float64
}

var phases = []struct {
	name string
	of   func(result) sample
}{
	{"Cold lookup", func(r result) sample { return r.cold }},
	{"Cold, with handshakes", func(r result) sample { return r.connecting }},
	{"Warm lookup", func(r result) sample { return r.warm }},
	{"Build", func(r result) sample { return r.build }},
}

// lookupSuite returns chunkdex's result, and then its peers'.
func lookupSuite(t *testing.T, c config) []result {
	s := newStage(t, c)
	about := fmt.Sprintf("%d Parquet files of %d rows, %.0f MB, on MinIO behind %v and %d MB/s a response",
		c.files, c.rows, float64(s.size(""))/1e6, requestTime, responseSpeed/1_000_000)
	c.printf("%s\nmedians of %d lookups and %d builds\n", about, c.lookups, c.builds)
	engines := []engine{s.chunkdex(c.program(t))}
	if c.duckdb != "" {
		engines = append(engines, s.duckdb(c.duckdb))
	}
	if c.lance != "" {
		engines = append(engines, s.lance(c.lance))
	}

	// Engines take turns, so that a noisy minute falls on them all.
	inTurn := func(times int, measure func(e, i int) sample) [][]sample {
		samples := make([][]sample, len(engines))
		for i := range times {
			for e := range engines {
				samples[e] = append(samples[e], measure(e, i))
			}
		}
		return samples
	}
	id := func(i int) string { return guid(spread(i, c.files*c.rows)) }
	indexBytes := make([]int64, len(engines))
	builds := inTurn(c.builds, func(e, _ int) (built sample) {
		if engines[e].build != nil {
			built, indexBytes[e] = engines[e].build()
		}
		return built
	})
	colds := inTurn(c.lookups, func(e, i int) sample { return engines[e].cold(id(i)) })
	s.proxy.DelayConnections(connectTime)
	connectings := inTurn(c.lookups, func(e, i int) sample { return engines[e].cold(id(i)) })
	s.proxy.DelayConnections(0)
	handles := make([]func(string), len(engines))
	for e := range engines {
		handles[e] = engines[e].connect()
		for i := range warmUps {
			handles[e](id(c.lookups + i))
		}
	}
	warms := inTurn(c.lookups, func(e, i int) sample { return s.measure(func() { handles[e](id(i)) }) })
	results := make([]result, len(engines))
	for e, engine := range engines {
		results[e] = result{engine.name, medians(builds[e]), medians(colds[e]), medians(warms[e]), medians(connectings[e]), float64(indexBytes[e]) / float64(c.files*c.rows)}
	}

	printResults(c, results)
	chart := cmp.Or(c.chart, filepath.Join(c.work, "lookup.svg"))
	check(t, os.WriteFile(chart, drawChart(about, results), 0o666))
	c.printf("the chart is %s\n", chart)
	atMost(t, "round trips of a cold lookup", results[0].cold.trips, 4)
	atMost(t, "requests of a cold lookup", results[0].cold.requests, int64(20+c.files/500))
	atMost(t, "peak memory in MiB", int(results[0].build.peak), 512)
	return results
}

func printResults(c config, results []result) {
	lines := []string{"\t\ttime\tto chunkdex's\trequests\tround trips\tMB\tpeak memory\tbytes a key"}
	for _, phase := range phases {
		for _, r := range results {
			s := phase.of(r)
			if s.time == 0 {
				continue
			}
			line := fmt.Sprintf("%s\t%s\t%s\t%.2f\t%d\t%d\t%.2f\t", phase.name, r.name, s.printedTime(),
				float64(s.time)/float64(phase.of(results[0]).time), s.requests, s.trips, float64(s.bytes)/1e6)
			if s == r.build {
				line += fmt.Sprintf("%v\t%.2f", s.peak, r.bytesAKey)
			} else {
				line += "\t"
			}
			lines = append(lines, line)
		}
	}
	c.table(lines...)
}

func (s sample) printedTime() string {
	if s.time.Seconds() >= 1 {
		return fmt.Sprintf("%.1f s", s.time.Seconds())
	}
	return fmt.Sprintf("%.0f ms", milliseconds(s.time))
}

// chunkdex builds and answers cold lookups as a whole process. Every lookup lists the lake, as by default.
func (s *stage) chunkdex(program string) engine {
	const suffix = ".chunkdex"
	command := func(verb string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{verb, s.url("/"), "--index", s.url(suffix + "/")}, args...)...)
		cmd.Env = s.delayedEnv
		return cmd
	}
	return engine{
		name: "chunkdex",
		build: func() (sample, int64) {
			s.remove(suffix)
			var peak mebibytes
			built := s.measure(func() { peak = runWatched(s.t, command("create", "--key", "request_id")) })
			built.peak = peak
			return built, s.size(suffix)
		},
		cold: func(id string) sample {
			var output []byte
			var err error
			measured := s.measure(func() { output, err = command("lookup", id, "--format", "jsonl").Output() })
			var row map[string]any
			if err = cmp.Or(err, json.Unmarshal(output, &row)); err != nil || row["request_id"] != id || len(row) != logColumns {
				s.t.Fatalf("chunkdex lookup %s printed %q: %v", id, output, err)
			}
			return measured
		},
		connect: func() func(string) {
			ds := open(s.t, s.url("/"), chunkdex.Options{Index: s.url(suffix + "/")})
			s.t.Cleanup(func() { _ = ds.Close() })
			return func(id string) { find(s.t, ds, id, 1, logColumns) }
		},
	}
}
