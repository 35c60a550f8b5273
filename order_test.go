package chunkdex_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

type moment struct {
	N     int64     `parquet:"n"`
	At    time.Time `parquet:"ts,timestamp(millisecond)"`
	Score *int64    `parquet:"score,optional"`
}

// timelineLake has 600 events in chunks of 10, roughly in order of time, with each file's times in another spelling.
func timelineLake(t *testing.T, r *rand.Rand) ([]moment, *testLake) {
	events, start := make([]moment, 600), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for i := range events {
		events[i] = moment{N: int64(i), At: start.Add(time.Duration(i+r.IntN(3))*time.Hour + time.Duration(i)*time.Second)}
		if r.IntN(5) > 0 {
			events[i].Score = new(r.Int64N(200) - 50)
		}
	}
	files := map[string]string{"0.parquet": parquetOf(events[:100])}
	for file, spell := range []func(time.Time) string{
		func(at time.Time) string {
			return at.In(time.FixedZone("", 9*3600)).Format(`"2006-01-02T15:04:05Z07:00"`)
		},
		func(at time.Time) string { return fmt.Sprint(at.Unix()) },
		func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) },
		func(at time.Time) string { return fmt.Sprintf(`"%d"`, at.UnixNano()) },
		func(at time.Time) string { return at.Format(`"2006-01-02 15:04:05"`) },
	} {
		for _, e := range events[100*file+100:][:100] {
			score := "null"
			if e.Score != nil {
				score = fmt.Sprint(*e.Score)
			}
			files[fmt.Sprint(file+1, ".json")] += fmt.Sprintf(`{"n":%d,"ts":%s,"score":%s}`+"\n", e.N, spell(e.At), score)
		}
	}
	return events, newTestLake(t, files)
}

func TestPeriodsAndOrdersAgreeWithAPlainSort(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 2))
	events, l := timelineLake(t, r)
	ds := l.open()
	for round := range 200 {
		if round == 40 {
			l.create(chunkdex.Definition{ChunkRows: 10})
		}
		q := chunkdex.Query{Scan: true, Columns: []string{"n"}, Limit: []int64{0, 1, 7, 150, 1000}[r.IntN(5)]}
		if r.IntN(2) == 0 {
			q.Since = events[r.IntN(300)].At
		}
		if r.IntN(2) == 0 {
			q.Until = events[310+r.IntN(290)].At
		}
		modulus := int64(1)
		if r.IntN(3) == 0 {
			modulus, q.Where = 97, chunkdex.In("n", 0, 97, 194, 291, 388, 485, 582)
		}
		byScore, sign := r.IntN(2) == 0, []int{1, -1}[r.IntN(2)]
		suffix := map[int]string{1: "", -1: ":desc"}[sign]
		if q.OrderBy = []string{"ts" + suffix}; byScore {
			q.OrderBy = []string{"score" + suffix, "ts"}
		}
		kept := slices.DeleteFunc(slices.Clone(events), func(e moment) bool {
			return e.At.Before(q.Since) || !q.Until.IsZero() && !e.At.Before(q.Until) || e.N%modulus != 0
		})
		slices.SortFunc(kept, func(a, b moment) int {
			switch {
			case !byScore:
				return sign * a.At.Compare(b.At)
			case a.Score == nil && b.Score == nil:
				return a.At.Compare(b.At)
			case a.Score == nil:
				return 1
			case b.Score == nil:
				return -1
			}
			return cmp.Or(sign*cmp.Compare(*a.Score, *b.Score), a.At.Compare(b.At))
		})
		var want []int64
		for _, e := range kept[:min(len(kept), int(cmp.Or(q.Limit, 600)))] {
			want = append(want, e.N)
		}
		if got := numbersOf(t, ds.Query(t.Context(), q)); !slices.Equal(got, want) {
			t.Fatalf("%+v gives\n%v, want\n%v", q, got, want)
		}
	}
}

func TestZoneMapsServePeriodsAndTheNewestRows(t *testing.T) {
	events, l := timelineLake(t, rand.New(rand.NewPCG(13, 3)))
	ds := l.create(chunkdex.Definition{ChunkRows: 10})
	queries := []chunkdex.Query{{OrderBy: []string{"ts:desc"}, Limit: 10}, {OrderBy: []string{"n:desc"}, Limit: 10}}
	for file := 1; file < 6; file++ {
		queries = append(queries, chunkdex.Query{Since: events[100*file+41].At, Until: events[100*file+48].At})
	}
	for _, q := range queries {
		result := ds.Query(t.Context(), q)
		if rows := numbersOf(t, result); len(rows) < 3 || result.Summary().Cost.Chunks > 2 {
			t.Errorf("%+v gives %v from %d chunks", q, rows, result.Summary().Cost.Chunks)
		}
	}
}

func TestSortsAndCountsSpill(t *testing.T) {
	const rows, groups = 60_000, 40_000
	padding := strings.Repeat("x", 1000)
	var file strings.Builder
	for i := range rows {
		fmt.Fprintf(&file, `{"n":%d,"group":"%d%s"}`+"\n", i*7919%rows, i%groups, padding)
	}
	ds := newTestLake(t, map[string]string{"a.json": file.String()}).open()
	if got := numbersOf(t, ds.Query(t.Context(), chunkdex.Query{Scan: true, OrderBy: []string{"n"}})); len(got) != rows || !slices.IsSorted(got) {
		t.Errorf("there are %d rows, sorted: %v", len(got), slices.IsSorted(got))
	}
	var counts []int64
	for row, err := range ds.Query(t.Context(), chunkdex.Query{Scan: true, CountBy: []string{"group"}}).Rows() {
		counts = append(counts, ok(row, err).Get("rows").(int64))
	}
	if !slices.Equal(counts, slices.Concat(slices.Repeat([]int64{2}, rows-groups), slices.Repeat([]int64{1}, 2*groups-rows))) {
		t.Errorf("there are %d counts, which begin %v", len(counts), counts[:min(len(counts), 5)])
	}
}
