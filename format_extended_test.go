package chunkdex_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// testdata/format-v1-extended holds datasets that use what the second release added to format 1. Never write them again.
func extendedSample(t *testing.T, name string) *testLake {
	disk := ok(faulty.Load(t.Context(), os.DirFS("testdata/format-v1-extended/"+name)))
	return &testLake{t: t, disk: disk, direct: disk.Bucket(nil)}
}

// Row n of the folder has sampleID(n), the time n seconds into 2026, the user "Annn@Example.com" and
// the note "Order-n was shippednto Zürich". Rows of JSON lines also have who.ip, which is 10.0.0.n.
//
//	a.jsonl.bz2 0-19, b.csv.xz 20-39, c.zip 40-59 as CSV and 60-79, d.tar.gz 80-99, e.json.gz 100-119 under "Records",
//	f.jsonl.lz4 120-139, g.avro 140-159, h.log 160-179, day=2/i.jsonl 180
func wantExtendedAnswers(t *testing.T, ds *chunkdex.Dataset) {
	t.Helper()
	want := func(q chunkdex.Query, numbers ...int) {
		t.Helper()
		var rows []string
		for _, n := range numbers {
			rows = append(rows, fmt.Sprintf(`{"id":%q}`, sampleID(n)))
		}
		wantRows(t, ds, unscanned(q, "id"), rows...)
	}
	for _, n := range []int{15, 35, 55, 75, 95, 115, 135, 155, 175, 180} {
		want(chunkdex.Query{Keys: []string{"id"}, Values: []string{sampleID(n)}}, n)
		want(chunkdex.Query{Keys: []string{"user"}, Values: []string{fmt.Sprintf("ANN%d@example.COM", n)}, IgnoreCase: true}, n)
		want(chunkdex.Query{Keys: []string{"note"}, Values: []string{fmt.Sprint("order-", n)}, IgnoreCase: true}, n)
		want(chunkdex.Query{Keys: []string{"note"}, Values: []string{fmt.Sprintf("pped%dto Zü", n)}, Contains: true}, n)
		want(byValue(fmt.Sprintf("Ann%d@Example.com", n)), n)
	}
	want(chunkdex.Query{Keys: []string{"who.ip"}, Values: []string{"10.0.0.75"}}, 75)
	want(byValue(sampleID(181)))
	newYear := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	want(chunkdex.Query{Since: newYear.Add(19 * time.Second), Until: newYear.Add(21 * time.Second)}, 19, 20)
}

func TestExtendedSampleOpens(t *testing.T) {
	ds := extendedSample(t, "folder").open()
	var indexes []string
	for _, index := range ok(ds.Status(t.Context())).Indexes {
		indexes = append(indexes, index.Name+" "+index.State)
	}
	if slices.Sort(indexes); !slices.Equal(indexes, []string{
		"all current", "key:id current", "key:user current", "key:who.ip current", "substrings:note current", "tokens:note current", "zones current",
	}) {
		t.Errorf("the indexes are %q", indexes)
	}
	wantExtendedAnswers(t, ds)
	if verified := ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true})); verified.Rows != 181 {
		t.Errorf("verified %+v", verified)
	}
	const checkpoint = 6 // outlived a thinning of history, and is older than row 180
	wantRows(t, ds, unscanned(chunkdex.Query{Values: []string{sampleID(15), sampleID(180)}, At: checkpoint}, "n"), `{"n":15}`)
}

func TestExtendedSampleTakesWrites(t *testing.T) {
	l := extendedSample(t, "folder")
	ds := l.open()
	l.put("day=3/j.jsonl", `{"id":"new"}`)
	wantRows(t, ds, byValue("new"), `{"id":"new","day":"3"}`)
	if refreshed := ok(ds.Refresh(t.Context(), nil)); refreshed.Indexed != 1 {
		t.Errorf("refreshed %+v", refreshed)
	}
	ok(ds.Compact(t.Context(), nil))
	ok(ds.Purge(t.Context()))
	ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
	wantExtendedAnswers(t, l.open())
}

// The ids k0 to k1999 lie in four segments, whose merge is planned and partly done.
func TestExtendedSampleOfAJob(t *testing.T) {
	ds := extendedSample(t, "job").open()
	for _, segments := range []int{4, 1} {
		if got := ok(ds.Status(t.Context())).Segments; len(got) != segments {
			t.Errorf("there are %d segments, want %d", len(got), segments)
		}
		wantRows(t, ds, unscanned(byValue("k0", "k1999", "k2000"), "id"), `{"id":"k0"}`, `{"id":"k1999"}`)
		ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
		ok(ds.Ingest(t.Context(), ok(ds.Plan(t.Context()))))
	}
}

// Each table had the names n0 to n7, and has lost n1. n8 is in a file that it never committed.
func TestExtendedSamplesOfTables(t *testing.T) {
	for _, name := range []string{"delta", "iceberg", "hudi"} {
		t.Run(name, func(t *testing.T) {
			ds := extendedSample(t, name).open()
			wantRows(t, ds, unscanned(byValue("n0", "n1", "n7", "n8"), "id"), `{"id":0}`, `{"id":7}`)
			ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
			if refreshed := ok(ds.Refresh(t.Context(), nil)); refreshed.Indexed != 0 {
				t.Errorf("refreshed %+v", refreshed)
			}
		})
	}
}
