package main

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

// A logRecord is a line of the log lake, whose ids sit in nested members and inside messages.
type logRecord struct {
	Time      string            `json:"time"`
	RequestID string            `json:"request_id"`
	Event     string            `json:"event"`
	User      map[string]string `json:"user"`
	Agent     string            `json:"agent"`
	Status    int               `json:"status"`
	Message   string            `json:"message"` // ends with a trace id of 32 digits
}

func writeJSONLogs(out io.Writer, n, rows int) error {
	zipped := gzip.NewWriter(out)
	lines, random := json.NewEncoder(zipped), rand.New(rand.NewPCG(2, uint64(n)))
	for row := range rows {
		person := guid(-1 - int(200_000*math.Pow(random.Float64(), 6)))
		err := lines.Encode(logRecord{
			Time:      time.Date(2026, 1, 1, n, 0, 0, row*int(time.Hour)/rows, time.UTC).Format("2006-01-02T15:04:05.000Z"),
			RequestID: guid(n*rows + row), Event: []string{"GetObject", "PutObject", "AssumeRole"}[random.IntN(3)],
			User:  map[string]string{"email": "User." + person[:8] + "@example.org", "key": "KEY" + strings.ToUpper(person[24:])},
			Agent: "aws-cli/2.17.0 Python/3.11.8 Linux/6.1", Status: 200,
			Message: fmt.Sprintf("served /v2/orders/ord_%012x in %d ms trace=%016x%016x", random.Int64N(1<<48), random.IntN(900), random.Uint64(), random.Uint64()),
		})
		if err != nil {
			return err
		}
	}
	return zipped.Close()
}

// logLake returns the folder of the log lake and the paths of its files, which it writes unless it is given some.
func (c config) logLake(t *testing.T) (folder string, paths []string) {
	folder = cmp.Or(c.logs, filepath.Join(c.work, fmt.Sprintf("json-%dx%d", c.files, c.rows)))
	check(t, os.MkdirAll(folder, 0o777))
	for n := 0; n < c.files && c.logs == ""; n++ {
		path := filepath.Join(folder, partName(n, "json.gz"))
		if _, err := os.Stat(path); err != nil {
			writeFile(t, path, func(w io.Writer) error { return writeJSONLogs(w, n, c.rows) })
		}
	}
	check(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".json.gz") {
			paths = append(paths, path)
		}
		return err
	}))
	return folder, paths
}

// recordOf returns a record from a file, from the line of that number or else the last.
func recordOf(t *testing.T, path string, line int) (record logRecord) {
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	check(t, err)
	for lines := bufio.NewScanner(text); line >= 0 && lines.Scan(); line-- {
		check(t, json.Unmarshal(lines.Bytes(), &record))
	}
	return record
}

// searchSuite measures the indexes "all" and "substrings" on the log lake.
func searchSuite(t *testing.T, c config) {
	folder, paths := c.logLake(t)
	s := newStage(t, config{work: c.work})
	s.name = "json-logs"
	s.remove("")
	s.remove(".chunkdex")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		check(t, err)
		check(t, s.direct.Put(t.Context(), s.name+filepath.ToSlash(strings.TrimPrefix(path, filepath.Clean(folder))), content))
	}
	program, gzipBytes := c.program(t), float64(s.size(""))
	command := func(verb string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{verb, s.url("/"), "--index", s.url(".chunkdex/")}, args...)...)
		cmd.Env = s.delayedEnv
		return cmd
	}
	peak := runWatched(t, command("create", "--all", "--substrings", "message"))
	c.printf("%d files of JSON lines, %.0f MB in gzip; building peaked at %v\n", len(paths), gzipBytes/1e6, peak)
	atMost(t, "peak memory in MiB", int(peak), 512)
	status, err := open(t, s.url("/"), chunkdex.Options{Index: s.url(".chunkdex/")}).Status(t.Context())
	check(t, err)
	for _, index := range status.Indexes {
		share := 100 * float64(index.Bytes) / gzipBytes
		c.printf("%s takes %.1f MB, %.1f%% of the data\n", index.Name, float64(index.Bytes)/1e6, share)
		atMost(t, "the share of "+index.Name, share, map[bool]float64{true: 35, false: 30}[index.Name == "substrings:message"])
	}

	trace := func(r logRecord) string { return r.Message[len(r.Message)-32:] }
	lines := []string{"the worst of each search\trequests\tround trips\tMB"}
	for _, search := range []struct {
		name string
		args func(logRecord) []string
	}{
		{"a request id", func(r logRecord) []string { return []string{r.RequestID} }},
		{"a trace id in upper case", func(r logRecord) []string { return []string{"-i", strings.ToUpper(trace(r))} }},
		{"12 characters of one", func(r logRecord) []string { return []string{"--contains", "--key", "message", trace(r)[10:22]} }},
	} {
		var worst sample
		for i := range c.lookups {
			record := recordOf(t, paths[spread(i, len(paths))], spread(i, c.rows))
			got := s.measure(func() {
				if output, err := command("lookup", search.args(record)...).Output(); err != nil || !strings.Contains(string(output), record.RequestID) {
					t.Fatalf("the search for %s printed %q: %v", search.name, output, err)
				}
			})
			worst = sample{requests: max(worst.requests, got.requests), trips: max(worst.trips, got.trips), bytes: max(worst.bytes, got.bytes)}
		}
		lines = append(lines, fmt.Sprintf("%s\t%d\t%d\t%.2f", search.name, worst.requests, worst.trips, float64(worst.bytes)/1e6))
		atMost(t, "requests for "+search.name, worst.requests, 30)
		atMost(t, "round trips for "+search.name, worst.trips, 5)
		atMost(t, "bytes for "+search.name, worst.bytes, 2e6)
	}
	c.table(lines...)
}
