package proof

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/manifest"
)

// filtered answers a condition with a cold handle, among the files whose id is "new".
func (l *lake) filtered(where string) (files []string, partial bool) {
	result := l.open(nil).Query(l.Context(), chunkdex.Query{Values: []string{"new"}, Where: chunkdex.Where(where)})
	for row, err := range result.Rows() {
		check(err)
		files = append(files, fmt.Sprint(row.Get("file")))
	}
	slices.Sort(files)
	return files, result.Summary().Partial
}

// folderLake indexes 2,400 files, spread over some folders.
func folderLake(t *testing.T, folders []string, content string) *lake {
	l := newLake(t)
	for n := range 2400 {
		l.put(fmt.Sprintf("%s/%d.txt", folders[n%len(folders)], n), []byte(content))
	}
	must(l.open(nil).Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil))
	return l
}

func (l *lake) putNew(folder string) {
	l.put(folder+"/new.csv", fmt.Appendf(nil, "id,file,size\nnew,%q,1\n", folder))
}

func numbered(count int, name func(n int) string) (names []string) {
	for n := range count {
		names = append(names, name(n))
	}
	return names
}

func dated(layout string) []string {
	return numbered(120, func(n int) string { return time.Date(2025, 9, 1+n, 0, 0, 0, 0, time.UTC).Format(layout) })
}

// Some folders of each layout are left out of the index. Then every folder gets a new file, and each
// condition must find the same of them as it does once they have all been indexed.
func TestFilterOnFoldersListsAllThatMayMatch(t *testing.T) {
	for _, c := range []struct{ folders, odd, tests []string }{
		{
			dated("dt=2006-01-02"),
			[]string{"dt=__HIVE_DEFAULT_PARTITION__", "DT=2025-10-05", "backfill/dt=2025-10-05", "dt=2025-10-05/hour=3", "dt=2025-10-05 00%3A00%3A00", "zz", "dt="},
			[]string{"dt = '2025-10-05'", "DT = DATE '2025-11-17'", "dt IS NULL", "dt > '2025-12-20'", "dt BETWEEN '2025-10-02' AND '2025-10-09'", "dt LIKE '2025-11-1%'", "dt LIKE '%-13'"},
		},
		{
			dated("dt=20060102"), nil,
			[]string{"dt = 20251005", "dt = '20251101'", "dt >= 20251220", "dt IN (20250930, 20251001)"},
		},
		{
			dated("year=2006/month=1/day=2"),
			[]string{"year=2026/month=1/day=1", "year=2025/month=8/day=5", "year=2025/month=10/day=5/hour=1"},
			[]string{"year = 2025 AND month = 10 AND day = 5", "month = 8", "month = 11 AND day > 25", "day = 13", "year = 2026", "month = 9 AND day < 3"},
		},
		{
			numbered(120, func(n int) string { return fmt.Sprintf("n=%03d", 7*n) }),
			[]string{"n=7", "n=07", "n=0007", "n=70", "n=-1", "n=1000"},
			[]string{"n = 7", "n = '007'", "n = 70", "n IN (14, 21, 1000)", "n < 30", "n > 800", "n > 20 AND n < 30", "n BETWEEN 400 AND 430"},
		},
		{
			numbered(120, func(n int) string { return fmt.Sprint("n=", n) }),
			[]string{"n=007", "n=250", "n=1000"},
			[]string{"n = 7", "n = 250", "n > 200", "n BETWEEN 31 AND 35", "n = 1000"},
		},
		{
			numbered(120, func(n int) string { return fmt.Sprintf("who=%c%c/part=%d", 'a'+n/6, 'a'+n%3, n%2) }),
			[]string{"who=ca%3Ax", "who=c%2Fd", "who=Ca", "who=%C3%A9", "who=ké", "who=k", "who=ka-b"},
			[]string{"who = 'ca:x'", "who = 'c/d'", "who = 'Ca'", "who = 'é'", "who LIKE 'k%'", "who = 'mb' AND part = 1", "who > 's'", "who = 'ka-b'"},
		},
	} {
		t.Run(c.tests[0], func(t *testing.T) {
			r := rand.New(rand.NewPCG(14, 2))
			l := folderLake(t, slices.DeleteFunc(slices.Clone(c.folders), func(string) bool { return r.IntN(3) == 0 }), "id,file,size\nold,x,1\n")
			for _, folder := range slices.Concat(c.folders, c.odd) {
				l.putNew(folder)
			}
			conditions := slices.Clone(c.tests)
			for range 12 {
				form := []string{"(%s) OR (%s)", "(%s) AND NOT (%s)", "NOT (NOT (%s) AND NOT (%s))", "(%s) OR size = 1 AND NOT (%s)"}[r.IntN(4)]
				conditions = append(conditions, fmt.Sprintf(form, c.tests[r.IntN(len(c.tests))], c.tests[r.IntN(len(c.tests))]))
			}
			got, narrowed := map[string][]string{}, 0
			for _, where := range conditions {
				var partial bool
				if got[where], partial = l.filtered(where); partial {
					narrowed++
				}
			}
			must(l.open(nil).Refresh(t.Context(), nil))
			for _, where := range conditions {
				if want, _ := l.filtered(where); !slices.Equal(got[where], want) {
					t.Errorf("%s found\n%q, want\n%q", where, got[where], want)
				}
			}
			if narrowed < len(c.tests)/2 {
				t.Errorf("only %d listings were narrowed, so little was tested", narrowed)
			}
		})
	}
}

func TestFilterListsAllWhereAFolderDoesNotSettleTheValue(t *testing.T) {
	const where = "dt = '2025-12-01'"
	for name, file := range map[string][2]string{
		"a column":            {"dt=2025-09-09/own.csv", "id,size,dt\nold,1,2025-09-09\n"},
		"in another case":     {"dt=2025-09-09/own.csv", "id,size,DT\nold,1,2025-09-09\n"},
		"a member":            {"dt=2025-09-09/own.json", `{"id":"a"}` + "\n" + `{"id":"b","dt":null}`},
		"a repeated key":      {"dt=2025-09-09/dt=2025-09-09/a.csv", "id,size\nold,1\n"},
		"one in another case": {"DT=2025-09-09/dt=2025-09-09/a.csv", "id,size\nold,1\n"},
		"an earlier release":  {},
	} {
		l := folderLake(t, dated("dt=2006-01-02"), "id,file,size\nold,x,1\n")
		if _, partial := l.filtered(where); !partial {
			t.Fatal("the listing was not narrowed to begin with")
		}
		if file[0] == "" {
			must(manifest.NewLog(indexStore(l)).Update(t.Context(), func(parent *manifest.Manifest) (*manifest.Manifest, error) {
				next := parent.Next("compact")
				next.Segments[0].Shadowed = nil
				return next, nil
			}))
			file = [2]string{"dt=2025-09-09/a.csv", "id,size\nold,1\n"}
		}
		l.put(file[0], []byte(file[1]))
		check(ingest(t.Context(), l.open(nil), file[0]))
		must(l.open(nil).Compact(t.Context(), nil))
		l.put("dt=2025-10-01/new.csv", []byte("id,file,size,dt\nnew,there,1,2025-12-01\n"))
		if got, _ := l.filtered(where); len(got) != 1 {
			t.Errorf("with %s, a new file with a column of its own was missed", name)
		}
	}
}
