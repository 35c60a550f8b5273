package parquet

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

var errEnough = errors.New("enough rows")

// A cappedSink stops the scan of a few bytes that hold billions of rows.
type cappedSink struct{ chunktest.Sink }

func (s *cappedSink) Batch(b *value.Batch) error {
	if len(s.Rows)+b.Rows > 2000 {
		return errEnough
	}
	return s.Sink.Batch(b)
}

func fuzzSeeds(t testing.TB) (seeds [][]byte) {
	for _, s := range samples() {
		seeds = append(seeds, s.file.bytes())
	}
	for _, content := range libraryFiles(t, 40) {
		seeds = append(seeds, content)
	}
	return seeds
}

func cleanFault(err error) bool {
	_, fault := errors.AsType[*chunks.FormatError](err)
	return fault && !strings.Contains(err.Error(), "unexpectedly")
}

func FuzzScan(f *testing.F) {
	for _, seed := range fuzzSeeds(f) {
		f.Add(seed, uint8(2))
	}
	f.Fuzz(scanAndRead)
}

func TestEveryByteDamaged(t *testing.T) {
	for _, s := range samples() {
		content := s.file.bytes()
		for i, was := range content {
			for _, content[i] = range []byte{was + 1, was - 2, 0xff} {
				scanAndRead(t, content, 2)
			}
			content[i] = was
		}
	}
}

// scanAndRead wants rows or a clean fault from any bytes, and the same rows again from the chunks.
func scanAndRead(t *testing.T, content []byte, chunkRows uint8) {
	detect(content)
	original, file, sink := bytes.Clone(content), chunks.InMemory("", content), new(cappedSink)
	err := Format.Scan(t.Context(), file, chunks.Options{ChunkRows: int64(chunkRows)}, nil, sink)
	if errors.Is(err, errEnough) {
		return
	}
	if err != nil && !cleanFault(err) {
		t.Fatal(err)
	}
	var rows []value.Value
	for i := range sink.Chunks {
		read, err := chunktest.Read(Format, file, sink.Chunks[i:i+1], nil)
		if rows = append(rows, read...); err != nil {
			t.Fatal(err)
		}
	}
	together, err := chunktest.Read(Format, file, sink.Chunks, nil)
	if want := chunktest.JSON(sink.Rows); err != nil || !slices.Equal(chunktest.JSON(rows), want) || !slices.Equal(chunktest.JSON(together), want) {
		t.Fatalf("Read and Scan differ (%v)", err)
	}
	if !bytes.Equal(content, original) {
		t.Fatal("the file's bytes were changed")
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range fuzzSeeds(f) {
		list := scanAll(f, seed, 2).Chunks
		f.Add(seed, list[len(list)-1].Layout, list[len(list)-1].Locator, uint8(1))
	}
	f.Fuzz(func(t *testing.T, content, layout, locator []byte, count uint8) {
		c := chunks.Chunk{Rows: int64(count) + 1, Layout: layout, Locator: locator}
		rows, err := chunktest.Read(Format, chunks.InMemory("", content), []chunks.Chunk{c, c}, nil)
		if err == nil && int64(len(rows)) != 2*c.Rows || err != nil && !cleanFault(err) && !errors.Is(err, wire.ErrCorrupt) {
			t.Fatalf("got %d rows of %d, and %v", len(rows), 2*c.Rows, err)
		}
	})
}
