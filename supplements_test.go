package chunkdex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

// supplementedLake has an index that the release made and vacuumed, and a key that this tree has added beside it.
func supplementedLake(t *testing.T) (sharedLake, *chunkdex.Dataset) {
	var text strings.Builder
	text.WriteString("id,user\n")
	for n := range 60_000 {
		fmt.Fprintf(&text, "k%d,u%d\n", n, n)
	}
	l := newSharedLake(t, map[string]string{"a.csv": text.String(), "b.csv": "id,user\nkb,ub\n"})
	l.release(0, "Indexed 2 files", "create", "--key", "id")
	l.release(0, "Deleted", "vacuum", "--older-than", "0s")
	ds := l.open()
	ok(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"user"}}, nil))
	l.release(0, "k7", "lookup", "k7", "--key", "id", "--max-scan", "0")
	l.release(0, "k7", "lookup", "u7") // by a scan
	return l, ds
}

func TestTheReleaseKeepsASupplement(t *testing.T) {
	l, ds := supplementedLake(t)
	l.release(0, "version", "delete", "zones")
	l.release(0, "Deleted", "vacuum", "--older-than", "0s")
	l.release(0, "is sound", "verify", "--data")
	wantRows(t, ds, unscanned(byValue("u7", "ub"), "id"), `{"id":"k7"}`, `{"id":"kb"}`)
	ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
}

func TestNoRowIsLostWhenTheReleaseDropsASupplement(t *testing.T) {
	for _, command := range []string{"purge", "refresh", "compact"} {
		l, ds := supplementedLake(t)
		l.put("b.csv", "id,user\nkb,changed\n")
		ok(ds.Ingest(t.Context(), []string{"b.csv"}))
		l.release(0, "", command)
		l.release(0, "Deleted", "vacuum", "--older-than", "0s")
		query := chunkdex.Query{Values: []string{"u7", "changed"}, Columns: []string{"id"}}
		wantRows(t, ds, query, `{"id":"k7"}`, `{"id":"kb"}`)
		ok(ds.Refresh(t.Context(), nil))
		wantRows(t, ds, unscanned(query, "id"), `{"id":"k7"}`, `{"id":"kb"}`)
		ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
	}
}

func TestTheReleaseWorksBesideAJob(t *testing.T) {
	l := newSharedLake(t, nil)
	open := func(tempBytes int64) *chunkdex.Dataset {
		return ok(chunkdex.Open(t.Context(), l.dir, &chunkdex.Options{TempBytes: tempBytes}))
	}
	for file := range 4 {
		var text strings.Builder
		for n := range 20_000 {
			fmt.Fprintf(&text, `{"id":"k%d-%d"}`+"\n", file, n)
		}
		l.put(fmt.Sprint(file, ".json"), text.String())
		if file == 0 {
			l.release(0, "Indexed", "create", "--key", "id")
		}
		ok(open(1).Refresh(t.Context(), nil))
	}
	ds := open(100 << 10)
	pieces := ok(ds.Plan(t.Context()))
	ok(ds.Ingest(t.Context(), pieces[:3]))
	l.release(0, "Deleted", "vacuum", "--older-than", "0s") // which takes the finished pieces
	ok(ds.Ingest(t.Context(), pieces[3:]))
	l.release(0, "k3-5", "lookup", "k3-5", "--max-scan", "0")

	pieces = ok(ds.Plan(t.Context()))
	ok(ds.Ingest(t.Context(), pieces[:3]))
	l.release(0, "version", "delete", "zones")
	ok(ds.Ingest(t.Context(), pieces[3:]))
	if segments := ok(ds.Status(t.Context())).Segments; len(segments) != 1 {
		t.Errorf("the merge left %d segments", len(segments))
	}
	l.release(0, "k3-5", "lookup", "k3-5", "--max-scan", "0")
	l.release(0, "is sound", "verify", "--data")
}
