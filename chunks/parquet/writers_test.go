package parquet

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

//go:embed testdata/write.py
var writeScript string

func TestFilesFromPyarrowAndDuckDB(t *testing.T) {
	dir := t.TempDir()
	chunktest.Python(t, writeScript, dir)
	paths, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if len(paths) == 0 {
		t.Fatal("no file was written")
	}
	// pyarrow cannot read the 33-bit deltas of DuckDB's version 2, so those
	// files are compared with version 1.
	wideDeltas := func(path string) bool { return strings.HasSuffix(path, ".v2.parquet") }
	chunktest.SameAsPyarrow(t, Format, slices.DeleteFunc(slices.Clone(paths), wideDeltas)...)
	rowsIn := func(path string) []string { return chunktest.JSON(scanAll(t, chunktest.ReadFile(t, path), 0).Rows) }
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			checkChunkSizes(t, chunktest.ReadFile(t, path))
			if wideDeltas(path) && !slices.Equal(rowsIn(path), rowsIn(filepath.Join(dir, "duckdb-gzip.v1.parquet"))) {
				t.Error("its rows are not those of version 1")
			}
		})
	}
	t.Run("a million-row group", func(t *testing.T) {
		content := chunktest.ReadFile(t, filepath.Join(dir, "million"))
		sink := &chunkSink{}
		if err := Format.Scan(t.Context(), chunks.InMemory("", content), chunks.Options{}, nil, sink); err != nil || len(sink.chunks) != 50 {
			t.Fatalf("got %d chunks and %v", len(sink.chunks), err)
		}
		for i := 0; i < len(sink.chunks); i += 7 {
			file := chunktest.NewFile(content)
			rows, err := chunktest.Read(Format, file, sink.chunks[i:i+1], nil)
			if err != nil || file.Bytes() > 4e6 || rows[0].Items()[1].Int() != sink.chunks[i].FirstRow {
				t.Fatalf("chunk %d took %d bytes (%v)", i, file.Bytes(), err)
			}
		}
	})
}

type libraryRow struct {
	Delta  int64     `parquet:"Delta,delta"`
	Narrow int32     `parquet:"Narrow,delta"`
	Split  float64   `parquet:"Split,split"`
	Prefix string    `parquet:"Prefix,delta"`
	Coded  *string   `parquet:"Coded,dict,optional"`
	Length string    `parquet:"Length"`
	Flag   bool      `parquet:"Flag"`
	Lists  [][]int64 `parquet:"Lists,list"`
}

func libraryRows(n int) []libraryRow {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]libraryRow, n)
	for i := range rows {
		word := fmt.Sprint("word", random.IntN(300))
		rows[i] = libraryRow{
			Delta: int64(random.Uint64()) >> (i / 32 % 64), Narrow: int32(random.Uint32()), Split: float64(random.IntN(999)) / 8,
			Prefix: word, Length: word[random.IntN(6):], Flag: random.IntN(2) == 0,
			Lists: slices.Repeat([][]int64{slices.Repeat([]int64{int64(i)}, random.IntN(3))}, random.IntN(3)),
		}
		if random.IntN(5) > 0 {
			rows[i].Coded = &word
		}
	}
	return rows
}

// libraryFiles returns libraryRows as parquet-go writes them with each codec, in both page versions by turns.
func libraryFiles(t testing.TB, n int) map[string][]byte {
	files := map[string][]byte{}
	for i, codec := range []compress.Codec{&library.Uncompressed, &library.Snappy, &library.Gzip, &library.Brotli, &library.Zstd, &library.Lz4Raw} {
		var out bytes.Buffer
		err := library.Write(&out, libraryRows(n), library.Compression(codec), library.DataPageVersion(2-i%2),
			library.PageBufferSize(n), library.MaxRowsPerRowGroup(int64(n*2/3)), library.DataPageStatistics(false))
		if err != nil {
			t.Fatal(err)
		}
		files[codec.String()] = out.Bytes()
	}
	return files
}

func TestFilesFromParquetGo(t *testing.T) {
	const n = 2100
	var want []string
	for _, row := range libraryRows(n) {
		line, _ := json.Marshal(row)
		want = append(want, string(line))
	}
	for codec, content := range libraryFiles(t, n) {
		for i, got := range chunktest.JSON(chunktest.Check(t, Format, content, chunks.Options{ChunkRows: 333})) {
			if got != want[i] {
				t.Fatalf("%s, row %d\n got %s\nwant %s", codec, i, got, want[i])
			}
		}
		var sizes []int64
		for _, c := range scanAll(t, content, 600).Chunks {
			sizes = append(sizes, c.Rows)
		}
		if !slices.Equal(sizes, []int64{600, 600, 200, 600, 100}) {
			t.Errorf("%s: the chunks have %v rows", codec, sizes)
		}
	}
}
