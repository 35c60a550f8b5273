package invindex

import (
	"bytes"
	"testing"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/testing/doctest"
)

func TestExampleInDocs(t *testing.T) {
	s := newStore(t)
	w := s.NewWriter(1, 0, Tuning{"codec": "none", "encoding": "varint"})
	defer w.Close()
	w.segment.ID = "000000000001-AAAAAAAAAAAAAAAA"
	file := File{Name: "a", Version: "v", Size: 9, Chunks: 1, Rows: 2}
	ok(0, w.WriteEntries(syncx.Values([]Entry{{File: file, Rows: 2, Format: "text", Layout: []byte("L"), Locator: []byte("C")}})))
	sorter := postings.NewSorter(44, 1<<20)
	defer sorter.Close()
	ok(0, sorter.Add(0, []uint64{1 << 63}))
	ok(0, w.WriteKeys(t.Context(), 1, 44, 0, sorter, []uint32{0}))
	var facts FactBuffer
	facts.Add("n", 0, []byte("F"))
	ok(0, w.WriteFacts(2, greatest, &facts, []uint32{0}))
	segment := ok(w.Finish(t.Context()))

	got, want := ok(s.objects.ReadAll(t.Context(), mainName(segment.ID))), doctest.Bytes(t, "../docs/spec/format.md", "hex segment")
	if !bytes.HasPrefix(got, want) || int64(len(want)) != segment.CoreAt+7 {
		t.Errorf("the writer gives\n% x\nand the page\n% x", got, want)
	}
}
