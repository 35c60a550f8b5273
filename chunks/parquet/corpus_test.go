package parquet

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

func corpus(t testing.TB) []string {
	return slices.Concat(chunktest.Corpus(t, "parquet/*.parquet"), chunktest.Corpus(t, "parquet/*/*.parquet"))
}

// pyarrow refuses the first of these, and its nanoseconds overflow on the second.
var beyondPyarrow = map[string][]string{
	"incorrect_map_schema.parquet": {`{"my_map":{"parent":"another","name":"report"}}`},
	"int96_from_spark.parquet": {
		`{"a":"2024-01-01T20:34:56.123456Z"}`, `{"a":"2024-01-01T01:00:00Z"}`, `{"a":"9999-12-31T03:00:00Z"}`,
		`{"a":"2024-12-30T23:00:00Z"}`, `{"a":null}`, `{"a":"290000-12-30T23:00:00Z"}`,
	},
}

func TestCorpusBeyondPyarrow(t *testing.T) {
	for name, want := range beyondPyarrow {
		wantRows(t, chunktest.ReadFile(t, chunktest.Corpus(t, "parquet/"+name)[0]), want...)
	}
}

func TestCorpusGivesPyarrowsValues(t *testing.T) {
	chunktest.SameAsPyarrow(t, Format, slices.DeleteFunc(corpus(t), func(path string) bool {
		return beyondPyarrow[filepath.Base(path)] != nil
	})...)
}

func TestCorpusChunksReadBack(t *testing.T) {
	for _, path := range corpus(t) {
		t.Run(filepath.Base(path), func(t *testing.T) { checkChunkSizes(t, chunktest.ReadFile(t, path)) })
	}
}

// checkChunkSizes reads a file back in chunks of several sizes, and wants the same rows from each.
func checkChunkSizes(t *testing.T, content []byte) {
	t.Helper()
	if !detect(content) {
		t.Error("the file is not detected")
	}
	want := chunktest.JSON(chunktest.Check(t, Format, content, chunks.Options{}))
	for _, rows := range []int{len(want)/40 + 1, len(want)/3 + 2} {
		if got := chunktest.JSON(chunktest.Check(t, Format, content, chunks.Options{ChunkRows: int64(rows)})); !slices.Equal(got, want) {
			t.Errorf("chunks of %d rows give other rows", rows)
		}
	}
}
