package proof

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func TestVacuumDeletesOnlyItsOwn(t *testing.T) {
	strangers := []string{
		"notes.txt", "latest.manifest.bak", "manifests/0.txt", "manifests/README", "manifests/999999999998.manifest.bak",
		"manifests/old/999999999998.manifest", "inbox/letter.note", "segments/holiday.segment", "segments/000000000001-photo.dead",
		"segments/000000000001-AAAAAAAAAAAAAAAA.segment.bak", "other/segments/000000000001-AAAAAAAAAAAAAAAA.segment",
	}
	data, index := t.TempDir(), t.TempDir()
	write := func(path string, content []byte) {
		check(os.MkdirAll(filepath.Dir(path), 0o777))
		check(os.WriteFile(path, content, 0o666))
	}
	for _, name := range strangers {
		write(filepath.Join(index, name), []byte(name))
	}
	ds := must(chunkdex.Open(t.Context(), data, &chunkdex.Options{Index: index}))
	defer ds.Close()
	for edition := range 2 {
		write(filepath.Join(data, "a.csv"), csvOf(rowsOf("a.csv", edition, 3+edition)))
		must(ds.Create(t.Context(), everyKind, nil))
	}
	if result := must(ds.Vacuum(t.Context(), noGrace)); len(result.Objects) != 5 {
		t.Errorf("vacuum removed %v; want three manifests and a segment's two objects", result.Objects)
	}
	must(ds.Purge(t.Context()))
	must(ds.Verify(t.Context(), nil))
	for _, name := range strangers {
		if content, err := os.ReadFile(filepath.Join(index, name)); string(content) != name {
			t.Errorf("%s holds %q: %v", name, content, err)
		}
	}
}

func TestDryRunOnlyTells(t *testing.T) {
	l := busyLake(t)
	l.add("c.csv", 8, 1)
	must(l.open(nil).Compact(t.Context(), nil))
	before := l.objects("")
	told := must(l.open(func(_ context.Context, op faulty.Op) faulty.Fault {
		if op.Kind != faulty.Read && op.Kind != faulty.List {
			t.Errorf("a dry run made the request %v", op)
		}
		return faulty.None
	}).Vacuum(t.Context(), &chunkdex.VacuumOptions{OlderThan: -1, DryRun: true}))
	if !maps.Equal(before, l.objects("")) {
		t.Error("a dry run changed the store")
	}
	done := must(l.open(nil).Vacuum(t.Context(), noGrace))
	if len(told.Objects) == 0 || !slices.Equal(told.Objects, done.Objects) || !slices.Equal(told.Indexes, []string{"clustered"}) {
		t.Errorf("the dry run told of\n%+v, and the vacuum did\n%+v", told, done)
	}
}

func TestVacuumKeepsWhatWasCurrentWithinTheGracePeriod(t *testing.T) {
	scripted(t, "", func(l *lake) {
		ds := l.open(nil)
		time.Sleep(30 * 24 * time.Hour)
		old := must(newestManifest(l)).Version
		must(ds.Compact(l.Context(), nil))
		for _, wait := range []time.Duration{chunkdex.DefaultGrace - time.Second, 2 * time.Second} {
			must(ds.Verify(l.Context(), nil))
			if got, err := idsOf(ds.Query(l.Context(), chunkdex.Query{At: old}).Rows()); len(got) != len(l.rows()) {
				l.Fatalf("version %d gave %v, %v", old, got, err)
			}
			time.Sleep(wait)
			must(ds.Vacuum(l.Context(), nil))
		}
		if oldest := must(newestManifest(l)).Oldest; oldest != old+1 {
			l.Errorf("the oldest version is %d, want %d", oldest, old+1)
		}
	})
}

func TestCompactReadsNoData(t *testing.T) {
	l := busyLake(t)
	result := must(l.open(func(_ context.Context, op faulty.Op) faulty.Fault {
		if !strings.HasPrefix(op.Name, indexFolder) {
			t.Errorf("compact made the request %v", op)
		}
		return faulty.None
	}).Compact(t.Context(), nil))
	if result.SegmentsBefore != 2 || result.SegmentsAfter != 1 {
		t.Errorf("it went from %d segments to %d", result.SegmentsBefore, result.SegmentsAfter)
	}
	l.expectRight(false)
}
