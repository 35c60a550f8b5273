package chunkdex_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex"
)

var lastDay = time.Date(2025, 12, 31, 0, 0, 0, 0, time.UTC)

// datedLake has so many files for each of the days up to lastDay, in folders that a time layout names.
func datedLake(t *testing.T, layout string, days, files int, def chunkdex.Definition) *testLake {
	l := newTestLake(t, nil)
	for n := range days * files {
		l.put(fmt.Sprintf("%s%05d.csv", lastDay.AddDate(0, 0, n/files+1-days).Format(layout), n), fmt.Sprintf("id,n\nid%d,1\n", n))
	}
	def.Keys = []string{"id"}
	l.create(def)
	return l
}

// inBubble runs a test on a fake clock. The shared compressors must have made their channels before.
func inBubble(t *testing.T, test func(*testing.T)) {
	datedLake(t, "2006/01/02/", 2, 50, chunkdex.Definition{}).ids(byValue("id1"))
	synctest.Test(t, test)
}

// ids returns the sorted ids that a cold handle answers with.
func (l *testLake) ids(q chunkdex.Query) (ids []string, summary chunkdex.Summary) {
	l.t.Helper()
	result := l.open().Query(l.t.Context(), q)
	for row, err := range result.Rows() {
		if err != nil {
			l.t.Fatal(err)
		}
		ids = append(ids, fmt.Sprint(row.Get("id")))
	}
	slices.Sort(ids)
	return ids, result.Summary()
}

func TestTwentyThousandDatedFiles(t *testing.T) {
	for layout, where := range map[string]string{
		"dt=2006-01-02/":             "dt = '2025-10-01'",
		"year=2006/month=01/day=02/": "year = 2025 AND month = 10 AND day = 1",
	} {
		inBubble(t, func(t *testing.T) {
			l := datedLake(t, layout, 400, 50, chunkdex.Definition{Freshness: "recent"})
			listed := time.Now()
			time.Sleep(time.Hour)
			old := time.Date(2025, 10, 1, 0, 0, 0, 0, time.UTC)
			for id, day := range map[string]time.Time{"today": lastDay, "tomorrow": lastDay.AddDate(0, 0, 1), "old": old} {
				l.put(day.Format(layout)+"new.csv", "id,n\n"+id+",2\n")
			}
			expect := func(q chunkdex.Query, listings int, partial bool, want ...string) {
				t.Helper()
				var got []string
				var summary chunkdex.Summary
				cost := l.measure(func() { got, summary = l.ids(q) })
				if !slices.Equal(got, want) || cost.listings > listings || summary.Partial != partial || partial && !summary.ListedInFull.Equal(listed) {
					t.Errorf("%s, %+v: got %q with %+v and %+v, want %q with at most %d listings", layout, q, got, cost, summary, want, listings)
				}
			}
			q := byValue("id7", "today", "tomorrow", "old")
			expect(q, 2, true, "id7", "today", "tomorrow")
			q.Freshness = "full"
			expect(q, 30, false, "id7", "old", "today", "tomorrow")
			q.Where = chunkdex.Where(where)
			expect(q, 3, true, "old")

			// An event makes a folder active until a refresh finds that it has been quiet for a day.
			ok(l.open().Ingest(t.Context(), []string{old.Format(layout) + "new.csv"}))
			l.put(old.Format(layout)+"newer.csv", "id,n\nolder,2\n")
			expect(byValue("old", "older"), 12, true, "old", "older")
			time.Sleep(25 * time.Hour)
			l.put(lastDay.Format(layout)+"newer.csv", "id,n\nlater,2\n")
			ok(l.open().Refresh(t.Context(), nil))
			listed = time.Now().Truncate(time.Millisecond)
			expect(byValue("old", "older", "later"), 2, true, "later", "old", "older")
		})
	}
}

func TestRecentListsEachFolderBeingWrittenOnce(t *testing.T) {
	const series = 4
	for _, days := range []int{22, 44} {
		inBubble(t, func(t *testing.T) {
			l := newTestLake(t, nil)
			folder := func(s, day int) string {
				return fmt.Sprintf("AWSLogs/%012d/CloudTrail/us-east-1/%s", s, lastDay.AddDate(0, 0, day).Format("2006/01/02/"))
			}
			for n := range series * days * 50 {
				l.put(fmt.Sprintf("%s%d.csv", folder(n/50/days, -n/50%days), n), fmt.Sprintf("id,n\nid%d,1\n", n))
			}
			l.create(chunkdex.Definition{Keys: []string{"id"}})
			for s := range series {
				l.put(folder(s, s%2)+"new.csv", "id,n\nnew,1\n")
			}
			var got []string
			cost := l.measure(func() { got, _ = l.ids(chunkdex.Query{Values: []string{"new"}, Freshness: "recent"}) })
			if len(got) != series || cost.listings != series || cost.trips > 4 {
				t.Errorf("with %d days: found %d files of %d, with %+v", days, len(got), series, cost)
			}
		})
	}
}

func TestSharedListingIsNeverLessThanWasAskedFor(t *testing.T) {
	l := datedLake(t, "dt=2006-01-02/", 60, 50, chunkdex.Definition{Freshness: "recent"})
	l.put("dt=2025-11-20/new.csv", "id,n\nnew,2\n")
	ds := l.open(func(o *chunkdex.Options) { o.MaxStaleness = time.Hour })
	q := byValue("new")
	wantRows(t, ds, q)
	q.Freshness, q.Where = "full", chunkdex.Where("dt = '2025-12-30'")
	wantRows(t, ds, q)
	q.Where = chunkdex.Predicate{}
	wantRows(t, ds, q, `{"id":"new","n":"2","dt":"2025-11-20"}`)
}

func TestTheReleasesCommitsLeadToAFullListing(t *testing.T) {
	files := map[string]string{}
	for n := range 1200 {
		files[fmt.Sprintf("app/dt=2025-01-%02d/%d.csv", 1+n/40, n)] = fmt.Sprintf("id,n\nid%d,1\n", n)
	}
	l := newSharedLake(t, files)
	ok(l.open().Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}, Freshness: "recent"}, nil))
	expect := func(id string, partial bool) {
		t.Helper()
		result := l.open().Query(t.Context(), byValue(id))
		if counts := ok(result.Counts()); counts[0] != 1 || result.Summary().Partial != partial {
			t.Errorf("%s has %d rows, and the summary %+v", id, counts[0], result.Summary())
		}
	}
	l.put("app/dt=2025-02-01/a.csv", "id,n\ntomorrow,1\n")
	expect("tomorrow", true)
	l.release(0, "Indexed 1 file", "refresh")
	l.put("app/dt=2025-01-02/a.csv", "id,n\nlate,1\n")
	expect("late", false)
	ok(l.open().Refresh(t.Context(), nil))
	expect("late", true)
}
