package chunkdex_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

type reading struct {
	A      int64  `parquet:"a"`
	B      int64  `parquet:"b"`
	User   string `parquet:"user"`
	Status int64  `parquet:"status"`
}

// readings has 100 rows sorted on (a, b), in which b runs from 0 to 14.
func readings(user string) string {
	rows := make([]reading, 100)
	for i := range rows {
		rows[i] = reading{int64(i / 15), int64(i % 15), fmt.Sprint(user, i%50), 200}
	}
	rows[42].Status = 500
	return parquetOf(rows)
}

func TestExplainCreditsEachIndex(t *testing.T) {
	l := newTestLake(t, map[string]string{"day=1/f": readings("u"), "day=2/f": readings("v")})
	ds := l.create(chunkdex.Definition{Keys: []string{"user", "status"}, ClusterBy: []string{"a", "b"}, Statistics: []string{"status"}, ChunkRows: 10})
	for where, want := range map[string]struct {
		steps  string
		unused string
		rows   int
	}{
		"user = 'u7'":                  {"key:user -18, zones -0", "key:status: the query does not look for values in status", 2},
		"user = 'u7' AND a > 2":        {"key:user -18, zones -1, clustered -0", "", 1},
		"user = 'u7' OR status = 500":  {"key:status, key:user -16, zones -0", "clustered: the predicate gives no range of (a, b)", 4},
		"NOT user = 'u7'":              {"zones -0", "key:user: it serves only = and IN", 198},
		"day = 2 AND a = 0":            {"partition folders -10, zones -8, clustered -0", "", 15},
		"a = 3 AND b > 7":              {"zones -16, clustered -2", "", 14},
		"status = 200":                 {"zones -0", "key:status: it would not pay: statistics say that 99% of the rows match", 198},
		"user IN ('u7', 'v8', 'none')": {"key:user -16, zones -0", "", 4},
	} {
		result := ds.Query(t.Context(), byWhere(where))
		e := ok(result.Explain())
		var steps, unused []string
		for _, step := range e.Steps {
			steps = append(steps, fmt.Sprintf("%s -%d", step.Index, step.Removed))
		}
		for _, u := range e.Unused {
			unused = append(unused, u.Index+": "+u.Reason)
		}
		if got := strings.Join(steps, ", "); got != want.steps || want.unused != "" && !slices.Contains(unused, want.unused) {
			t.Errorf("%s: steps %q, unused %q", where, got, unused)
		}
		if rows := ok(gathered(result.Rows())); len(rows) != want.rows || result.Summary().Cost.Chunks != e.Read.Chunks || e.Total.Chunks != 20 {
			t.Errorf("%s: %d rows from %d chunks, explained as %+v", where, len(rows), result.Summary().Cost.Chunks, e.Read)
		}
	}
}

func TestKeyIndexServesAPredicateOnlyIfItCannotMiss(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "id,v\n007,a\n7.0,b\n7,c\n8,d\n"})
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}, ChunkBytes: 1})
	wantRows(t, ds, byWhere("id = 7"), `{"id":"007","v":"a"}`, `{"id":"7.0","v":"b"}`, `{"id":"7","v":"c"}`)
	wantRows(t, ds, byWhere("id = '007'"), `{"id":"007","v":"a"}`)
}

func TestUnsortedFileIsReportedAndStillServed(t *testing.T) {
	l := newTestLake(t, map[string]string{"up.csv": "n,v\n1,a\n2,a\n10,a\n", "down.csv": "n,v\n9,b\n2,b\n1,b\n", "mixed.csv": "n,v\n1,c\n3,c\n2,c\n"})
	ds := l.open()
	made := ok(ds.Create(t.Context(), chunkdex.Definition{ClusterBy: []string{"n"}, ChunkBytes: 1}, nil))
	if len(made.Unsorted) != 1 || made.Unsorted[0].Name != "mixed.csv" {
		t.Errorf("unsorted: %+v", made.Unsorted)
	}
	wantRows(t, ds, byWhere("n > 1 AND n <= 2"), `{"n":"2","v":"a"}`, `{"n":"2","v":"b"}`, `{"n":"2","v":"c"}`)
}

func TestEverChangingColumnsAreNeverMissed(t *testing.T) {
	l := newTestLake(t, nil)
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, "{\"c%d\":%[1]d}\n", i)
	}
	l.put("narrow.jsonl", text.String())
	l.put("wide.jsonl", strings.ReplaceAll(text.String(), "}\n{", ","))
	ds := l.create(chunkdex.Definition{ChunkBytes: 1000})
	for _, i := range []int{0, 700, 999, 2999} {
		if rows := ok(gathered(ds.Query(t.Context(), byWhere(fmt.Sprintf("c%d = %[1]d", i))).Rows())); len(rows) != 2 {
			t.Errorf("c%d: %d rows, want 2", i, len(rows))
		}
	}
}

func TestStatisticsLeaveOutDeletedFiles(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "n,v\n1,a\n2,a\n2,a\n,a\n", "b.csv": "n,v\n10,a\n", "c.csv": "n,v\n999,a\n"})
	ds := l.create(chunkdex.Definition{Statistics: []string{"n"}})
	l.remove("c.csv")
	ok(ds.Refresh(t.Context(), nil))
	for range 2 {
		s := ok(ds.Statistics(t.Context()))[0]
		if got := fmt.Sprint(s.Rows, s.Nulls, s.Distinct, " ", s.Min, " ", s.Max, s.Frequent); got != "5 1 3 1 10[{2 2}]" {
			t.Errorf("got %s", got)
		}
		ok(ds.Compact(t.Context(), nil))
	}
}

func TestPartitionFolders(t *testing.T) {
	l := newTestLake(t, map[string]string{
		"city=S%C3%A3o%20Paulo/a.csv":            "id\nk1\n",
		"city=__HIVE_DEFAULT_PARTITION__/a.json": `{"id":"k2"}`,
		"city=null/a.csv":                        "id\nk3\n",
		"city=Rome/own.csv":                      "id,city\nk4,Roma\n",
		"city=Rome/_SUCCESS":                     "id\nk5\n",
		"_delta_log/0.json":                      `{"id":"k6"}`,
	})
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}})
	wantRows(t, ds, byWhere("city = 'São Paulo'"), `{"id":"k1","city":"São Paulo"}`)
	wantRows(t, ds, byWhere("city IS NULL"), `{"id":"k2","city":null}`)
	wantRows(t, ds, byValue("k3", "k4", "k5", "k6"), `{"id":"k3","city":"null"}`, `{"id":"k4","city":"Roma"}`)
	if status := ok(ds.Status(t.Context())); len(status.Skipped) != 2 || len(status.Warnings) != 1 || !strings.Contains(status.Warnings[0], "Delta") {
		t.Errorf("%+v, %q", status.Skipped, status.Warnings)
	}
}
