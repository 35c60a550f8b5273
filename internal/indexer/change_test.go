package indexer

import (
	"errors"
	"reflect"
	"testing"

	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

func sampleNote(t testing.TB) (*change, []byte) {
	record := &invindex.File{Name: "a\xff.csv", Version: "v1", Size: 30, State: invindex.Damaged, FirstChunk: 1, Chunks: 2, Rows: 5}
	c := &change{
		segment:      &invindex.Segment{ID: invindex.NewID(4), FactsAt: 8, ChunksAt: 8, MetadataAt: 9, CoreAt: 10, Size: 11, Counts: invindex.Counts{Chunks: 3}},
		base:         4,
		seed:         1 << 63,
		observations: []observation{{name: "gone.csv", base: 3}, {name: record.Name, version: record.Version, base: 4, record: record}},
	}
	note, err := c.encode()
	if err != nil {
		t.Fatal(err)
	}
	return c, note
}

func TestNoteIsWholeOrRefused(t *testing.T) {
	want, note := sampleNote(t)
	if got, err := decodeChange(note); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for length := range note {
		if _, err := decodeChange(note[:length]); !errors.Is(err, wire.ErrCorrupt) {
			t.Errorf("its first %d bytes gave %v", length, err)
		}
	}
}

func FuzzNote(f *testing.F) {
	_, note := sampleNote(f)
	f.Add(note)
	f.Add([]byte("\x01\x04null12345678\x00\xff\xff\xff\xff\x0f"))
	f.Fuzz(func(t *testing.T, note []byte) {
		c, err := decodeChange(note)
		if err != nil {
			if !errors.Is(err, wire.ErrCorrupt) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		for _, l := range c.observations {
			if r := l.record; r != nil && int64(r.FirstChunk)+int64(r.Chunks) > c.segment.Counts.Chunks {
				t.Fatalf("%+v lies outside its segment", r)
			}
		}
	})
}
