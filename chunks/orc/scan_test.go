package orc

import (
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

func TestChunkSizes(t *testing.T) {
	unindexed := single(message(1, kindByte), 25_000, slices.Repeat([]byte{97, 5}, 250), nil).bytes()
	for _, c := range []struct {
		content []byte
		wanted  int64
		want    []int64
	}{
		{sample(t, "groups-zstd"), 0, []int64{100, 100, 50}},
		{sample(t, "groups-zstd"), 10, []int64{100, 100, 50}},
		{sample(t, "groups-zstd"), 220, []int64{200, 50}},
		{unindexed, 0, []int64{20_000, 5000}},
		{unindexed, 12_000, []int64{12_000, 12_000, 1000}},
	} {
		sink := new(counter)
		err := Format.Scan(t.Context(), chunktest.NewFile(c.content), chunks.Options{ChunkRows: c.wanted}, nil, sink)
		var got []int64
		for _, chunk := range sink.chunks {
			got = append(got, chunk.Rows)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("asking for %d rows gave %v and %v, want %v", c.wanted, got, err, c.want)
		}
	}
}

func TestAWrongRowIndexChangesNothing(t *testing.T) {
	content := sample(t, "groups-zstd")
	ft, err := readFooter(t.Context(), chunktest.NewFile(content))
	if err != nil || ft.stripes[0].indexLength == 0 {
		t.Fatal("the sample has no row index", err)
	}
	clear(content[ft.stripes[0].offset:][:ft.stripes[0].indexLength])
	wantRows(t, "without its index", content, groupRows())
}

func TestChosenColumns(t *testing.T) {
	content := sample(t, "plain-0.11")
	sink, _ := chunktest.Scan(Format, content, chunks.Options{})
	for name, want := range map[string][]string{
		"tags":   {`{"tags":["a",null]}`, `{"tags":[]}`, `{"tags":null}`},
		"absent": {"{}", "{}", "{}"},
	} {
		columns := func(column string) bool { return column == name }
		file := chunktest.NewFile(content)
		rows, err := chunktest.Read(Format, file, sink.Chunks, columns)
		if got := chunktest.JSON(rows); err != nil || !slices.Equal(got, want) || file.Bytes() > 16 {
			t.Errorf("Read of %s gave %v and %v from %d bytes", name, got, err, file.Bytes())
		}
		some := new(chunktest.Sink)
		if err := Format.Scan(t.Context(), file, chunks.Options{}, columns, some); err != nil || !slices.Equal(chunktest.JSON(some.Rows), want) {
			t.Errorf("Scan of %s gave %v and %v", name, chunktest.JSON(some.Rows), err)
		}
	}
}

func TestNoRows(t *testing.T) {
	sink, err := chunktest.Scan(Format, single(message(1, kindInt), 0, nil, nil).bytes(), chunks.Options{})
	if err != nil || len(sink.Chunks) != 0 || len(sink.Fields) != 1 {
		t.Errorf("got %d chunks, the columns %v, and %v", len(sink.Chunks), sink.Fields, err)
	}
}

func TestLongValuesMakeShortBatches(t *testing.T) {
	lengths := literals(unsigned, slices.Repeat([]int64{batchBytes / 2}, 6)...)
	content, sink := single(message(1, kindBinary), 6, make([]byte, 3*batchBytes), lengths).bytes(), new(counter)
	if err := Format.Scan(t.Context(), chunktest.NewFile(content), chunks.Options{}, nil, sink); err != nil || sink.rows != 6 || sink.mostRows != 2 {
		t.Errorf("got %d rows in batches of up to %d, and %v", sink.rows, sink.mostRows, err)
	}
}

// TestStoredForm checks the example in the manual, both ways.
func TestStoredForm(t *testing.T) {
	content := handmade{
		rows: 5, footer: message(8, 3),
		types: [][]byte{message(1, kindStruct, 2, []byte{1, 2}, 3, "n", 3, "id"), message(1, kindInt), message(1, kindString)},
		streams: []handmadeStream{
			{1, 1, literals(signed, 1, 2, 3, 4, 5)},
			{2, 1, []byte("abcde")}, {2, 2, []byte{2, 0, 1}},
		},
	}.bytes()
	manual := string(chunktest.ReadFile(t, "../../docs/spec/orc.md"))
	example := func(label string) (stored []byte) {
		for line := range strings.Lines(manual) {
			if rest, ok := strings.CutPrefix(line, label+"  "); ok {
				digits, _, _ := strings.Cut(strings.TrimSpace(rest), "  ")
				part, _ := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
				stored = append(stored, part...)
			}
		}
		return stored
	}
	want := chunks.Chunk{FirstRow: 3, Rows: 2, Layout: example("layout"), Locator: example("locator")}
	sink, err := chunktest.Scan(Format, content, chunks.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := sink.Chunks[1]; !slices.Equal(got.Layout, want.Layout) || !slices.Equal(got.Locator, want.Locator) {
		t.Errorf("got the layout % x and the locator % x", got.Layout, got.Locator)
	}
	rows, err := chunktest.Read(Format, chunktest.NewFile(content), []chunks.Chunk{want}, nil)
	if got := chunktest.JSON(rows); err != nil || !slices.Equal(got, []string{`{"n":4,"id":"d"}`, `{"n":5,"id":"e"}`}) {
		t.Errorf("got %v and %v", got, err)
	}
}

func BenchmarkLargeStripe(b *testing.B) {
	path := filepath.Join(b.TempDir(), "plain")
	chunktest.Python(b, writeLargeStripe, path, path+"-coded")
	file, sink := chunks.InMemory(path, chunktest.ReadFile(b, path)), new(counter)
	run := func(name string, do func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := do(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	if err := Format.Scan(b.Context(), file, chunks.Options{}, nil, sink); err != nil {
		b.Fatal(err)
	}
	run("Scan", func() error { return Format.Scan(b.Context(), file, chunks.Options{}, nil, new(counter)) })
	run("Read", func() error { return Format.Read(b.Context(), file, sink.chunks[100:101], nil, new(counter).Batch) })
}
