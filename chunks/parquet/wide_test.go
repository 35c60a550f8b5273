package parquet

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

// leafByLeaf takes every file for one that is too wide.
var leafByLeaf = parquetFormat{limits: passes.Limits{Whole: 1, Pass: 1}}

func TestPassesChangeNothing(t *testing.T) {
	inThrees := parquetFormat{limits: passes.Limits{Whole: 1, Pass: 60 << 10}}
	content := libraryFiles(t, 2100)["SNAPPY"]
	if len(scanAll(t, content, 0).Rows) != 2100 {
		t.Fatal("the sample lacks rows")
	}
	for _, other := range []chunks.Format{leafByLeaf, inThrees} {
		chunktest.CheckAlike(t, Format, other, content, chunks.Options{ChunkRows: 333})
	}
	for _, seed := range fuzzSeeds(t) {
		chunktest.CheckAlike(t, Format, leafByLeaf, seed, chunks.Options{ChunkRows: 2})
	}
}

func TestCorpusInPasses(t *testing.T) {
	for _, path := range corpus(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			chunktest.CheckAlike(t, Format, leafByLeaf, chunktest.ReadFile(t, path), chunks.Options{ChunkRows: 700})
		})
	}
}

func TestEachPassFetchesOnlyItsOwnColumns(t *testing.T) {
	x, y := scalar(required, format.Int32, "x"), scalar(required, format.Int32, "y")
	content := newFile(group(required, "s", x, y)).rows(2, pages{dataPage(2, "", "", plain(1, 2))}, pages{dataPage(2, "", "", plain(3, 4))}).bytes()
	list := scanAll(t, content, 0).Chunks
	whole, divided := chunktest.NewFile(content), chunktest.NewFile(content)
	_, _ = chunktest.Read(Format, whole, list, nil)
	rows, err := chunktest.Read(leafByLeaf, divided, list, nil)
	if want := []string{`{"s":{"x":1,"y":3}}`, `{"s":{"x":2,"y":4}}`}; err != nil || !slices.Equal(chunktest.JSON(rows), want) {
		t.Errorf("got %s and %v", chunktest.JSON(rows), err)
	}
	if divided.Trips() != 2 || divided.Bytes() != whole.Bytes() {
		t.Errorf("it took %d trips and %d bytes, not 2 and %d", divided.Trips(), divided.Bytes(), whole.Bytes())
	}
}

func TestFaultsInOnePass(t *testing.T) {
	x, y := scalar(required, format.Int32, "x"), scalar(required, format.Int32, "y")
	three, two := pages{dataPage(3, "", "", plain(1, 2, 3))}, pages{dataPage(2, "", "", plain(4, 5))}
	damaged := pages{two[0], dataPage(1, "", "", plain(6))}
	damaged[1].CRC = 1
	for name, c := range map[string]struct {
		file *testFile
		rows int
	}{
		"the first column is damaged": {newFile(x, y).rows(3, damaged, three), 2},
		"the last column is damaged":  {newFile(x, y).rows(3, three, damaged), 2},
		"the last column is long":     {newFile(x, y).rows(2, two, three), 2},
		"fields disagree on a NULL":   {newFile(group(optional, "s", x, y)).rows(2, pages{dataPage(2, "", "10", plain(1))}, pages{dataPage(2, "", "11", plain(2, 3))}), 1},
	} {
		t.Run(name, func(t *testing.T) {
			opts := chunks.Options{ChunkRows: 1}
			chunktest.CheckAlike(t, Format, leafByLeaf, c.file.bytes(), opts)
			if sink, err := chunktest.Scan(leafByLeaf, c.file.bytes(), opts); err == nil || len(sink.Rows) != c.rows {
				t.Errorf("got %d rows and %v, want %d and a fault", len(sink.Rows), err, c.rows)
			}
		})
	}
}

func TestLongPagesCountAtTheirSize(t *testing.T) {
	const rows = usualPage // of four bytes each
	long := pages{dataPage(rows, "", "", make([]byte, 4*rows))}
	short := slices.Repeat(pages{dataPage(rows/4, "", "", make([]byte, rows))}, 4)
	built := newFile(scalar(required, format.Int32, "x"), scalar(required, format.Int32, "y")).rows(rows, long, short)
	file := chunktest.NewFile(built.bytes())
	foot, err := readFooter(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	schema, _ := newSchema(foot.elements)
	before := file.Trips()
	if _, err := measurePages(t.Context(), file, foot.groups, schema.columns, passes.Limits{}); err != nil || file.Trips() != before {
		t.Errorf("a group that fits took %d trips: %v", file.Trips()-before, err)
	}
	sizes, err := measurePages(t.Context(), file, foot.groups, schema.columns, leafByLeaf.limits)
	guess := sizes.workingBytes(foot.groups[0])
	if err != nil || guess(0)/usualPage != 8 || guess(1)/usualPage != 3 {
		t.Errorf("the columns take %d and %d bytes, not 8 and 3 MiB: %v", guess(0), guess(1), err)
	}
}
