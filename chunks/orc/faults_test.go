package orc

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestTextIsNotORC(t *testing.T) {
	for _, text := range []string{"", "ORC", "ORC\n", "ORCID,name\r\n0000-0002,Ann\r\n", "ORC\tformat\n1\tORC\n", "ORC \x1b[1mlog\x1b[0m\n"} {
		if detect([]byte(text)) {
			t.Errorf("%q is taken for ORC", text)
		}
	}
}

func TestTruncation(t *testing.T) {
	for _, name := range []string{"plain-0.11", "zlib", "groups-zstd"} {
		content := sample(t, name)
		for size := 16; size < len(content); size++ {
			if !detect(content[:size]) {
				t.Fatalf("%d bytes of %s are not detected", size, name)
			}
			wantFault(t, content[:size], "truncated")
		}
	}
}

// refusals maps causes to files that must be refused for them.
func refusals() map[string]handmade {
	number := single(message(1, kindInt), 1, literals(signed, 1), nil)
	with := func(h handmade, change func(*handmade)) handmade {
		change(&h)
		return h
	}
	text := single(message(1, kindString), 1, literals(unsigned, 1), literals(unsigned, 0))
	list := single(message(1, kindList, 2, 1), 1, nil, literals(unsigned, 1<<40))
	list.types = append(list.types, message(1, kindStruct))
	stamp := single(message(1, kindTimestamp), 1, literals(signed, 0), literals(unsigned, 0))
	var deep [][]byte
	for id := range maxDepth + 1 {
		deep = append(deep, message(1, kindList, 2, id+1))
	}
	return map[string]handmade{
		"LZO":                        with(number, func(h *handmade) { h.postscript = message(2, 3) }),
		"Brotli":                     with(number, func(h *handmade) { h.postscript = message(2, 6) }),
		"unstable pre-2.0":           with(number, func(h *handmade) { h.postscript = message(4, 1, 4, 9999) }),
		"version 2":                  with(number, func(h *handmade) { h.postscript = message(4, 2, 4, 0) }),
		"encrypted":                  with(number, func(h *handmade) { h.footer = message(10, message(3, message(1, 0))) }),
		"counts 2 rows":              with(number, func(h *handmade) { h.footer = message(6, 2) }),
		"ends too soon":              with(number, func(h *handmade) { h.rows = 2 }),
		"too small for its":          with(number, func(h *handmade) { h.rows = 1 << 30 }),
		"ORC type 99":                with(number, func(h *handmade) { h.types = [][]byte{message(1, 99)} }),
		"schema is damaged":          with(number, func(h *handmade) { h.types = [][]byte{message(1, kindList)} }),
		"deeper than the limit":      with(number, func(h *handmade) { h.types = append(deep, h.types...) }),
		`time zone "Local"`:          with(stamp, func(h *handmade) { h.zone = "Local" }),
		`time zone "localtime"`:      with(stamp, func(h *handmade) { h.zone = "localtime" }),
		"dictionary lacks":           with(text, func(h *handmade) { h.dictionarySize = 1 }),
		"over the limit of 1024 MiB": with(text, func(h *handmade) { h.dictionarySize = 1 << 30 }),
		"a row is over the limit":    list,
		"limit of 256 MiB":           single(message(1, kindString), 1, nil, literals(unsigned, -1)),
		"limit of 1000 digits":       single(message(1, kindDecimal), 1, slices.Repeat([]byte{0x80}, 500), literals(signed, 0)),
		"more digits than":           single(message(1, kindDecimal, 5, 9), 1, []byte{2}, literals(signed, -20)),
	}
}

func TestRefusals(t *testing.T) {
	for cause, file := range refusals() {
		wantFault(t, file.bytes(), cause)
	}
	wantFault(t, handmade{rows: 1, types: slices.Repeat([][]byte{message(1, kindInt)}, maxColumns+1)}.bytes(), "100000 columns")
}

func TestLargeBlocks(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	for c, compress := range map[codec]func([]byte) []byte{
		codecSnappy: func(b []byte) []byte { return snappy.Encode(nil, b) },
		codecZstd:   func(b []byte) []byte { return encoder.EncodeAll(b, nil) },
		codecLZ4: func(b []byte) []byte {
			out := make([]byte, len(b))
			n, _ := lz4.CompressBlock(b, out, nil)
			return out[:n]
		},
		codecZlib: func(b []byte) []byte {
			var out bytes.Buffer
			w, _ := flate.NewWriter(&out, 1)
			_, _ = w.Write(b)
			_ = w.Close()
			return out.Bytes()
		},
	} {
		for _, size := range []int{maxBlockBytes, maxBlockBytes + 1} {
			out, err := decompressors.New().(*decompressor).decompress(c, compress(make([]byte, size)))
			if fits := size == maxBlockBytes; fits != (err == nil) || fits && len(out) != size {
				t.Errorf("codec %d gave %d of %d bytes, and %v", c, len(out), size, err)
			}
		}
	}
}

func TestRowsBeforeAFaultMakeAChunk(t *testing.T) {
	content := single(message(1, kindByte), 9000, slices.Repeat([]byte{97, 5}, 50), nil).bytes()
	sink, err := chunktest.Scan(Format, content, chunks.Options{})
	if !isFault(err) || len(sink.Chunks) != 1 || len(sink.Rows) != batchRows {
		t.Fatalf("got %d rows in %d chunks, and %v", len(sink.Rows), len(sink.Chunks), err)
	}
	rows, err := chunktest.Read(Format, chunktest.NewFile(content), sink.Chunks, nil)
	if err != nil || !slices.Equal(chunktest.JSON(rows), chunktest.JSON(sink.Rows)) {
		t.Errorf("Read gave %d rows and %v", len(rows), err)
	}
}

func TestErrorsFromOutsideArePassedOn(t *testing.T) {
	content, f := sample(t, "groups-lz4"), cutting{chunkRows: 50, roundBytes: 200}
	whole, sink := chunktest.NewFile(content), new(counter)
	if err := f.Scan(t.Context(), whole, chunks.Options{}, nil, sink); err != nil {
		t.Fatal(err)
	}
	for call := range whole.Trips() {
		file := chunktest.NewFile(content)
		file.FailAt = call + 1
		if err := f.Scan(t.Context(), file, chunks.Options{}, nil, new(counter)); !errors.Is(err, chunktest.ErrInjected) || isFault(err) {
			t.Errorf("a failure of call %d gave %v", file.FailAt, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batches := 0
	err := Format.Read(ctx, whole, sink.chunks, nil, func(*value.Batch) error {
		batches++
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || batches != 1 {
		t.Errorf("cancelling gave %v after %d batches", err, batches)
	}
}

func seeds(f *testing.F) (files [][]byte) {
	paths, _ := filepath.Glob("testdata/*.orc")
	for _, path := range paths {
		files = append(files, chunktest.ReadFile(f, path))
	}
	for _, file := range refusals() {
		files = append(files, file.bytes())
	}
	return files
}

// A fuzzSink stops a file that has very many rows.
type fuzzSink struct{ chunktest.Sink }

func (s *fuzzSink) Batch(b *value.Batch) error {
	if len(s.Rows)+b.Rows > 2000 {
		return errEnough
	}
	return s.Sink.Batch(b)
}

// FuzzScan checks that whatever Scan makes of a file, Read gives the same.
func FuzzScan(f *testing.F) {
	for _, content := range seeds(f) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		detect(content)
		file, sink := chunktest.NewFile(content), new(fuzzSink)
		err := cutting{chunkRows: 37, roundBytes: 1000}.Scan(t.Context(), file, chunks.Options{}, nil, sink)
		if err != nil && !isFault(err) && !errors.Is(err, errEnough) {
			t.Fatal(err)
		}
		rows, err := chunktest.Read(Format, file, sink.Chunks, nil)
		if err != nil || !slices.Equal(chunktest.JSON(rows), chunktest.JSON(sink.Rows)) {
			t.Fatalf("Scan gave %d rows, but Read gave %d and %v", len(sink.Rows), len(rows), err)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, content := range seeds(f) {
		sink, _ := chunktest.Scan(Format, content, chunks.Options{})
		for _, c := range sink.Chunks {
			f.Add(content, c.Layout, c.Locator, uint8(c.Rows))
		}
	}
	f.Fuzz(func(t *testing.T, content, layout, locator []byte, rows uint8) {
		list := []chunks.Chunk{{Rows: int64(rows), Layout: layout, Locator: locator}}
		got, err := chunktest.Read(Format, chunktest.NewFile(content), list, nil)
		if err == nil && len(got) != int(rows) || err != nil && !isFault(err) && !errors.Is(err, wire.ErrCorrupt) {
			t.Fatalf("got %d of %d rows, and %v", len(got), rows, err)
		}
	})
}
