package invindex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
)

const keysIndex, factsIndex = 1, 2

func ok[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newStore(t *testing.T) *Store {
	return NewStore(ok(blobstore.Open(t.Context(), "mem://", nil)), cache.New(64<<20))
}

func cold(s *Store, segment Segment) *Reader {
	return NewStore(s.objects, cache.New(64<<20)).Open(&segment)
}

// greatest keeps the greatest fact, so that a test can ask for facts at or above a bound.
var greatest = Summaries{ForGroups: true, Merge: func(facts [][]byte) ([]byte, error) { return slices.MaxFunc(facts, bytes.Compare), nil }}

func hashOf(n int) uint64 { return uint64(n) * 0x9e3779b97f4a7c15 }

func nameOf(n int) string { return fmt.Sprintf("f%06d", n) }

// build writes a segment with one chunk for each number. Its file, its key and
// its facts in the columns a and b all come from that number.
func build(t *testing.T, s *Store, tuning Tuning, numbers []int) Segment {
	w := s.NewWriter(1, 0, tuning)
	defer w.Close()
	sorter := postings.NewSorter(44, 1<<20)
	defer sorter.Close()
	var entries []Entry
	var facts FactBuffer
	var renumber []uint32
	for i, n := range numbers {
		chunk := uint32(i)
		file := File{Name: nameOf(n), Version: "v", FirstChunk: chunk, Chunks: 1, Rows: 1}
		entries = append(entries, Entry{File: file, Chunk: chunk, Rows: 1, Layout: []byte("a layout that files share")})
		ok(0, sorter.Add(chunk, []uint64{hashOf(n)}))
		facts.Add("a", chunk, []byte(nameOf(n)))
		facts.Add("b", chunk, fmt.Appendf(nil, "%x", hashOf(n)))
		renumber = append(renumber, chunk)
	}
	ok(0, w.WriteEntries(syncx.Values(entries)))
	ok(0, w.WriteKeys(t.Context(), keysIndex, 44, 0, sorter, renumber))
	ok(0, w.WriteFacts(factsIndex, greatest, &facts, renumber))
	return ok(w.Finish(t.Context()))
}

func mergeAll(t *testing.T, s *Store, segments ...Segment) Segment {
	var readers []*Reader
	for _, segment := range segments {
		readers = append(readers, cold(s, segment))
	}
	w := s.NewWriter(2, 0, nil)
	defer w.Close()
	inputs := ok(w.MergeEntries(t.Context(), readers))
	ok(0, w.MergeKeys(t.Context(), keysIndex, inputs))
	ok(0, w.MergeFacts(t.Context(), factsIndex, greatest, inputs))
	return ok(w.Finish(t.Context()))
}

// wantFiles checks that a segment has just these files, each with its own key and fact.
func wantFiles(t *testing.T, r *Reader, numbers []int) {
	t.Helper()
	entries := ok(syncx.Collect(r.Entries(t.Context(), r.AllChunks())))
	facts := ok(syncx.Collect(ok(r.Facts(t.Context(), factsIndex)).Column(t.Context(), "a")))
	if len(entries) != len(numbers) || len(facts) != len(numbers) || len(r.Verify(t.Context())) > 0 {
		t.Fatalf("%d entries and %d facts, want %d; damage: %v", len(entries), len(facts), len(numbers), r.Verify(t.Context()))
	}
	var hashes []uint64
	for i, n := range numbers {
		if hashes = append(hashes, hashOf(n)); entries[i].File.Name != nameOf(n) || string(facts[i].Data) != nameOf(n) || facts[i].Chunk != uint32(i) {
			t.Fatalf("chunk %d is %s with the fact %s, want %s", i, entries[i].File.Name, facts[i].Data, nameOf(n))
		}
	}
	found := 0
	ok(0, r.FindKeys(t.Context(), keysIndex, hashes, func(i int, chunks *roaring.Bitmap) {
		if slices.Equal(chunks.ToArray(), []uint32{uint32(i)}) {
			found++
		}
	}))
	if found != len(numbers) {
		t.Errorf("%d of %d keys lead to their chunks", found, len(numbers))
	}
}

func chunkTable(t *testing.T, s *Store, segment Segment) []byte {
	return ok(s.objects.ReadAll(t.Context(), mainName(segment.ID)))[segment.ChunksAt:segment.MetadataAt]
}

func TestMergeCopiesStripesUnlessItMustRewrite(t *testing.T) {
	s := newStore(t)
	early, late := build(t, s, nil, numbers(0, 600)), build(t, s, nil, numbers(600, 1300))
	copied := mergeAll(t, s, late, early)
	wantFiles(t, cold(s, copied), numbers(0, 1300))
	if !bytes.Equal(chunkTable(t, s, copied), append(chunkTable(t, s, early), chunkTable(t, s, late)...)) {
		t.Error("the stripes were not copied byte for byte")
	}

	r := cold(s, copied)
	killed := ok(r.Kill(t.Context(), 2, ok(syncx.Collect(r.Files(t.Context(), nameOf(10), nameOf(1290))))))
	rewritten := mergeAll(t, s, killed, build(t, s, nil, []int{50}))
	wantFiles(t, cold(s, rewritten), slices.Concat(numbers(0, 10), []int{50}, numbers(1290, 1300)))

	dictionaries := func(segment Segment) int {
		var described struct{ Dictionaries []any }
		ok(0, json.Unmarshal(ok(json.Marshal(ok(cold(s, segment).Tables(t.Context(), 0)))), &described))
		return len(described.Dictionaries)
	}
	if one := dictionaries(early); one == 0 || dictionaries(copied) != 2*one || dictionaries(rewritten) > one {
		t.Errorf("%d dictionaries in an input, %d after copying, %d after rewriting", one, dictionaries(copied), dictionaries(rewritten))
	}
}

func TestManyDeadChunksLeaveTheManifest(t *testing.T) {
	s := newStore(t)
	r := cold(s, build(t, s, nil, numbers(0, 3000)))
	files := slices.DeleteFunc(ok(syncx.Collect(r.Files(t.Context(), "", ""))), func(f File) bool { return f.FirstChunk%2 == 0 })
	killed := ok(r.Kill(t.Context(), 2, append(files, files[0])))
	if live := ok(cold(s, killed).LiveChunks(t.Context())); killed.Dead != nil || killed.Live().Files != 1500 || live.GetCardinality() != 1500 || live.Contains(1) {
		t.Errorf("%d bytes inline, %+v live", len(killed.Dead), killed.Live())
	}
}

func TestNarrowTestReadsMetadataOnceAndOneGroup(t *testing.T) {
	s := newStore(t)
	for footers, wantRequests := range map[string]int64{"end": 2, "stripe": 3} {
		segment := build(t, s, Tuning{"footers": footers, "codec": "none"}, numbers(0, 8000))
		var meter blobstore.Meter
		ctx, r := blobstore.WithMeter(t.Context(), &meter), cold(s, segment)
		test := Test{Column: "a", MayMatch: func(fact []byte) (bool, error) { return string(fact) >= nameOf(7998), nil }}
		kept := ok(ok(r.Facts(ctx, factsIndex)).Fine(ctx, test, r.AllChunks()))
		if !slices.Equal(kept.ToArray(), []uint32{7998, 7999}) || meter.Requests() < wantRequests || footers == "end" && meter.Requests() != wantRequests {
			t.Errorf("footers at the %s: %v in %d requests", footers, kept, meter.Requests())
		}
		if table := segment.ChunksAt - segment.FactsAt; footers == "end" && meter.Bytes()-(segment.Size-r.tailAt()) > table/100 {
			t.Errorf("%d bytes were read, of a table of %d", meter.Bytes(), table)
		}
	}
}

func TestLargeMetadataOfOwnObjectsStaysOutOfTheTail(t *testing.T) {
	s := newStore(t)
	w := s.NewWriter(1, 0, nil)
	defer w.Close()
	ok(0, w.WriteEntries(syncx.Values([]Entry{{File: File{Name: "a", Chunks: 1}}})))
	ok(w.PutObject(t.Context(), 1, strings.NewReader("object"), 6))
	metadata := bytes.Repeat([]byte("m"), 2*tailSize)
	w.SetMetadata(1, metadata)
	r := cold(s, ok(w.Finish(t.Context())))
	if !bytes.Equal(ok(r.Metadata(t.Context(), 1)), metadata) || r.Size-r.tailAt() > 1000 {
		t.Errorf("the metadata differs, or the tail has %d bytes", r.Size-r.tailAt())
	}
}

func TestTuningIsChecked(t *testing.T) {
	for setting, valid := range map[string]bool{
		"codec=s2": true, "encoding.rows=delta": true, "footers=stripe": true, "bloom=all": true, "group-rows=64": true,
		"codec=gzip": false, "encoding.nothing=delta": false, "bloom.rows=all": false, "group-rows=0": false, "speed=high": false,
	} {
		name, value, _ := strings.Cut(setting, "=")
		if err := (Tuning{name: value}).Check(); (err == nil) != valid {
			t.Errorf("%s: %v", setting, err)
		}
	}
}
