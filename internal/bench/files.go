package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

const smallColumns = 3

// smallFile returns a CSV file in which key gives the number of each row's GUID.
func smallFile(rows int, key func(row int) int) []byte {
	text := []byte("request_id,status,latency_ms\n")
	for row := range rows {
		n := key(row)
		text = fmt.Appendf(appendGUID(text, n), ",%d,%d\n", 200+spread(n, 4)*100, spread(n+row, 1000))
	}
	return text
}

// uniqueFile returns the n-th of some files whose GUIDs are numbered from 0.
func uniqueFile(n, rows int) []byte {
	return smallFile(rows, func(row int) int { return n*rows + row })
}

var fileOperations = [...]string{"create", "refresh, nothing to do", "cold lookup", "cold lookup, indexed only"}

// filesSuite returns the cost of each of fileOperations, for a tenth of the files and for all.
func filesSuite(t *testing.T, c config) (costs [2][len(fileOperations)]cost) {
	counts := [2]int{max(c.files/10, 1), c.files}
	for i, files := range counts {
		simulate(t, func(t *testing.T) { costs[i] = countFiles(t, files, c.rows) })
		for op, timed := range timeFiles(t, c.scratch(t, "files"), files, c.rows) {
			costs[i][op].cpu = timed.cpu
		}
	}
	lines := []string{"\tfiles\trequests\tlistings\tround trips\tCPU time"}
	for op, name := range fileOperations {
		for i, files := range counts {
			x := costs[i][op]
			lines = append(lines, fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%.1f ms", name, files, x.requests, x.listings, x.trips, milliseconds(x.cpu)))
		}
		atMost(t, name+": requests", costs[1][op].requests, 11*costs[0][op].requests)
	}
	c.table(lines...)
	atMost(t, "round trips of a lookup that lists", costs[1][2].trips, 6)
	return costs
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func countFiles(t *testing.T, files, rows int) [len(fileOperations)]cost {
	var m meter
	bucket := faulty.New().Bucket(m.hook)
	for i := range files {
		put(t, bucket, partName(i, "csv"), uniqueFile(i, rows))
	}
	return measureFiles(t, files, rows, m.measure, func(indexedOnly bool) *chunkdex.Dataset {
		return open(t, "", chunkdex.Options{DataBucket: bucket, IndexedOnly: indexedOnly})
	})
}

// timeFiles uses real files, since the store in memory slows as it outgrows the processor's cache.
func timeFiles(t *testing.T, folder string, files, rows int) [len(fileOperations)]cost {
	for i := range files {
		check(t, os.WriteFile(filepath.Join(folder, partName(i, "csv")), uniqueFile(i, rows), 0o666))
	}
	timed := func(work func()) cost {
		began := cpuTime()
		work()
		return cost{cpu: cpuTime() - began}
	}
	return measureFiles(t, files, rows, timed, func(indexedOnly bool) *chunkdex.Dataset {
		return open(t, folder, chunkdex.Options{IndexedOnly: indexedOnly})
	})
}

func measureFiles(t *testing.T, files, rows int, measure func(func()) cost, cold func(indexedOnly bool) *chunkdex.Dataset) [len(fileOperations)]cost {
	// repeat gives the worst counts and the median time.
	repeat := func(times int, work func(i int)) (all cost) {
		runtime.GC()
		var each []cost
		for i := range times {
			one := measure(func() { work(i) })
			all, each = all.worst(one), append(each, one)
		}
		all.cpu = median(each, func(c cost) time.Duration { return c.cpu })
		return all
	}
	return [...]cost{
		repeat(1, func(int) { create(t, cold(false), byRequestID, files*rows) }),
		repeat(9, func(int) {
			result, err := cold(false).Refresh(t.Context(), nil)
			if err != nil || result.Indexed+result.Removed > 0 {
				t.Fatalf("refresh: %+v, %v", result, err)
			}
		}),
		repeat(9, func(i int) { find(t, cold(false), guid(spread(i, files*rows)), 1, smallColumns) }),
		repeat(9, func(i int) { find(t, cold(true), guid(spread(i, files*rows)), 1, smallColumns) }),
	}
}

func median[T any, N cmp.Ordered](all []T, figure func(T) N) N {
	sorted := slices.SortedFunc(slices.Values(all), func(a, b T) int { return cmp.Compare(figure(a), figure(b)) })
	return figure(sorted[len(sorted)/2])
}
