package orc

import (
	"path/filepath"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

// columnByColumn takes every file for one that is too wide.
var columnByColumn = format{limits: passes.Limits{Whole: 1, Pass: 1}}

func TestPassesChangeNothing(t *testing.T) {
	for _, name := range []string{"plain-0.11", "zlib", "groups-zstd"} {
		chunktest.CheckAlike(t, Format, columnByColumn, sample(t, name), chunks.Options{})
	}
	content := sample(t, "zlib")
	chunktest.CheckAlike(t, cutting{chunkRows: 2, roundBytes: 9}, cutting{columnByColumn, 2, 9}, content, chunks.Options{})
	sink, _ := chunktest.Scan(Format, content, chunks.Options{})
	file := chunktest.NewFile(content)
	if _, err := chunktest.Read(columnByColumn, file, sink.Chunks, nil); err != nil || file.Trips() != 12 {
		t.Errorf("12 columns took %d trips: %v", file.Trips(), err)
	}
}

func TestCorpusInPasses(t *testing.T) {
	for _, path := range chunktest.Corpus(t, "orc/*.orc") {
		content := chunktest.ReadFile(t, path)
		if ft, err := readFooter(t.Context(), chunks.InMemory(path, content)); err == nil && ft.rows <= 11_000 {
			t.Run(filepath.Base(path), func(t *testing.T) { chunktest.CheckAlike(t, Format, columnByColumn, content, chunks.Options{}) })
		}
	}
}
