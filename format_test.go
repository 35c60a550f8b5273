package chunkdex_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// testdata/format-v1 is a lake with its index as format version 1 stored it. Never write it again.
// Row n has sampleID(n), a kind of odd or even, and the note "order-n was sent":
//
//	a.parquet 0-99, b.orc 100-199, day=1/c.csv 200-299, d.jsonl.gz 300-399
//	e.csv 400-409, deleted after version 2
//	f.jsonl.gz 410, whose note is the words w0 to w13999, so that its postings take an object of their own
func sampleLake(t *testing.T) *testLake {
	disk := ok(faulty.Load(t.Context(), os.DirFS("testdata/format-v1")))
	return &testLake{t: t, disk: disk, direct: disk.Bucket(nil)}
}

func sampleID(n int) string { return fmt.Sprintf("%08x-0000-4000-8000-00000000c0de", n) }

// wantSampleAnswers allows no scan, so every answer comes through the stored indexes.
func wantSampleAnswers(t *testing.T, ds *chunkdex.Dataset) {
	t.Helper()
	want := func(q chunkdex.Query, numbers ...int) {
		t.Helper()
		var rows []string
		for _, n := range numbers {
			rows = append(rows, fmt.Sprintf(`{"id":%q,"kind":%q}`, sampleID(n), [2]string{"even", "odd"}[n%2]))
		}
		q.Columns, q.MaxScan = []string{"id", "kind"}, -1
		wantRows(t, ds, q, rows...)
	}
	for _, n := range []int{0, 99, 150, 201, 399} {
		want(byValue(sampleID(n)), n)
		want(byValue(fmt.Sprint("order-", n)), n)
	}
	want(byValue("w13999"), 410)
	want(byValue(sampleID(405)))
	want(byWhere("n BETWEEN 99 AND 100 OR n > 398"), 99, 100, 399, 410)
	want(byWhere("day = 1 AND kind = 'odd' AND n < 204"), 201, 203)
}

func TestFormatVersion1Opens(t *testing.T) {
	l := sampleLake(t)
	ds := l.open()
	var indexes []string
	for _, index := range ok(ds.Status(t.Context())).Indexes {
		indexes = append(indexes, index.Name+" "+index.State)
	}
	if slices.Sort(indexes); !slices.Equal(indexes, []string{
		"by_id current", "clustered current", "key:id current", "key:kind current", "key:n deleted",
		"statistics current", "tokens:note current", "totals current", "zones current",
	}) {
		t.Errorf("the indexes are %q", indexes)
	}
	wantSampleAnswers(t, ds)
	if verified := ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true})); verified.Rows != 401 {
		t.Errorf("verified %+v", verified)
	}
	covered := l.measure(func() {
		wantRows(t, l.open(), chunkdex.Query{Keys: []string{"id"}, Values: []string{sampleID(150)}, Columns: []string{"n"}}, `{"n":150}`)
	})
	if covered.dataReads > 0 {
		t.Errorf("the covering index was not used: %+v", covered)
	}
	if n := ok(ds.Statistics(t.Context(), "n"))[0]; n.Rows != 401 || n.Min != "0" || n.Max != "410" {
		t.Errorf("the statistics are %+v", n)
	}
	var located []string
	for chunk, err := range ds.Locate(t.Context(), chunkdex.Query{Values: []string{sampleID(405)}, At: 2}) {
		located = append(located, ok(chunk, err).File)
	}
	if len(located) != 1 {
		t.Errorf("version 2 has the deleted row in %q", located)
	}
}

func TestFormatVersion1TakesWrites(t *testing.T) {
	l := sampleLake(t)
	ds := l.open()
	l.put("g.csv", "id,n,kind,note\nnew,-1,odd,late\n")
	ok(ds.Restore(t.Context(), "key:n"))
	if refreshed := ok(ds.Refresh(t.Context(), nil)); refreshed.Indexed != 1 {
		t.Errorf("refreshed %+v", refreshed)
	}
	if compacted := ok(ds.Compact(t.Context(), nil)); compacted.SegmentsAfter != 1 {
		t.Errorf("compacted %+v", compacted)
	}
	ok(ds.Purge(t.Context()))
	ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
	wantSampleAnswers(t, l.open())
	wantRows(t, l.open(), chunkdex.Query{Values: []string{"new"}, MaxScan: -1}, `{"id":"new","n":"-1","kind":"odd","note":"late"}`)
}
