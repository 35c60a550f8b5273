package sources_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/testing/tabletest"
)

type row = tabletest.Row

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A lake is a table's folder in memory. Every answer is asked of a new handle, and of one that has seen all the earlier states.
type lake struct {
	*testing.T
	disk   *faulty.Disk
	direct *blob.Bucket
	warm   *chunkdex.Dataset

	mu    sync.Mutex
	delay time.Duration
	ops   []faulty.Op
}

func newLake(t *testing.T) *lake {
	l := &lake{T: t, disk: faulty.New()}
	l.direct = l.disk.Bucket(nil)
	l.warm = l.open()
	return l
}

func (l *lake) put(name, content string) {
	if err := l.direct.WriteAll(l.Context(), name, []byte(content), &blob.WriterOptions{ContentType: "a/b"}); err != nil {
		l.Fatal(err)
	}
}

func (l *lake) read(name string) string { return string(must(l.direct.ReadAll(l.Context(), name))) }

func (l *lake) remove(name string) {
	if err := l.direct.Delete(l.Context(), name); err != nil {
		l.Fatal(err)
	}
}

func (l *lake) open() *chunkdex.Dataset {
	return must(chunkdex.Open(l.Context(), "", &chunkdex.Options{DataBucket: l.disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		l.mu.Lock()
		l.ops = append(l.ops, op)
		delay := l.delay
		l.mu.Unlock()
		time.Sleep(delay)
		return faulty.None
	})}))
}

var byName = chunkdex.Definition{Keys: []string{"name"}, ChunkRows: 2}

func (l *lake) create(def chunkdex.Definition) *chunkdex.RefreshResult {
	l.Helper()
	result, err := l.open().Create(l.Context(), def, nil)
	if err != nil {
		l.Fatal(err)
	}
	return result
}

func (l *lake) refresh(wantIndexed int64) {
	l.Helper()
	if result, err := l.open().Refresh(l.Context(), nil); err != nil || result.Indexed != wantIndexed || len(result.Unreadable) > 0 {
		l.Errorf("a refresh gave %+v, %v; want %d files indexed", result, err, wantIndexed)
	}
}

// watch returns the requests that work makes, and its round trips, which are exact only under synctest.
func (l *lake) watch(work func()) (ops []faulty.Op, trips int) {
	const delay = 30 * time.Millisecond
	l.mu.Lock()
	l.ops, l.delay = nil, delay
	l.mu.Unlock()
	began := time.Now()
	work()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delay = 0
	return l.ops, int(time.Since(began) / delay)
}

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

func where(text string, columns ...string) chunkdex.Query {
	return chunkdex.Query{Where: chunkdex.Where(text), Columns: columns}
}

func values(values ...string) chunkdex.Query { return chunkdex.Query{Values: values} }

// want checks an answer, and returns how many files were scanned for it.
func (l *lake) want(q chunkdex.Query, want ...string) (scanned int64) {
	l.Helper()
	slices.Sort(want)
	for _, ds := range []*chunkdex.Dataset{l.open(), l.warm} {
		result := ds.Query(l.Context(), q)
		if got, err := gathered(result.Rows()); err != nil || !slices.Equal(got, want) {
			l.Errorf("values %q where %v, warm %t:\n got %v, %v\nwant %v", q.Values, q.Where, ds == l.warm, got, err, want)
		}
		scanned = max(scanned, result.Summary().ScannedFiles)
	}
	return scanned
}

// wantIDs checks the ids of the rows that a predicate is true of.
func (l *lake) wantIDs(predicate string, ids ...int) (scanned int64) {
	l.Helper()
	var lines []string
	for _, id := range ids {
		lines = append(lines, fmt.Sprintf(`{"id":%d}`, id))
	}
	return l.want(where(predicate, "id"), lines...)
}

// wantRefusal checks that a query gives no row, and an error with some words in it.
func (l *lake) wantRefusal(q chunkdex.Query, words string) {
	l.Helper()
	for _, ds := range []*chunkdex.Dataset{l.open(), l.warm} {
		if got, err := gathered(ds.Query(l.Context(), q).Rows()); len(got) > 0 || err == nil || !strings.Contains(err.Error(), words) {
			l.Errorf("got %v, %v; want an error with %q", got, err, words)
		}
	}
}

// wantIncomplete checks that a query gives so many rows, and names one file, with some words in the reason.
func (l *lake) wantIncomplete(q chunkdex.Query, rows int, file, words string) {
	l.Helper()
	got, err := gathered(l.open().Query(l.Context(), q).Rows())
	incomplete, is := errors.AsType[*chunkdex.IncompleteError](err)
	if len(got) != rows || !is || len(incomplete.Files) != 1 || incomplete.Files[0].Name != file || !strings.Contains(incomplete.Files[0].Reason, words) {
		l.Errorf("got %v, %+v; want %d rows, and %s named with %q", got, err, rows, file, words)
	}
}

func (l *lake) warnings() string {
	result := l.open().Query(l.Context(), where("true"))
	must(gathered(result.Rows()))
	return strings.Join(result.Summary().Warnings, "\n")
}

// rowsOf returns a Parquet file with the ids from first to last, and the name n7 for the id 7.
func rowsOf(first, last int32) string {
	var rows []row
	for id := first; id <= last; id++ {
		rows = append(rows, row{ID: id, Name: fmt.Sprint("n", id)})
	}
	return tabletest.Parquet(rows...)
}
