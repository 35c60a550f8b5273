package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

const (
	serviceCallers = 64
	// serviceOverhead is the most that HTTP may add to a warm lookup.
	serviceOverhead = 15 * time.Millisecond
)

// A load is what many callers saw of the service.
type load struct {
	times    []time.Duration // of the right answers, in order
	wrong    int
	requests int64 // of the store
	peak     mebibytes
}

func (l load) percentile(p int) time.Duration { return l.times[(len(l.times)-1)*p/100] }

func serviceSuite(t *testing.T, c config) { measureService(t, c, time.Minute) }

// measureService compares one caller of `serve --query` with the SDK, and then has many call it for a while.
func measureService(t *testing.T, c config, duration time.Duration) load {
	s := newStage(t, c)
	program, index := c.program(t), s.url(".service/")
	build := exec.Command(program, "create", s.url("/"), "--index", index, "--key", "request_id")
	build.Env = s.directEnv
	runWatched(t, build)
	server := startService(t, c, s, exec.Command(program, "serve", s.url("/"), "--index", index, "--query", "--listen", "127.0.0.1:0"))
	c.printf("%d Parquet files of %d rows, on MinIO behind %v and %d MB/s a response\n", c.files, c.rows, requestTime, responseSpeed/1_000_000)
	id := func(i int) string { return guid(spread(i, c.files*c.rows)) }

	ds := open(t, s.url("/"), chunkdex.Options{Index: index})
	defer ds.Close()
	var bySDK, byHTTP []sample
	for i := range warmUps + c.lookups {
		bySDK = append(bySDK, s.measure(func() { find(t, ds, id(i), 1, logColumns) }))
		byHTTP = append(byHTTP, s.measure(func() { check(t, server.find(id(i), 1)) }))
	}
	sdk, overHTTP := medians(bySDK[warmUps:]), medians(byHTTP[warmUps:])
	line := func(name string, s sample) string {
		return fmt.Sprintf("%s\t%.1f ms\t%d\t%d", name, milliseconds(s.time), s.requests, s.trips)
	}
	c.table(fmt.Sprintf("one caller, median of %d\ttime\trequests\tround trips", c.lookups), line("SDK", sdk), line("HTTP", overHTTP))

	s.proxy.Reset()
	l := server.load(t, duration, id)
	l.requests, l.peak = s.proxy.Requests(), peakMemory(server.pid)
	if len(l.times) == 0 {
		t.Fatal("no answer was right")
	}
	c.table("callers\tanswers\twrong or failed\ta second\t50th\t99th\trequests each\tpeak memory",
		fmt.Sprintf("%d for %v\t%d\t%d\t%.0f\t%.0f ms\t%.0f ms\t%.2f\t%v", serviceCallers, duration, len(l.times), l.wrong, float64(len(l.times))/duration.Seconds(),
			milliseconds(l.percentile(50)), milliseconds(l.percentile(99)), float64(l.requests)/float64(len(l.times)), l.peak))
	atMost(t, "wrong or failed answers", l.wrong, 0)
	atMost(t, "peak memory in MiB", int(l.peak), 511)
	if c.lookups > 1 { // one sample is only noise
		atMost(t, "milliseconds more than through the SDK", milliseconds(overHTTP.time-sdk.time), milliseconds(serviceOverhead))
	}
	return l
}

// A service is the program, serving queries.
type service struct {
	url    string
	pid    int
	client *http.Client
}

func startService(t *testing.T, c config, s *stage, cmd *exec.Cmd) *service {
	log, err := os.Create(filepath.Join(c.work, "service.log"))
	check(t, err)
	defer log.Close()
	cmd.Env, cmd.Stderr = append(slices.Clone(s.delayedEnv), "CHUNKDEX_QUERY_TOKEN="), log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	ready := regexp.MustCompile(`Search at (\S+)\n`)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		said, _ := os.ReadFile(log.Name())
		if match := ready.FindSubmatch(said); match != nil {
			return &service{string(match[1]), cmd.Process.Pid, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: serviceCallers}}}
		}
	}
	t.Fatalf("the service did not start; see %s", log.Name())
	return nil
}

// find reports an answer other than so many whole rows that hold the id, and a summary that calls them complete.
func (s *service) find(id string, rows int) error {
	response, err := s.client.Post(s.url+"v1/lookup", "application/json", strings.NewReader(`{"values":["`+id+`"]}`))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	lines := slices.Collect(bytes.Lines(body))
	right := len(lines) == rows+1
	for i, text := range lines {
		var line struct {
			Row     map[string]any
			Summary struct{ Complete bool }
		}
		err = cmp.Or(err, json.Unmarshal(text, &line))
		right = right && (i == rows && line.Summary.Complete || i < rows && line.Row["request_id"] == id && len(line.Row) == logColumns)
	}
	if err != nil || !right {
		return fmt.Errorf("looking up %s gave %s %q: %w", id, response.Status, body, err)
	}
	return nil
}

// load has each caller ask again as soon as it is answered. Every tenth id is absent.
func (s *service) load(t *testing.T, duration time.Duration, present func(int) string) (l load) {
	var mu sync.Mutex
	var callers sync.WaitGroup
	end := time.Now().Add(duration)
	for caller := range serviceCallers {
		callers.Go(func() {
			for i := caller; time.Now().Before(end); i += serviceCallers {
				id, rows := present(i), 1
				if i%10 == 0 {
					id, rows = absentGUID(i), 0
				}
				began := time.Now()
				err := s.find(id, rows)
				took := time.Since(began)
				mu.Lock()
				if err == nil {
					l.times = append(l.times, took)
				} else if l.wrong++; l.wrong == 1 {
					t.Error(err)
				}
				mu.Unlock()
			}
		})
	}
	callers.Wait()
	slices.Sort(l.times)
	return l
}
