package verify_test

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/dataset/verify"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/manifest"
)

const rowsInFile = 20

// indexedLake has five indexed files and one that has been deleted.
func indexedLake(t *testing.T) *lake {
	l := newLake(t)
	for file := range 6 {
		text := "id,n\n"
		for n := range rowsInFile {
			text += fmt.Sprintf("id-%d-%d,%d\n", file, n, n)
		}
		l.put(fmt.Sprint(file, ".csv"), text)
	}
	copied := chunkdex.CoveringIndex{Name: "copy", Columns: []string{"id"}, Buckets: 1}
	must(l.sdk.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}, Covering: []chunkdex.CoveringIndex{copied}, ChunkBytes: 64}, nil))
	l.remove("5.csv")
	must(l.sdk.Refresh(t.Context(), nil))
	return l
}

func (l *lake) latest() *manifest.Manifest { return must(l.open().Log.Latest(l.Context())) }

func (l *lake) verifyData(m *manifest.Manifest) *verify.Report {
	d, report := l.open(), &verify.Report{}
	check(verify.Data(l.Context(), d, d.At(m), report))
	return report
}

func wantDamage(t *testing.T, report *verify.Report, naming string) {
	t.Helper()
	names := func(d verify.Damage) bool {
		return errors.Is(d.Err, wire.ErrCorrupt) && strings.Contains(d.Err.Error(), naming)
	}
	if !slices.ContainsFunc(report.Damage, names) {
		t.Errorf("want damage that names %s, got %v", naming, report.Damage)
	}
}

func TestASoundIndex(t *testing.T) {
	l := indexedLake(t)
	m := l.latest()
	report := must(verify.Index(t.Context(), l.open(), m))
	if len(report.Damage) > 0 || report.Versions != m.Version || report.Objects != m.Version+int64(len(m.Objects())) {
		t.Errorf("version %d with %d objects gave %+v", m.Version, len(m.Objects()), report)
	}
	if report := l.verifyData(m); len(report.Damage) > 0 || report.Files != 5 || report.Rows != 5*rowsInFile || report.Changed != 0 {
		t.Errorf("the data gave %+v", report)
	}
	l.put("0.csv", "id,n\nother,1\n")
	l.remove("1.csv")
	if report := l.verifyData(m); len(report.Damage) > 0 || report.Files != 3 || report.Changed != 2 {
		t.Errorf("with a file changed and one gone, the data gave %+v", report)
	}
}

func TestDamageOfEachKindOfObject(t *testing.T) {
	l := indexedLake(t)
	// Only a long list of dead chunks gets an object of its own.
	nameOf := func(n int) string { return fmt.Sprintf("many/%04d.csv", n) }
	for n := range 900 {
		l.put(nameOf(n), "id,n\nx,1\n")
	}
	must(l.sdk.Refresh(t.Context(), nil))
	for n := 0; n < 900; n += 3 {
		l.remove(nameOf(n))
	}
	must(l.sdk.Refresh(t.Context(), nil))
	m, warm := l.latest(), l.open()
	check(verify.Data(t.Context(), warm, warm.At(m), &verify.Report{})) // a cache must hide nothing
	kinds := map[string]bool{}
	for object, err := range warm.Index.List(t.Context(), blobstore.ListOptions{}) {
		check(err)
		kinds[path.Ext(object.Name)] = true
		name := dataset.DefaultIndex + object.Name
		whole := must(l.bucket.ReadAll(t.Context(), name))
		flipped := slices.Clone(whole)
		flipped[len(flipped)/2] ^= 1
		damages := map[string]func(){
			"flipped": func() { l.put(name, string(flipped)) },
			"cut":     func() { l.put(name, string(whole[:len(whole)-1])) },
		}
		if m.Objects()[object.Name] {
			damages["removed"] = func() { l.remove(name) }
		}
		for how, damage := range damages {
			t.Run(path.Ext(name)[1:]+" "+how, func(t *testing.T) {
				damage()
				defer l.put(name, string(whole))
				wantDamage(t, must(verify.Index(t.Context(), warm, m)), object.Name)
			})
		}
	}
	for _, kind := range []string{".manifest", ".segment", ".part"} {
		if !kinds[kind] {
			t.Errorf("the index has no %s object to damage", kind)
		}
	}
}

// These faults are under correct checksums, as a writer's bug would leave them.
func TestAManifestThatDisagreesWithItsSegments(t *testing.T) {
	l := indexedLake(t)
	commit := func(change func(*manifest.Manifest)) *manifest.Manifest {
		return must(l.open().Log.Update(t.Context(), func(parent *manifest.Manifest) (*manifest.Manifest, error) {
			next := parent.Next("test")
			change(next)
			return next, nil
		}))
	}
	m := commit(func(m *manifest.Manifest) { m.Ranges[0].Digest++ })
	wantDamage(t, must(verify.Index(t.Context(), l.open(), m)), "digest")

	m = commit(func(m *manifest.Manifest) { m.Seed++ })
	wantDamage(t, l.verifyData(m), "key:id")
}

func TestWhatAVacuumRemovedIsNotDamage(t *testing.T) {
	l := indexedLake(t)
	old := l.latest()
	l.collect()
	d := l.open()
	if report, err := verify.Index(t.Context(), d, old); !d.SnapshotExpired(t.Context(), old, err) {
		t.Errorf("got %+v, %v; want to be told to start again", report, err)
	}
}
