package chunkdex_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex"
)

// fillWithRequests writes CSV files whose serial numbers rise, and returns their ids in order.
func fillWithRequests(l *testLake, files, rows int) (ids []string) {
	r := rand.New(rand.NewPCG(7, 7))
	for file := range files {
		var text strings.Builder
		text.WriteString("request_id,serial\n")
		for range rows {
			ids = append(ids, randomGUID(r))
			fmt.Fprintf(&text, "%s,%d\n", ids[len(ids)-1], len(ids)-1)
		}
		l.put(fmt.Sprintf("part-%06d.csv", file), text.String())
	}
	return ids
}

func (l *testLake) wantTraffic(what string, ds *chunkdex.Dataset, q chunkdex.Query, rows int, want traffic) {
	l.t.Helper()
	got := l.measure(func() {
		if lines, err := gathered(ds.Query(l.t.Context(), q).Rows()); err != nil || len(lines) != rows {
			l.t.Errorf("%s: %d rows, %v; want %d", what, len(lines), err, rows)
		}
	})
	if got != want {
		l.t.Errorf("%s: %+v, want %+v", what, got, want)
	}
}

func TestRequestsOfALookup(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1) // with some seeds of its hashes, a Bloom filter lets the absent id through
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, nil)
		ids := fillWithRequests(l, 40, 2000)
		l.create(chunkdex.Definition{Keys: []string{"request_id"}, ChunkBytes: 200, Tuning: map[string]string{"codec": "none"}})
		const absent = "00000000-0000-4000-8000-000000000000"

		// The manifest's listing, its copy and two for the folder; keys, beside the chunk table and metadata; the data.
		l.wantTraffic("cold", l.open(), byValue(ids[777]), 1, traffic{trips: 3, requests: 7, dataReads: 1, listings: 2})
		l.wantTraffic("absent", l.open(), byValue(absent), 0, traffic{trips: 2, requests: 6, listings: 2})
		l.wantTraffic("range", l.open(), byWhere("serial = 40000"), 1, traffic{trips: 4, requests: 7, dataReads: 1, listings: 2})

		warm := l.open()
		for _, id := range ids[:2] {
			ok(gathered(warm.Lookup(t.Context(), "request_id", id)))
		}
		l.wantTraffic("warm", warm, byValue(ids[50_000]), 1, traffic{trips: 2, requests: 5, dataReads: 1, listings: 2})
		l.wantTraffic("ruled out by the Bloom filter", warm, byValue(absent), 0, traffic{trips: 1, requests: 3, listings: 2})

		sharing := l.open(func(o *chunkdex.Options) { o.MaxStaleness = time.Minute })
		for _, id := range ids[:2] {
			ok(gathered(sharing.Lookup(t.Context(), "request_id", id)))
		}
		l.put("late.csv", "request_id\nlate\n")
		l.wantTraffic("within MaxStaleness", sharing, byValue(ids[9], "late"), 1, traffic{trips: 2, requests: 2, dataReads: 1})
		time.Sleep(time.Minute)
		wantRows(t, sharing, byValue("late"), `{"request_id":"late"}`)
	})
}

func TestManyValuesFetchEachChunkOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, nil)
		ids := fillWithRequests(l, 10, 5000)
		l.create(chunkdex.Definition{Keys: []string{"request_id"}, ChunkBytes: 10_000})
		got := l.measure(func() {
			if lines, err := gathered(l.open().Lookup(t.Context(), "request_id", ids...)); err != nil || len(lines) != len(ids) {
				t.Errorf("%d rows, %v", len(lines), err)
			}
		})
		if got.dataReads != 10 || got.requests > 20 {
			t.Errorf("%+v; want one read of each of 10 files, and 20 requests at most", got)
		}
	})
}

// DuckDB, for one, writes a whole row group of a column as one page.
func TestChunksThatShareAPageFetchItOnce(t *testing.T) {
	type row struct {
		N int64 `parquet:"n,plain"`
	}
	rows := make([]row, 300_000)
	file := parquetOf(rows, parquet.PageBufferSize(8<<20))
	l := newTestLake(t, map[string]string{"a.parquet": file})
	l.create(chunkdex.Definition{})
	result := l.open().Query(t.Context(), chunkdex.Query{Keys: []string{"n"}, Values: []string{"0"}})
	if counts := ok(result.Counts()); counts[0] != int64(len(rows)) {
		t.Errorf("%d rows", counts[0])
	}
	if cost := result.Summary().Cost; cost.Chunks != 15 || cost.Bytes > int64(len(file))+10_000 {
		t.Errorf("%+v for a file of %d bytes", cost, len(file))
	}
}

func TestRequestsDoNotGrowWithFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, nil)
		ids := fillWithRequests(l, 4500, 5)
		ds := l.create(chunkdex.Definition{Keys: []string{"request_id"}})
		ok(ds.Compact(t.Context(), nil))
		l.wantTraffic("indexed only", l.open(), chunkdex.Query{Values: ids[:1], IndexedOnly: true}, 1, traffic{trips: 3, requests: 5, dataReads: 1})

		listed := l.measure(func() { ok(gathered(l.open().Lookup(t.Context(), "", ids[0]))) })
		if listed.trips != 3 || listed.listings > 7 {
			t.Errorf("five pages of files: %+v; want 3 round trips and 7 listings at most", listed)
		}
		narrowed := l.measure(func() {
			wantRows(t, l.open(), chunkdex.Query{Values: ids[:1], Only: []string{"/part-00000*"}}, `{"request_id":"`+ids[0]+`","serial":"0"}`)
		})
		if narrowed.listings != 1 {
			t.Errorf("narrowed by a glob: %+v; want one listing", narrowed)
		}

		l.put("part-002222.csv", "request_id\nchanged\n")
		changed := l.measure(func() { wantRows(t, l.open(), byValue("changed"), `{"request_id":"changed"}`) })
		if extra := changed.requests - listed.requests; extra > 1 {
			t.Errorf("one changed file costs %d more requests; want only its range of the file table", extra)
		}
	})
}

func TestOldIndexObjectsAddNoListingPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, map[string]string{"2026/a.csv": "id\nk1\n", "logs/b.csv": "id\nk2\n"})
		l.create(chunkdex.Definition{Keys: []string{"id"}})
		lookup := func() { wantRows(t, l.open(), byValue("k1", "k2"), `{"id":"k1"}`, `{"id":"k2"}`) }
		before := l.measure(lookup)
		for i := range 5000 {
			l.put(fmt.Sprintf("_chunkdex/segments/%012x-AAAAAAAAAAAAAAAA.segment", i), "old")
		}
		if after := l.measure(lookup); after != before {
			t.Errorf("%+v with 5,000 old objects, and %+v without", after, before)
		}
	})
}
