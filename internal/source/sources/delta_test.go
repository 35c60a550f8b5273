package sources_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/tabletest"
)

// newDelta returns a table with the ids 0 to 3 in one file, and 4 to 7 in another.
func newDelta(t *testing.T) (l *lake, d *tabletest.Delta, a, b tabletest.DeltaFile) {
	l = newLake(t)
	d = &tabletest.Delta{Put: l.put}
	a, b = d.Write("a.parquet", rowsOf(0, 3)), d.Write("b.parquet", rowsOf(4, 7))
	d.Commit(tabletest.Protocol("deletionVectors", "columnMapping"), tabletest.Metadata(tabletest.DeltaColumns, ""), a.Add(), b.Add())
	return l, d, a, b
}

var covered = chunkdex.Definition{
	Keys: []string{"name"}, Statistics: []string{"id"}, ChunkRows: 2,
	Covering: []chunkdex.CoveringIndex{{Name: "by_id", Columns: []string{"id"}, Include: []string{"name"}}},
}

func (l *lake) located(q chunkdex.Query) (chunks []chunkdex.Chunk) {
	for c, err := range l.open().Locate(l.Context(), q) {
		if err != nil {
			l.Fatal(err)
		}
		chunks = append(chunks, c)
	}
	return chunks
}

func TestEveryAnswerHonoursAVectorWithoutIndexing(t *testing.T) {
	l, d, a, _ := newDelta(t)
	l.create(byName)
	l.wantIDs("id < 3", 0, 1, 2)
	first := d.Without(a, "v1", 0)
	d.Commit(first.Add(), a.Remove()) // the order within a commit means nothing
	d.Commit(first.Remove(), d.Without(a, "v2", 0, 2).Add())
	for round := range 2 {
		if scanned := l.want(values("n0", "n1", "n2"), `{"id":1,"name":"n1"}`); scanned != 0 {
			t.Errorf("%d files were scanned", scanned)
		}
		l.wantIDs("id < 5", 1, 3, 4)
		l.want(chunkdex.Query{Values: []string{"n0", "n2", "n3"}, Limit: 1}, `{"id":3,"name":"n3"}`)
		l.want(chunkdex.Query{Values: []string{"n0"}, IndexedOnly: true})
		if counts := must(l.open().Query(t.Context(), values("n0", "n1")).Counts()); !slices.Equal(counts, []int64{0, 1}) {
			t.Errorf("the counts are %v", counts)
		}
		l.want(chunkdex.Query{Columns: []string{"id"}, OrderBy: []string{"id"}, Limit: 2}, `{"id":1}`, `{"id":3}`)
		chunks := l.located(values("n0", "n3"))
		if len(chunks) != 1 || chunks[0].FirstRow != 2 {
			t.Fatalf("located %+v", chunks)
		}
		if rows := must(gathered(l.open().ReadChunk(t.Context(), chunks[0].URI))); !slices.Equal(rows, []string{`{"id":3,"name":"n3"}`}) {
			t.Errorf("the chunk has %v", rows)
		}
		if l.refresh(0); round == 0 {
			l.create(covered)
		}
	}
	if s := must(l.open().Statistics(t.Context()))[0]; s.Rows != 6 || s.Min != "1" {
		t.Errorf("the statistics are %+v", s)
	}
}

func TestARemovedFileGivesNoRows(t *testing.T) {
	l, d, a, _ := newDelta(t)
	l.create(covered)
	uri := l.located(values("n1"))[0].URI
	l.put("uncommitted.parquet", rowsOf(20, 21))
	d.Commit(a.Remove(), d.Write("new%20dir/c+.parquet", rowsOf(3, 3)).Add())
	l.put("new dir/c+.parquet", rowsOf(3, 3))
	l.remove("new%20dir/c+.parquet")
	l.wantIDs("id < 5 OR id > 10", 3, 4)
	l.want(chunkdex.Query{Values: []string{"n1"}, IndexedOnly: true})
	if rows, err := gathered(l.open().ReadChunk(t.Context(), uri)); !errors.Is(err, chunkdex.ErrChanged) {
		t.Errorf("the removed file's chunk gave %v, %v", rows, err)
	}
	l.refresh(1)
	d.Commit(a.Add()) // a restore
	l.wantIDs("id < 4", 0, 1, 2, 3, 3)

	l.create(chunkdex.Definition{Source: "folder"})
	l.wantIDs("id > 10", 20, 21)
}

func TestAnUnreadableVectorIsNamed(t *testing.T) {
	vector := tabletest.VectorName("v")
	for words, spoil := range map[string]func(*lake){
		"no such object":   func(l *lake) { l.remove(vector) },
		"checksum":         func(l *lake) { l.put(vector, strings.Replace(l.read(vector), "\x3a\x30", "\x3a\x31", 1)) },
		"passes the objec": func(l *lake) { l.put(vector, "\x01") },
	} {
		l, d, a, _ := newDelta(t)
		d.Commit(a.Remove(), d.Without(a, "v", 1).Add())
		spoil(l)
		if result := l.create(covered); result.Indexed != 2 {
			t.Errorf("indexing needs no deletes, but gave %+v", result)
		}
		l.wantIncomplete(where("true"), 4, "a.parquet", words)
		l.wantIncomplete(where("id >= 0", "id"), 4, "a.parquet", vector)
	}
}

func TestAMissingDataFileIsNamed(t *testing.T) {
	l, _, _, _ := newDelta(t)
	l.create(byName)
	l.remove("a.parquet")
	l.wantIncomplete(values("n1", "n5"), 1, "a.parquet", "missing")
}

func TestDeltaLogsThatAreRefused(t *testing.T) {
	for words, spoil := range map[string]func(*lake, *tabletest.Delta){
		`reader feature "catalogManaged"`: func(_ *lake, d *tabletest.Delta) { d.Commit(tabletest.Protocol("catalogManaged")) },
		"reader version 4":                func(_ *lake, d *tabletest.Delta) { d.Commit(`{"protocol":{"minReaderVersion":4}}`) },
		`type "variant", for its column "v"`: func(_ *lake, d *tabletest.Delta) {
			d.Commit(tabletest.Metadata(`{"name":"v","type":"variant"}`, ""))
		},
		"00000000000000000001.json is missing": func(_ *lake, d *tabletest.Delta) { d.Next++; d.Commit("{}") },
		"01.json: line 2 is not a JSON object": func(_ *lake, d *tabletest.Delta) { d.Commit("{}", `{"add":{"pa`) },
		"01.json: it is empty":                 func(_ *lake, d *tabletest.Delta) { d.Commit() },
		"00000000000000000000.json is missing": func(l *lake, _ *tabletest.Delta) {
			l.remove(tabletest.DeltaName(0) + ".json")
			l.put(tabletest.DeltaName(0)+".checkpoint.0000000001.0000000002.parquet", "a part of two")
		},
	} {
		l, d, _, _ := newDelta(t)
		l.create(byName)
		l.wantIDs("id = 1", 1)
		spoil(l, d)
		l.wantRefusal(values("n1"), words)
	}
}

func TestACheckpointStandsForTheCommitsBeforeIt(t *testing.T) {
	l, d, a, b := newDelta(t)
	l.create(byName)
	l.wantIDs("id = 1", 1)
	var checkpoint bytes.Buffer
	if err := tabletest.Checkpoint(&checkpoint, slices.Values([]tabletest.DeltaFile{b})); err != nil {
		t.Fatal(err)
	}
	l.remove(d.Commit(a.Remove()))
	l.remove(tabletest.DeltaName(0) + ".json")
	l.put(tabletest.DeltaName(1)+".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.parquet", checkpoint.String())
	l.put("_delta_log/_last_checkpoint", `{"version":70}`)
	l.put(tabletest.DeltaName(2)+".checkpoint.0000000002.0000000002.parquet", "its writer failed")
	d.Commit(d.Write("c.parquet", rowsOf(8, 8)).Add())
	l.wantIDs("id < 5 OR id > 7", 4, 8)
	l.refresh(1)
}

func TestATableThatIsMadeAgainIsAnother(t *testing.T) {
	l, d, _, _ := newDelta(t)
	l.create(byName)
	l.wantIDs("id = 1", 1)
	d.Next = 0
	d.Commit(tabletest.Protocol(), strings.Replace(tabletest.Metadata(tabletest.DeltaColumns, ""), `"id":"t"`, `"id":"u"`, 1), d.Write("a.parquet", rowsOf(5, 8)).Add())
	l.want(values("n1", "n8"), `{"id":8,"name":"n8"}`)
}

func mapped(name, kind string, id int, physical string) string {
	return fmt.Sprintf(`{"name":%q,"type":%q,"metadata":{"delta.columnMapping.id":%d,"delta.columnMapping.physicalName":%q}}`, name, kind, id, physical)
}

func TestMappedColumnsChangeAfterIndexing(t *testing.T) {
	for _, mode := range []string{"name", "id"} {
		l, d, _, _ := newDelta(t)
		alter := func(fields ...string) { d.Commit(tabletest.Metadata(strings.Join(fields, ","), mode)) }
		alter(mapped("id", "integer", 1, "id"), mapped("name", "string", 2, "name"))
		l.create(covered)

		alter(mapped("name", "integer", 1, "id"), mapped("id", "string", 2, "name"))
		l.want(values("5"), `{"name":5,"id":"n5"}`)
		l.want(chunkdex.Query{Values: []string{"5"}, IndexedOnly: true}, `{"name":5,"id":"n5"}`)
		l.refresh(2)
		alter(mapped("name", "double", 1, "id"), mapped("id", "string", 3, "col-3"))
		l.want(where("name > 6.5 AND id IS NULL"), `{"name":7,"id":null}`)

		alter(mapped("renamed", "integer", 1, "id"))
		l.wantRefusal(values("5"), `"name"`)
		if warnings := l.warnings(); !strings.Contains(warnings, `on the column "name", which the table does not have`) {
			t.Errorf("the warnings are %q", warnings)
		}
	}
}

func TestAnAddedColumnNeedsNoIndexingUnlessAFileHasIt(t *testing.T) {
	type wider struct {
		ID    int32  `parquet:"id"`
		Name  string `parquet:"name"`
		Early int32  `parquet:"early"`
	}
	l, d, _, _ := newDelta(t)
	d.Commit(d.Write("c.parquet", tabletest.Parquet(wider{8, "n8", 80})).Add())
	l.create(covered)
	columns := tabletest.DeltaColumns + `,{"name":"late","type":"long"}`
	d.Commit(tabletest.Metadata(columns, ""))
	if scanned := l.want(values("n1"), `{"id":1,"name":"n1","late":null}`); scanned != 0 {
		t.Errorf("%d files were scanned", scanned)
	}
	l.wantIDs("late IS NULL AND id > 6", 7, 8)
	l.refresh(0)
	l.remove("_chunkdex/table.state")
	l.refresh(0)

	d.Commit(tabletest.Metadata(columns+`,{"name":"early","type":"integer"}`, ""))
	l.wantIDs("early = 80", 8)
	l.refresh(3)
	l.wantIDs("early = 80", 8)
}

func TestFilesOutsideTheTable(t *testing.T) {
	root := filepath.ToSlash(t.TempDir())
	d := &tabletest.Delta{Put: func(name, content string) {
		path := filepath.Join(root, "t", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}}
	inside, climbing, absolute := d.Write("a.parquet", rowsOf(0, 0)), d.Write("../t2/b.parquet", rowsOf(1, 1)), d.Write("../t2/c.parquet", rowsOf(2, 2))
	base := "file:/" + strings.TrimPrefix(root, "/")
	inside.Path, absolute.Path = base+"/t/a.parquet", base+"/t2/c.parquet"
	d.Commit(tabletest.Protocol(), tabletest.Metadata(tabletest.DeltaColumns, ""), inside.Add(), climbing.Add(), absolute.Add())
	ds := must(chunkdex.Open(t.Context(), root+"/t", nil))
	must(ds.Create(t.Context(), byName, nil))
	rows, err := gathered(ds.Lookup(t.Context(), "name", "n0", "n1", "n2"))
	if incomplete, is := errors.AsType[*chunkdex.IncompleteError](err); len(rows) != 1 || !is || len(incomplete.Files) != 2 || !strings.Contains(incomplete.Files[0].Reason, "outside the table") {
		t.Errorf("got %v, %v", rows, err)
	}

	must(ds.Create(t.Context(), chunkdex.Definition{Source: "delta?outside=allow"}, nil))
	ds = must(chunkdex.Open(t.Context(), root+"/t", nil))
	if rows := must(gathered(ds.Lookup(t.Context(), "name", "n0", "n1", "n2"))); len(rows) != 3 {
		t.Errorf("got %v", rows)
	}
	for c, err := range ds.Locate(t.Context(), values("n2")) {
		if rows := must(gathered(ds.ReadChunk(t.Context(), c.URI))); err != nil || len(rows) != 1 || !strings.HasSuffix(c.File, "/t2/c.parquet") || strings.Contains(c.File, "/t/") {
			t.Errorf("%+v has %v, %v", c, rows, err)
		}
	}
}

func TestChoosingASource(t *testing.T) {
	l, _, _, _ := newDelta(t)
	for source, words := range map[string]string{
		"paimon": "one of delta, folder, hudi, iceberg", "delta?catalog=x": `no option "catalog"`, "folder?outside=allow": "only for a table",
		"iceberg?catalog=https://u:secret@localhost&table=a.b": "credentials", "iceberg?catalog=https://localhost": "table=",
		"hudi": "hoodie.properties is missing",
	} {
		def := chunkdex.Definition{Keys: byName.Keys, Source: source}
		if _, err := l.open().Create(t.Context(), def, nil); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", source, err)
		}
	}
	l.put("metadata/v1.metadata.json", "{}")
	if _, err := l.open().Create(t.Context(), byName, nil); err == nil || !strings.Contains(err.Error(), "both delta and iceberg") {
		t.Errorf("two logs gave %v", err)
	}
	l.create(chunkdex.Definition{Source: "delta", Skip: []string{"b.*"}})
	l.wantIDs("id > 2", 3)
	l.create(chunkdex.Definition{Skip: []string{""}})
	l.wantIDs("id > 6", 7)
}
