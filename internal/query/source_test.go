package query_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/manifest"
)

// A table is a source whose log is a map. Files that the log lacks are no part of it.
type table struct {
	data *blobstore.Store
	log  map[string]logEntry
}

type logEntry struct {
	day     int64
	deleted []uint64
}

func (t table) List(ctx context.Context, opts blobstore.ListOptions) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		for object, err := range t.data.List(ctx, opts) {
			if _, logged := t.log[object.Name]; (logged || err != nil) && !yield(object, err) {
				return
			}
		}
	}
}

func (t table) Stat(ctx context.Context, name string) (blobstore.Object, error) {
	if _, logged := t.log[name]; !logged {
		return blobstore.Object{}, blobstore.ErrNotFound
	}
	return t.data.Stat(ctx, name)
}

func (table) NotData(string) string { return "" }

func (t table) Overlay(_ context.Context, name string) (datafile.Overlay, error) {
	day := value.Vector{Name: "day", Type: &value.Type{Kind: value.Int, Bits: 64}, Ints: []int64{t.log[name].day}}
	return datafile.Overlay{Partitions: []value.Vector{day}, Deleted: roaring64.BitmapOf(t.log[name].deleted...)}, nil
}

func (t table) Deletions(context.Context) (string, error) { return fmt.Sprint(t.log), nil }

func TestASourceGivesPartitionsAndDeletedRows(t *testing.T) {
	log := map[string]logEntry{"a.csv": {1, []uint64{0, 41}}, "_b.csv": {2, nil}}
	sources.Registry["test"] = func(data *blobstore.Store) source.Source { return table{data, maps.Clone(log)} }
	defer delete(sources.Registry, "test")

	l := newLake(t)
	a := l.putRows("a.csv", 0, 1000)
	b := l.putRows("_b.csv", 1000, 1050) // a plain folder would pass over this name
	c := l.putRows("c.csv", 1050, 1060)
	must(indexer.Establish(t.Context(), l.open(), func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("create")
		next.Source = "test"
		return next, nil
	}))
	must(l.sdk.Create(t.Context(), covered, nil))

	l.want(l.execution(byID(a[0], a[40], a[41], b[0], c[0])), a[40], b[0])
	x := l.execution(where("day = 2"))
	l.want(x, b...)
	if x.Files != 1 || x.Scanned != 0 {
		t.Errorf("one partition took %d files and %d scans", x.Files, x.Scanned)
	}

	// Rows are deleted, and then a file is added, with no refresh.
	digest := func() string {
		state := must((&query.Engine{Dataset: l.open()}).State(t.Context(), query.Freshness{}))
		return must(state.Digest(t.Context()))
	}
	before := digest()
	log["_b.csv"] = logEntry{2, []uint64{0}}
	if digest() == before {
		t.Error("deleting a row left the digest as it was")
	}
	log["c.csv"] = logEntry{2, []uint64{9}}
	l.want(l.execution(where("day = 2")), slices.Concat(b[1:], c[:9])...)

	x = l.execution(where("n >= 0"))
	l.want(x, slices.Concat(a[1:41], a[42:], b[1:], c[:9])...)
	if x.Chunks != 0 {
		t.Errorf("%d chunks were read, so the covering index was not", x.Chunks)
	}
}
