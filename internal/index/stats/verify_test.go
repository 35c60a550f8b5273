package stats

import (
	"errors"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

func numbered(from, to int) []value.Value {
	return generate(to-from, func(i int) value.Value { return cellOf(from + i) })
}

// verified stores sketches, each as a file's, with a summary made by merge.
func verified(t *testing.T, merge func([][]byte) ([]byte, error), sketches ...[]byte) (*index.Audit, error) {
	store := invindex.NewStore(must(blobstore.Open(t.Context(), t.TempDir(), nil)), cache.New(1<<20))
	w := store.NewWriter(0, 0, nil)
	defer w.Close()
	var facts invindex.FactBuffer
	var entries []invindex.Entry
	var chunks []uint32
	for i, sketch := range sketches {
		chunk := uint32(i)
		facts.Add("c", chunk, sketch)
		entries = append(entries, invindex.Entry{Chunk: chunk, File: invindex.File{Name: string(rune('a' + i)), FirstChunk: chunk, Chunks: 1}})
		chunks = append(chunks, chunk)
	}
	if err := errors.Join(w.WriteEntries(syncx.Values(entries)), w.WriteFacts(1, invindex.Summaries{Merge: merge}, &facts, chunks)); err != nil {
		t.Fatal(err)
	}
	segment := store.Open(new(must(w.Finish(t.Context()))))
	return Kind.Verify(t.Context(), index.Section{Reader: segment, Def: &manifest.Index{Number: 1, Columns: []string{"c"}}})
}

func TestAWrongSummaryIsFound(t *testing.T) {
	for _, n := range []int{10, 200, 5000} { // exact, exact only in each file, and rough
		files := [][]byte{collect(numbered(0, n)), collect(numbered(n, 2*n))}
		if _, err := verified(t, Merge, files...); err != nil {
			t.Errorf("%d values in each file: %v", n, err)
		}
		for _, wrong := range [][]byte{files[0], collect(numbered(1, 2*n+1))} {
			_, err := verified(t, func([][]byte) ([]byte, error) { return wrong, nil }, files...)
			if !errors.Is(err, wire.ErrCorrupt) {
				t.Errorf("%d values in each file, and a wrong summary: %v", n, err)
			}
		}
	}
}

func TestAWrongSketchIsFound(t *testing.T) {
	for _, n := range []int{10, 5000} {
		right := numbered(0, n)
		with := func(at int, v value.Value) []value.Value { return slices.Replace(slices.Clone(right), at, at+1, v) }
		for name, rows := range map[string][]value.Value{
			"nothing":     right,
			"a NULL":      with(5, value.Value{}),
			"the bounds":  with(5, cellOf(-1)),
			"a lost row":  right[1:],
			"the repeats": slices.Concat(right[:2], slices.Repeat(right[:1], n/9), right[2+n/9:]),
		} {
			audit := must(verified(t, Merge, collect(rows)))
			file := audit.File()
			if err := file.Add(0, &value.Batch{Rows: n, Columns: []value.Vector{{Name: "c", Type: &value.Type{Kind: value.Cell}, Values: right}}}); err != nil {
				t.Fatal(err)
			}
			file.Finish([]uint32{0})
			if balanced := audit.Balance[0] == 0; balanced != (name == "nothing") {
				t.Errorf("with %s wrong among %d values, the balance is %d", name, n, audit.Balance[0])
			}
			if said := file.(fileAudit).Unchecked(); (said != "") != (n > maxExact) {
				t.Errorf("of %d values, what is not compared is %q", n, said)
			}
		}
	}
}
