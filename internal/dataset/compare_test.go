package dataset_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// compare returns the differences, as "NAME new", "NAME gone", "NAME changed" or "NAME same".
func compare(ctx context.Context, d *dataset.Dataset, c dataset.Comparison) (lines []string) {
	s := must(d.Latest(ctx))
	c.Snapshot = func() (*dataset.Snapshot, error) { return s, nil }
	for difference, err := range d.Compare(ctx, c) {
		check(err)
		how := "changed"
		switch {
		case difference.Gone():
			how = "gone"
		case difference.Record == nil:
			how = "new"
		case difference.Same():
			how = "same"
		}
		lines = append(lines, difference.Now.Name+" "+how)
	}
	return lines
}

func TestCompareAcrossRangesOfNames(t *testing.T) {
	const files = 1200
	l, model := newLake(t), map[string]string{}
	nameOf := func(n int) string { return fmt.Sprintf("%d/%04d.csv", n/500, n) }
	for n := range files {
		l.put(nameOf(n), "id,n\n1,2\n")
		model[nameOf(n)] = "same"
	}
	must(l.sdk.Create(t.Context(), chunkdex.Definition{}, nil))
	ranges := must(l.open().Latest(t.Context())).Ranges
	if len(ranges) < 3 {
		t.Fatalf("%d files made only %d ranges", files, len(ranges))
	}

	var segmentReads atomic.Int64
	counting := l.disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		if strings.Contains(op.Name, invindex.Folder) {
			segmentReads.Add(1)
		}
		return faulty.None
	})
	got := compare(t.Context(), must(dataset.Open(t.Context(), "", dataset.Options{DataBucket: counting})), dataset.Comparison{})
	if len(got) > 0 || segmentReads.Load() > 0 {
		t.Errorf("with nothing changed, got %q from %d reads of segments", got, segmentReads.Load())
	}

	agree := func(step string) {
		for _, prefix := range []string{"", "0/", "1/", "2/11", "9/"} {
			for _, all := range []bool{false, true} {
				c := dataset.Comparison{All: all}
				if prefix != "" {
					c.Only = source.Globs{prefix + "*"}
				}
				var want []string
				for _, name := range slices.Sorted(maps.Keys(model)) {
					if strings.HasPrefix(name, prefix) && (all || model[name] != "same") {
						want = append(want, name+" "+model[name])
					}
				}
				if got := compare(t.Context(), l.open(), c); !slices.Equal(got, want) {
					t.Fatalf("%s, under %q, all=%v:\n got %q\nwant %q", step, prefix, all, got, want)
				}
			}
		}
	}
	set := func(name, how string) {
		model[name] = how
		if how == "gone" {
			l.remove(name)
		} else {
			l.put(name, "id,n\n3,4\n")
		}
	}
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(files)[:12] {
		set(nameOf(n), "changed")
	}
	agree("as many files as before")
	for _, name := range []string{"!first.csv", string(ranges[slices.IndexFunc(ranges, func(r manifest.NameRange) bool { return len(r.From) > len("0/") })].From), "last.csv"} {
		set(name, "new")
	}
	agree("new files at the bounds")
	for n := range 1100 {
		set(fmt.Sprintf("0/0100-%d.csv", n), "new")
	}
	agree("a range grown by more than a page")
	l.remove("last.csv")
	delete(model, "last.csv")
	for name := range model {
		if name >= string(ranges[len(ranges)-1].From) {
			set(name, "gone")
		}
	}
	agree("the last range emptied")
}

func TestComparePassesOverWhatIsNotData(t *testing.T) {
	l := newLake(t)
	must(l.sdk.Create(t.Context(), chunkdex.Definition{Skip: []string{"*.bak"}}, nil))
	for _, name := range []string{"a.csv", "a.bak", "_SUCCESS", "_temporary/b.csv"} {
		l.put(name, "id,n\n1,2\n")
	}
	reasons := map[string]string{}
	got := compare(t.Context(), l.open(), dataset.Comparison{PassedOver: func(name, reason string) { reasons[name] = reason }})
	want := map[string]string{"a.bak": source.NotSelected, "_SUCCESS": source.Marker, "_temporary/b.csv": source.Staging}
	if !slices.Equal(got, []string{"a.csv new"}) || !maps.Equal(reasons, want) {
		t.Errorf("got %q, and passed over %q", got, reasons)
	}
}

func TestDigestFollowsTheFilesAndNotTheIndex(t *testing.T) {
	l := newLake(t)
	digest := func() string {
		d := l.open()
		s := must(d.Latest(t.Context()))
		var differences []dataset.Difference
		for difference, err := range d.Compare(t.Context(), dataset.Comparison{Snapshot: func() (*dataset.Snapshot, error) { return s, nil }}) {
			differences = append(differences, must(difference, err))
		}
		return must(s.Digest(t.Context(), differences))
	}
	l.put("a.csv", "id,n\n1,2\n")
	l.put("b.csv", "id,n\n1,2\n")
	must(l.sdk.Create(t.Context(), chunkdex.Definition{}, nil))
	first := digest()
	l.put("a.csv", "id,n\n3,4\n")
	l.put("c.csv", "id,n\n1,2\n")
	l.remove("b.csv")
	changed := digest()
	l.collect()
	if refreshed := digest(); changed == first || refreshed != changed {
		t.Errorf("the digest was %s, %s once files changed, and %s after a refresh", first, changed, refreshed)
	}
}
