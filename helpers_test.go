package chunkdex_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// A testLake is a folder in memory, with the index in its default place, that
// records the requests made of it.
type testLake struct {
	t      *testing.T
	disk   *faulty.Disk
	direct *blob.Bucket

	mu    sync.Mutex
	delay time.Duration
	ops   []faulty.Op
}

func newTestLake(t *testing.T, files map[string]string) *testLake {
	l := &testLake{t: t, disk: faulty.New()}
	l.direct = l.disk.Bucket(nil)
	for name, content := range files {
		l.put(name, content)
	}
	return l
}

func ok[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (l *testLake) put(name, content string) {
	l.t.Helper()
	if err := l.direct.WriteAll(l.t.Context(), name, []byte(content), &blob.WriterOptions{ContentType: "a/b"}); err != nil {
		l.t.Fatal(err)
	}
}

func (l *testLake) remove(name string) {
	l.t.Helper()
	if err := l.direct.Delete(l.t.Context(), name); err != nil {
		l.t.Fatal(err)
	}
}

// open returns a cold handle.
func (l *testLake) open(change ...func(*chunkdex.Options)) *chunkdex.Dataset {
	opts := &chunkdex.Options{DataBucket: l.disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		l.mu.Lock()
		l.ops = append(l.ops, op)
		delay := l.delay
		l.mu.Unlock()
		time.Sleep(delay)
		return faulty.None
	})}
	for _, c := range change {
		c(opts)
	}
	ds := ok(chunkdex.Open(l.t.Context(), "", opts))
	l.t.Cleanup(func() { _ = ds.Close() })
	return ds
}

func (l *testLake) create(def chunkdex.Definition) *chunkdex.Dataset {
	l.t.Helper()
	ds := l.open()
	if _, err := ds.Create(l.t.Context(), def, nil); err != nil {
		l.t.Fatal(err)
	}
	return ds
}

type traffic struct{ trips, requests, dataReads, listings int }

// measure counts what work asks of the store. Round trips are exact only under
// synctest, where nothing but the requests takes time.
func (l *testLake) measure(work func()) (got traffic) {
	const delay = 30 * time.Millisecond
	l.mu.Lock()
	l.ops, l.delay = nil, delay
	l.mu.Unlock()
	began := time.Now()
	work()
	l.mu.Lock()
	defer l.mu.Unlock()
	got.trips, got.requests, l.delay = int(time.Since(began)/delay), len(l.ops), 0
	for _, op := range l.ops {
		if data := !strings.HasPrefix(op.Name, "_chunkdex/"); data && op.Kind == faulty.Read {
			got.dataReads++
		} else if data && op.Kind == faulty.List {
			got.listings++
		}
	}
	return got
}

// gathered returns the rows as sorted lines of JSON, and the error that ended them.
func gathered(rows iter.Seq2[chunkdex.Row, error]) (lines []string, err error) {
	defer func() { slices.Sort(lines) }()
	for row, err := range rows {
		if err != nil {
			return lines, err
		}
		lines = append(lines, row.String())
	}
	return lines, nil
}

func wantRows(t *testing.T, ds *chunkdex.Dataset, q chunkdex.Query, want ...string) {
	t.Helper()
	got, err := gathered(ds.Query(t.Context(), q).Rows())
	if slices.Sort(want); err != nil || !slices.Equal(got, want) {
		t.Errorf("values %q where %v:\n got %v, %v\nwant %v", q.Values, q.Where, got, err, want)
	}
}

func byValue(values ...string) chunkdex.Query { return chunkdex.Query{Values: values} }
func byWhere(text string) chunkdex.Query      { return chunkdex.Query{Where: chunkdex.Where(text)} }

func randomGUID(r *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<16), r.Int64N(1<<48))
}

func parquetOf[T any](rows []T, options ...parquet.WriterOption) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		panic(err)
	}
	return file.String()
}
