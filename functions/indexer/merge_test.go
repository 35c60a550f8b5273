//go:build linux

package main

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

var (
	mergeIDs = flag.Int("merge-ids", 2_000_000, "the ids in TestMergeIsSharedAmongFunctions")
	mergeMB  = flag.Int("merge-mb", 1, "the MiB that a file of one of its functions may take")
)

// The kernel holds each function to its limit on files, so one that tried more of the merge would die.
func TestMergeIsSharedAmongFunctions(t *testing.T) {
	const segments, functions = 8, 3
	folder := triggertest.OpenFolder(t, t.TempDir(), t.TempDir())
	open := func(tempBytes int64) *chunkdex.Dataset {
		return must(chunkdex.Open(t.Context(), folder.Data, &chunkdex.Options{Index: folder.Index, TempBytes: tempBytes}))
	}
	each := *mergeIDs / segments
	for file := range segments {
		text := []byte(triggertest.Key + "\n")
		for n := file * each; n < (file+1)*each; n++ {
			text = append(strconv.AppendInt(text, int64(n), 10), '\n')
		}
		folder.Put(fileName(file), string(text))
		folder.Upload(fmt.Sprint("small", file, ".csv"), fmt.Sprint("small", file))
		must(open(1).Create(t.Context(), chunkdex.Definition{Keys: []string{triggertest.Key}}, nil))
	}
	pieces := must(open(int64(*mergeMB) << 20).Plan(t.Context()))
	before := must(folder.Open().Status(t.Context()))
	if len(before.Segments) != segments || len(pieces) < 2*segments {
		t.Fatalf("%d segments gave the pieces %q", len(before.Segments), pieces)
	}
	folder.Delete("small3.csv") // after the plan, so the merge holds a file that is gone

	limited := filepath.Join(t.TempDir(), "limited")
	if err := os.WriteFile(limited, fmt.Appendf(nil, "#!/bin/sh\nulimit -f %d\nexec '%s'\n", *mergeMB<<20/512, os.Args[0]), 0o755); err != nil {
		t.Fatal(err)
	}
	start := func() *lambdaInstance {
		return startLambda(t, limited, append(folder.Env(), fmt.Sprint("CHUNKDEX_TEMP_MB=", *mergeMB), "GOMEMLIMIT=64MiB")...)
	}
	queue := make(chan string, len(pieces)+1)
	queue <- "small3.csv"
	for _, piece := range pieces {
		queue <- piece
	}
	close(queue)
	var mu sync.Mutex
	var killed, peak int
	var slowest time.Duration
	var working sync.WaitGroup
	for range functions {
		function := start()
		working.Go(func() {
			var took time.Duration
			for turn := 0; ; turn++ {
				name, more := <-queue
				if !more {
					return
				}
				batch, died := triggertest.Batch(events.Encode("b", name)), 0
				if turn%3 == 1 { // it is killed somewhere within the piece, which then comes again
					victim := function
					time.AfterFunc(rand.N(took), victim.Kill)
					if _, err := victim.Invoke(batch); err != nil {
						died = 1
					}
					<-victim.Exited
					function = start()
				}
				began := time.Now()
				if reply, err := function.Invoke(batch); err != nil || reply != allDone {
					t.Errorf("%s gave %s, %v", name, reply, err)
				}
				took = time.Since(began)
				mu.Lock()
				killed, slowest, peak = killed+died, max(slowest, took), max(peak, peakKiB(function.Pid()))
				mu.Unlock()
			}
		})
	}
	working.Wait()

	after := must(folder.Open().Status(t.Context()))
	if len(after.Segments) != 1 || after.Files != 2*segments-1 || after.Rows != int64(segments*each+segments-1) {
		t.Errorf("the merge left %d segments, %d files and %d rows", len(after.Segments), after.Files, after.Rows)
	}
	folder.Expect(1, "0", "small4", fmt.Sprint(2*each+1), fmt.Sprint(segments*each-1))
	folder.Expect(0, "small3")
	must(folder.Open().Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
	must(folder.Open().Vacuum(t.Context(), &chunkdex.VacuumOptions{OlderThan: -1}))
	for _, name := range must(fs.Glob(os.DirFS(folder.Index), "segments/*")) {
		if strings.Contains(name, ".0") {
			t.Errorf("a vacuum left %s", name)
		}
	}
	t.Logf("%.0f MB in %d pieces; %d functions were killed in one; the slowest took %v, and the largest process %d MiB",
		float64(before.IndexBytes)/1e6, len(pieces), killed, slowest.Round(time.Millisecond), peak>>10)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func peakKiB(pid int) int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))
}
