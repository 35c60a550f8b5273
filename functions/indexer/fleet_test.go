package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest"
	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

const delay = 30 * time.Millisecond

// A fleet is many indexer processes on one MinIO.
type fleet struct {
	*triggertest.Folder
	t        testing.TB
	store    *storetest.Server
	recorder *triggertest.Recorder // sees the writers' calls alone
	writers  []*lambdaInstance
}

func startFleet(t testing.TB, writers int, delay time.Duration) *fleet {
	f := &fleet{t: t, store: storetest.MinIO(t)}
	f.store.Setenv(t)
	f.store.MakeBucket(t, "data")
	f.store.MakeBucket(t, "index")
	f.Folder = triggertest.OpenFolder(t, "s3://data/", "s3://index/")
	f.recorder = triggertest.Record(t, f.store.Endpoint)
	f.recorder.Intercept(func(*http.Request) int {
		time.Sleep(delay)
		return 0
	})
	env := append((&storetest.Server{Endpoint: f.recorder.Endpoint}).Env(), f.Env()...)
	for range writers {
		f.writers = append(f.writers, startLambda(t, os.Args[0], env...))
	}
	return f
}

// each has the writers share jobs 0 to n-1.
func (f *fleet) each(n int, job func(writer *lambdaInstance, i int)) {
	jobs := make(chan int)
	var group sync.WaitGroup
	for _, writer := range f.writers {
		group.Go(func() {
			for i := range jobs {
				job(writer, i)
			}
		})
	}
	for i := range n {
		jobs <- i
	}
	close(jobs)
	group.Wait()
}

func (f *fleet) deliver(writer *lambdaInstance, notices ...string) {
	if reply, err := writer.Invoke(triggertest.Batch(notices...)); err != nil || reply != allDone {
		f.t.Errorf("an invocation failed: %s %v", reply, err)
	}
}

// lostCommits counts at the store, so that it does not rest on the writers' own figures. It takes in
// the refusals with which writers check that the store honours conditions.
func lostCommits(calls []triggertest.Call) (lost int) {
	for _, call := range calls {
		if call.Operation == "PutObject" && (call.Status == http.StatusPreconditionFailed || call.Status == http.StatusConflict) {
			lost++
		}
	}
	return lost
}

// coldLookup finds an id from a new handle behind the delay.
func (f *fleet) coldLookup(id string) (calls []triggertest.Call, roundTrips int) {
	recorder := triggertest.Record(f.t, f.store.Endpoint)
	// The delay is long so that a busy machine does not make parallel requests look like a chain.
	proxy := storetest.Delay(recorder.Endpoint, 5*delay)
	f.t.Cleanup(proxy.Close)
	(&storetest.Server{Endpoint: proxy.Endpoint}).Setenv(f.t)
	defer f.store.Setenv(f.t)
	f.Expect(1, id)
	return recorder.Take(), proxy.RoundTrips()
}

func fileName(i int) string { return fmt.Sprintf("dt=%d/part %04d.csv", i%7, i) }

func id(file, row int) string {
	return uuid.NewSHA1(uuid.Nil, fmt.Append(nil, file, row)).String()
}

func TestManyWriters(t *testing.T) {
	const files, reborn = 200, 40
	f := startFleet(t, 16, 0)

	// Some files are indexed, deleted and written again before their delete event comes.
	var notices, oldIDs, ids []string
	f.each(reborn, func(writer *lambdaInstance, i int) {
		f.Upload(fileName(i), id(i, -1), "everywhere")
		f.deliver(writer, events.Encode("data", fileName(i)))
		f.Delete(fileName(i))
	})
	f.recorder.Take()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		f.Upload(fileName(i), id(i, 0), "everywhere")
		ids = append(ids, id(i, 0))
		created := events.Encode("data", fileName(i))
		notices = append(notices, created)
		if random.IntN(4) == 0 {
			notices = append(notices, created)
		}
		if i < reborn {
			oldIDs = append(oldIDs, id(i, -1))
			notices = append(notices, strings.Replace(created, "ObjectCreated:Put", "ObjectRemoved:Delete", 1))
		}
	}
	random.Shuffle(len(notices), func(i, j int) { notices[i], notices[j] = notices[j], notices[i] })
	f.each(len(notices), func(writer *lambdaInstance, i int) { f.deliver(writer, notices[i]) })

	lost := lostCommits(f.recorder.Take())
	if lost > 3*files {
		t.Errorf("%d commits were lost, over 3 a file", lost)
	}
	f.Expect(1, ids...)
	f.Expect(0, oldIDs...)
	f.Expect(files, "everywhere")
	if pending := f.Pending(); len(pending) > 0 {
		t.Errorf("the index is behind on %q", pending)
	}
	if status, err := f.Open().Status(t.Context()); err != nil || status.Files != files || status.Rows != 2*files {
		t.Errorf("not every file is live exactly once: %+v, %v", status, err)
	}
	if _, err := f.Open().Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}); err != nil {
		t.Error(err)
	}
	for _, i := range []int{0, files / 2, files - 1} {
		calls, trips := f.coldLookup(ids[i])
		if len(calls) > 30 || trips > 5 {
			t.Errorf("a lookup is over 30 requests or 5 round trips: %v", calls)
		}
		t.Logf("a lookup took %d requests in %d round trips", len(calls), trips)
	}
	t.Logf("%d events lost %d commits", len(notices), lost)
}

// BenchmarkFleet has each writer upload files of 1,000 ids and then take their events, as fast as it
// can. Run it with -benchtime 1x.
func BenchmarkFleet(b *testing.B) {
	for _, c := range []struct{ writers, batch, files int }{{1, 1, 64}, {16, 1, 512}, {64, 1, 512}, {16, 10, 1280}, {64, 10, 1920}} {
		b.Run(fmt.Sprintf("writers=%d/batch=%d", c.writers, c.batch), func(b *testing.B) {
			f := startFleet(b, c.writers, delay)
			far := storetest.Delay(f.store.Endpoint, delay)
			b.Cleanup(far.Close)
			(&storetest.Server{Endpoint: far.Endpoint}).Setenv(b)
			reader := f.Open()

			var mu sync.Mutex
			var lags []time.Duration
			var lookups sync.WaitGroup
			find := func(id string, uploaded time.Time) {
				if rows, err := f.Count(reader, id); rows != 1 || err != nil {
					b.Errorf("an acknowledged file gave %d rows: %v", rows, err)
				}
				mu.Lock()
				defer mu.Unlock()
				lags = append(lags, time.Since(uploaded))
			}
			files, cpuBefore := 0, cpuTime()
			for b.Loop() {
				f.each(c.files/c.batch, func(writer *lambdaInstance, job int) {
					first := files + job*c.batch
					notices := f.uploadBatch(first, c.batch)
					uploaded := time.Now()
					f.deliver(writer, notices...)
					if job%4 == 0 {
						lookups.Go(func() { find(id(first, 0), uploaded) })
					}
				})
				files += c.files
			}
			lookups.Wait()

			slices.Sort(lags)
			calls := f.recorder.Take()
			b.ReportMetric(float64(files)/b.Elapsed().Seconds(), "files/s")
			b.ReportMetric((cpuTime()-cpuBefore).Seconds()*1000/float64(files), "cpu-ms/file")
			b.ReportMetric(lags[len(lags)/2].Seconds(), "found-p50-s")
			b.ReportMetric(lags[len(lags)*95/100].Seconds(), "found-p95-s")
			b.ReportMetric(float64(lostCommits(calls))/float64(files), "lost/file")
			reportCalls(b, calls, files, "file")
			calls, _ = f.coldLookup(id(0, 0))
			reportCalls(b, calls, 1, "lookup")
		})
	}
}

func (f *fleet) uploadBatch(first, files int) (notices []string) {
	for file := first; file < first+files; file++ {
		ids := make([]string, 1000)
		for row := range ids {
			ids[row] = id(file, row)
		}
		f.Upload(fileName(file), ids...)
		notices = append(notices, events.Encode("data", fileName(file)))
	}
	return notices
}

// reportCalls gives requests in all, and in the two classes that S3 charges for.
func reportCalls(b *testing.B, calls []triggertest.Call, n int, per string) {
	counts := map[string]int{"requests": len(calls)}
	for _, call := range calls {
		switch call.Operation {
		case "GetObject", "HeadObject", "HeadBucket":
			counts["get+head"]++
		case "DeleteObject", "AbortMultipartUpload":
		default:
			counts["put+list"]++
		}
	}
	for class, count := range counts {
		b.ReportMetric(float64(count)/float64(n), class+"/"+per)
	}
}

// cpuTime sums this process's with its children's, which are MinIO and the writers. It is 0 except on Linux.
func cpuTime() (total time.Duration) {
	const tick = 10 * time.Millisecond
	self := strconv.Itoa(os.Getpid())
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is sound
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // the process may have ended
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 12 && (fields[1] == self || path == "/proc/"+self+"/stat") {
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			total += time.Duration(user+system) * tick
		}
	}
	return total
}
