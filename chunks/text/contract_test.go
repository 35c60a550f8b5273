package text

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1")) // The fuzzing engine's.
}

// The examples in docs/spec/text.md are what Scan stores.
func TestStoredBytes(t *testing.T) {
	doc, err := os.ReadFile("../../docs/spec/text.md")
	if err != nil {
		t.Fatal(err)
	}
	const stored = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x00\x01\x11\x00\xee\xff[{\"a\":1},{\"a\":2}]"
	for _, c := range []struct{ content, layout, locator string }{
		{"id;x\n1;2,5\n2;3,5\n", "01 00 00 00 3b 02 00 02 02 69 64 01 78", "01 0b 06"},
		{stored, "01 01 00 04 00 00 00 00", "1a 00 20 09 07 01 00 09 00"},
	} {
		sink, _, _ := scanAndRead(t, chunks.InMemory("", []byte(c.content)), chunks.Options{ChunkBytes: 1})
		got := fmt.Sprintf("`% x` | `% x`", sink.Chunks[1].Layout, sink.Chunks[1].Locator)
		if want := fmt.Sprintf("`%s` | `%s`", c.layout, c.locator); got != want || !strings.Contains(string(doc), want) {
			t.Errorf("got %s, but want %s, also in the page", got, want)
		}
	}
}

func TestRanges(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeff\"id\",v\nk1,5\r\nk2,6":  "[{10 6}] true [{16 4}] true ",
		"\ufeff{\"id\":1}\n{}\n":        "[{3 9}] true [{12 3}] true ",
		`[{"id":1},{}]`:                 "[{1 8}] false [{10 2}] false ",
		"\xff\xfei\x00d\x00\n\x001\x00": "[{8 2}] false ",
	} {
		sink, _, _ := scanAndRead(t, chunks.InMemory("", []byte(content)), chunks.Options{ChunkBytes: 1})
		got := ""
		for _, c := range sink.Chunks {
			ranges, alone, _ := Format.Ranges(c, nil)
			got += fmt.Sprint(ranges, " ", alone, " ")
		}
		if got != want {
			t.Errorf("%q has the ranges %s, not %s", content, got, want)
		}
	}
	if _, _, err := Format.Ranges(chunks.Chunk{Locator: []byte{0xf0}}, nil); !errors.Is(err, wire.ErrCorrupt) {
		t.Errorf("a bad locator gave %v", err)
	}
}

func TestFailedReadsAreNoFaults(t *testing.T) {
	text := orders(300_000, false)
	for _, content := range [][]byte{text, gzipped(text), zstded(text), gzipped(gzipped(text))} {
		for _, at := range []int{0, 2, 5, 100, len(content) / 2, len(content) - 2} {
			for _, cause := range []error{io.EOF, io.ErrUnexpectedEOF, fmt.Errorf("reset: %w", io.EOF)} {
				file := wrapped{chunks.InMemory("", content), func(r io.Reader) io.Reader {
					return io.MultiReader(io.LimitReader(r, int64(at)), iotest.ErrReader(cause))
				}}
				if cause == io.EOF { //nolint:errorlint // The bare end is meant.
					cause = io.ErrUnexpectedEOF
					file.wrap = func(r io.Reader) io.Reader { return io.LimitReader(r, int64(at)) }
				}
				if err := Format.Scan(t.Context(), file, chunks.Options{}, nil, new(counter)); !errors.Is(err, cause) || isFault(err) {
					t.Errorf("%v at byte %d of %.4q gave %v", cause, at, content, err)
				}
			}
		}
	}
}

type failingSink struct {
	counter
	batch func() error
}

func (s *failingSink) Batch(*value.Batch) error { return s.batch() }

func TestCallersErrorsArePassedOn(t *testing.T) {
	text := orders(1<<20, true)
	file := chunktest.NewFile(text)
	for _, cause := range []error{chunktest.ErrInjected, io.EOF} {
		sink := &failingSink{batch: func() error { return cause }}
		if err := Format.Scan(t.Context(), file, chunks.Options{}, nil, sink); !errors.Is(err, cause) || len(sink.chunks) > 0 {
			t.Errorf("Scan gave %v for %v", err, cause)
		}
		var scanned counter
		if err := Format.Scan(t.Context(), file, chunks.Options{}, nil, &scanned); err != nil {
			t.Fatal(err)
		}
		if err := Format.Read(t.Context(), file, scanned.chunks, nil, sink.Batch); !errors.Is(err, cause) {
			t.Errorf("Read gave %v for %v", err, cause)
		}
		broken := &chunktest.File{File: file, FailAt: 1}
		if _, err := chunktest.Read(Format, broken, scanned.chunks, nil); !errors.Is(err, chunktest.ErrInjected) {
			t.Errorf("Read of a failing file gave %v", err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sink := &failingSink{batch: func() error { cancel(); return nil }}
	if err := Format.Scan(ctx, file, chunks.Options{}, nil, sink); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Scan gave %v", err)
	}
}

func TestCheckOptions(t *testing.T) {
	for want, opts := range map[string]chunks.Options{
		"--chunk-bytes": {ChunkBytes: -1}, "--input-format": {Format: "xml"}, "--delimiter": {Delimiter: "||"}, "--quote": {Quote: "'"},
		"--header": {Header: "0"}, "twice": {Columns: []string{"a", " a"}}, "name 2 is empty": {Columns: []string{"a", ""}},
		"--encoding": {Encoding: "ebcdic"}, "--decimal": {Decimal: "."}, "--date-order": {DateOrder: "ymd"},
	} {
		if err := CheckOptions(opts); err == nil || !strings.Contains(hint.Error(err), want) {
			t.Errorf("%+v gave %v", opts, err)
		}
	}
}
