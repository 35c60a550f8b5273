package proof

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/manifest"
)

// asEarlierRelease commits a version without the members that release 197f51b drops.
func (l *lake) asEarlierRelease() {
	must(manifest.NewLog(indexStore(l)).Update(l.Context(), func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("ingest")
		next.Recent.Activity = upkeep.Activity{}
		return next, nil
	}))
}

// A watchedLake has series of dated folders, and folders with no date. It knows from
// docs/freshness.md, and from nothing in the index, which files a recent answer must have.
type watchedLake struct {
	*lake
	random  *rand.Rand
	layouts []string
	today   time.Time
	skew    time.Duration // of the store's clock
	edition int

	written  map[string]time.Time // by the store's clock, the files that were written after the bulk load
	folders  map[string]folderOf  // by name
	pending  map[string]bool      // files whose last change the index has not been told of
	active   map[string]bool
	allKnown bool // an earlier release has committed since the last refresh
	listed   time.Time
}

type folderOf struct {
	series int // -1 for none
	day    time.Time
}

func (b *watchedLake) folder(series, daysAgo int) string {
	name, about := fmt.Sprintf("tenants/t%02d/", daysAgo+1), folderOf{series: -1}
	if series < len(b.layouts) {
		about = folderOf{series, b.today.AddDate(0, 0, -daysAgo)}
		name = about.day.Format(b.layouts[series])
	}
	b.folders[name] = about
	return name
}

func (b *watchedLake) upload(name string) {
	b.edition++
	b.write(name, b.edition, 1)
	b.written[name], b.pending[name] = time.Now().Add(b.skew), true
}

func (b *watchedLake) announce(name string) {
	check(ingest(b.Context(), b.open(nil), name))
	if delete(b.pending, name); b.files[name] != nil {
		b.active[path.Dir(name)+"/"] = true
	}
}

func (b *watchedLake) refresh() {
	b.listed = time.Now()
	must(b.open(nil).Refresh(b.Context(), nil))
	b.surveyed()
}

func (b *watchedLake) surveyed() {
	b.pending, b.active, b.allKnown = map[string]bool{}, map[string]bool{}, false
	newest := map[int]string{}
	for name := range b.files {
		folder := path.Dir(name) + "/"
		if at, ok := b.written[name]; ok && time.Now().Add(b.skew).Sub(at) < 24*time.Hour {
			b.active[folder] = true
		}
		if about := b.folders[folder]; about.series >= 0 && about.day.After(b.folders[newest[about.series]].day) {
			newest[about.series] = folder
		}
	}
	for _, folder := range newest {
		b.active[folder] = true
	}
}

// promised reports whether the answer must be of a file as it is now.
func (b *watchedLake) promised(name string) bool {
	own := path.Dir(name) + "/"
	for folder := range b.active {
		sibling := path.Dir(path.Dir(folder)) == path.Dir(path.Dir(own)) && folder <= own
		a, o := b.folders[folder], b.folders[own]
		if sibling || a.series >= 0 && a.series == o.series && a.day.Before(o.day) {
			return true
		}
	}
	return b.allKnown || !b.pending[name]
}

// expectPromise reports whether the listing was partial.
func (b *watchedLake) expectPromise() bool {
	ids := []string{"absent"}
	for name := range b.written {
		for edition := range b.edition + 1 {
			ids = append(ids, fmt.Sprintf("%s~%d~0", name, edition))
		}
	}
	result := b.open(nil).Query(b.Context(), chunkdex.Query{Values: ids})
	got := must(idsOf(result.Rows()))
	for name := range b.written {
		if rows := b.files[name]; rows != nil && b.promised(name) && !slices.Contains(got, rows[0].id) {
			b.Fatalf("%s was missed; active: %v", rows[0].id, b.active)
		}
	}
	for i, id := range got {
		name, _, _ := strings.Cut(id, "~")
		if b.files[name] == nil || b.files[name][0].id != id || i > 0 && got[i-1] == id {
			b.Fatalf("%s is in no file, or came twice", id)
		}
	}
	summary := result.Summary()
	if summary.Partial && (b.allKnown || summary.ListedInFull.After(b.listed) || b.listed.Sub(summary.ListedInFull) > time.Minute) {
		b.Fatalf("the summary is %+v, but the last refresh was at %v (an earlier release since: %t)", summary, b.listed, b.allKnown)
	}
	return summary.Partial
}

func (b *watchedLake) step() {
	r := b.random
	daysAgo := r.IntN(3) - 1
	if r.IntN(5) == 0 {
		daysAgo = r.IntN(40)
	}
	name := fmt.Sprintf("%sn%d.csv", b.folder(r.IntN(len(b.layouts)+1), daysAgo), r.IntN(3))
	switch n := r.IntN(40); {
	case n < 26:
		if b.upload(name); n < 9 {
			b.announce(name)
		}
	case n < 30 && b.files[name] != nil:
		if b.remove(name); n < 28 {
			b.announce(name)
		}
	case n < 33:
		hours := r.IntN(30)
		time.Sleep(time.Duration(hours) * time.Hour)
		b.today = b.today.AddDate(0, 0, hours/12)
	case n < 34:
		b.upload(name)
		b.announce(name)
		b.asEarlierRelease()
		b.allKnown = true
	case n < 35:
		must(b.open(nil).Compact(b.Context(), nil))
	case n < 38:
		b.refresh()
	}
}

func TestRecentKeepsItsPromise(t *testing.T) {
	skews := []time.Duration{0, 90 * 24 * time.Hour, -90 * 24 * time.Hour, 5 * time.Hour}
	partial, all := 0, 0
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &watchedLake{
					lake: newLake(t), random: rand.New(rand.NewPCG(seed, 14)), skew: skews[seed%4],
					layouts: []string{"app/dt=2006-01-02/", "spark/year=2006/month=1/day=2/", "trail/2006/01/02/"},
					today:   time.Date(2025, []time.Month{9, 12}[seed%2], 28, 0, 0, 0, 0, time.UTC),
					written: map[string]time.Time{}, folders: map[string]folderOf{},
				}
				b.disk.SetClock(func() time.Time { return time.Now().Add(b.skew) })
				for n := range 4 * 40 * 20 {
					b.write(fmt.Sprintf("%s%d.csv", b.folder(n/800, n%40), n), 0, 1)
				}
				time.Sleep(time.Hour)
				b.listed = time.Now()
				must(b.open(nil).Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}, Freshness: "recent"}, nil))
				b.surveyed()
				for range 70 {
					b.step()
					if all++; b.expectPromise() {
						partial++
					}
				}
				must(b.open(nil).Verify(t.Context(), nil))
			})
		})
	}
	if partial < all/3 {
		t.Errorf("only %d of %d listings were partial, so little was tested", partial, all)
	}
}

func quietLake(t *testing.T) *lake {
	l := newLake(t)
	for n := range 1500 {
		l.write(fmt.Sprintf("user=ann/dt=2025-01-%02d/%d.csv", 1+n/50, n), 0, 1)
	}
	must(l.open(nil).Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}, Skip: []string{"*.left"}, Freshness: "recent"}, nil))
	return l
}

func (l *lake) expectFound(name string) {
	l.Helper()
	check(l.ask(l.open(nil), byIDs(l.files[name][0].id), false))
}

const quietFile = "user=ann/dt=2025-01-03/new.csv"

func TestRecentListsAllOnceFilesHaveLeftTheIndexOrJoinedTheDataset(t *testing.T) {
	l := quietLake(t)
	before := must(newestManifest(l)).Version
	l.add(quietFile, 1, 1)
	must(l.open(nil).Rollback(t.Context(), before))
	l.expectFound(quietFile)

	l = quietLake(t)
	l.write(quietFile+".left", 1, 1)
	must(manifest.NewLog(indexStore(l)).Update(t.Context(), func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("create")
		next.Settings.Skip = nil
		return next, nil
	}))
	l.expectFound(quietFile + ".left")
}

// An event comes while a refresh is committing what its listing found.
func TestRefreshKeepsTheFoldersOfEventsThatItDidNotSee(t *testing.T) {
	for _, earlierRelease := range []bool{false, true} {
		l := quietLake(t)
		l.write("user=ann/dt=2025-01-31/a.csv", 1, 1)
		l.asEarlierRelease()
		var once sync.Once
		must(l.open(func(_ context.Context, op faulty.Op) faulty.Fault {
			if isManifestWrite(op) {
				once.Do(func() {
					if l.add(quietFile, 1, 1); earlierRelease {
						l.asEarlierRelease()
					}
				})
			}
			return faulty.None
		}).Refresh(t.Context(), nil))
		l.write(quietFile+"2", 1, 1)
		l.expectFound(quietFile + "2")
	}
}

func TestPurgeLeavesNoActiveFolderNamed(t *testing.T) {
	l := quietLake(t)
	l.add("user=bob/dt=2025-01-03/a.csv", 1, 1)
	l.remove("user=bob/dt=2025-01-03/a.csv")
	must(l.open(nil).Purge(t.Context()))
	m := must(newestManifest(l))
	text := string(must(json.Marshal(m)))
	for _, r := range m.Ranges {
		text += string(r.From)
	}
	if strings.Contains(text, "bob") {
		t.Errorf("the manifest still names the folder: %s", text)
	}
}
