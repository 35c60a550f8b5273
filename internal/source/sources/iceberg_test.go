package sources_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/testing/tabletest"
)

const dayColumn = `,{"id":3,"name":"day","type":"string"}`

// newIceberg returns a table with the ids 0 to 3 in the partition mon, and 4 to 7 in tue.
func newIceberg(t *testing.T, naming string) (l *lake, table *tabletest.Iceberg, a, b tabletest.IcebergFile) {
	l = newLake(t)
	table = &tabletest.Iceberg{Put: l.put, Schemas: []string{tabletest.IcebergColumns + dayColumn}, Naming: naming}
	a, b = table.Write(tabletest.Data, "data/a.parquet", 4, rowsOf(0, 3)), table.Write(tabletest.Data, "data/b.parquet", 4, rowsOf(4, 7))
	a.Partition, b.Partition = "mon", "tue"
	table.Commit(a, b)
	return l, table, a, b
}

func deleteByKey(table *tabletest.Iceberg, name, partition string, key int, rows ...row) tabletest.IcebergFile {
	f := table.Write(tabletest.Keys, name, len(rows), tabletest.Parquet(rows...))
	f.Key, f.Partition = []int{key}, partition
	return f
}

func TestPositionDeletesAndVectors(t *testing.T) {
	l, table, a, b := newIceberg(t, "")
	l.create(covered)
	l.wantIDs("day = 'tue'", 4, 5, 6, 7)
	positions := table.Write(tabletest.Positions, "data/p.parquet", 3, tabletest.Parquet(
		tabletest.Position{Path: a.Path, Row: 1}, tabletest.Position{Path: "s3a" + a.Path[2:], Row: 2}, tabletest.Position{Path: b.Path, Row: 0}))
	positions.Partition = "mon" // so it does not reach the other file
	table.Commit(positions)
	l.wantIDs("id < 5", 0, 3, 4)
	table.Commit(table.WriteVector("data/v.puffin", a, 3))
	l.wantIDs("id < 5", 0, 1, 2, 4)
	l.refresh(0)

	c := table.Write(tabletest.Data, "data/c.parquet", 2, rowsOf(8, 9))
	table.Commit(c, table.WriteVector("data/w.puffin", c, 0))
	l.wantIDs("id > 7", 9)
	table.Manifests = table.Manifests[:1] // a rollback
	table.Commit()
	l.wantIDs("id < 5 OR id > 7", 0, 1, 2, 3, 4)
}

func TestEqualityDeletes(t *testing.T) {
	l, table, _, _ := newIceberg(t, "")
	l.create(covered)
	again := table.Write(tabletest.Data, "data/c.parquet", 1, rowsOf(1, 1))
	table.Commit(again, deleteByKey(table, "data/all.parquet", "", 1, row{ID: 1}, row{ID: 7}), deleteByKey(table, "data/mon.parquet", "mon", 2, row{Name: "n2"}, row{Name: "n5"}))
	left := []int{0, 1, 3, 4, 5, 6}
	l.wantIDs("true", left...)
	l.refresh(1)
	l.wantIDs("id >= 0", left...)
	l.want(chunkdex.Query{Values: []string{"n1", "n2", "n7"}, Columns: []string{"day"}}, `{"day":null}`)
	if chunks := l.located(values("n2")); len(chunks) > 0 {
		t.Errorf("located %v", chunks)
	}

	// The key's columns are widened and dropped, and another takes the dropped one's name.
	table.Schemas = append(table.Schemas, `{"id":1,"name":"id","type":"long"},{"id":4,"name":"name","type":"string"}`+dayColumn)
	table.Commit()
	l.wantIDs("name IS NULL", left...)
	l.refresh(3)
	l.wantIDs("name IS NULL", left...)

	type other struct {
		Other int32 `parquet:"other,id(9)"`
	}
	keyless := table.Write(tabletest.Keys, "data/keyless.parquet", 1, tabletest.Parquet(other{}))
	keyless.Key, keyless.Partition = []int{1}, "tue"
	table.Commit(keyless)
	l.wantIncomplete(where("true"), 3, "data/b.parquet", `keyless.parquet cannot be read: it lacks the column "id"`)
}

func TestEqualityDeletesByANestedKeyThatIsNull(t *testing.T) {
	type inner struct {
		Note string `parquet:"note,id(6)"`
		Code *int32 `parquet:"code,id(5)"`
	}
	type nested struct {
		ID    int32  `parquet:"id,id(1)"`
		Inner *inner `parquet:"inner,id(4)"`
	}
	l := newLake(t)
	table := &tabletest.Iceberg{Put: l.put, Schemas: []string{`{"id":1,"name":"id","type":"int"},{"id":4,"name":"s","type":{"type":"struct",
"fields":[{"id":5,"name":"c","type":"long"},{"id":7,"name":"note","type":"string","initial-default":"new"}]}}`}}
	table.Commit(table.Write(tabletest.Data, "a.parquet", 3, tabletest.Parquet(nested{0, nil}, nested{1, &inner{"x", nil}}, nested{2, &inner{"y", new(int32(3))}})))
	keys := table.Write(tabletest.Keys, "k.parquet", 1, tabletest.Parquet(nested{9, &inner{}}))
	keys.Key = []int{5}
	table.Commit(keys)
	l.create(chunkdex.Definition{})
	l.want(where("true"), `{"id":2,"s":{"c":3,"note":"new"}}`)
}

func TestColumnsThatAFileLacks(t *testing.T) {
	type plain struct {
		Number int32  `parquet:"number"`
		Name   string `parquet:"name"`
	}
	l, table, _, _ := newIceberg(t, "")
	avro := tabletest.Avro(`{"type":"record","name":"r","fields":[{"name":"old","type":"int","field-id":1},{"name":"name","type":"string","field-id":8}]}`,
		[]string{tabletest.Long(9) + tabletest.Bytes("dropped")})
	table.Commit(table.Write(tabletest.Data, "imported.parquet", 1, tabletest.Parquet(plain{8, "n8"})), table.Write(tabletest.Data, "c.avro", 1, avro))
	l.create(byName)
	l.wantIncomplete(where("id > 7"), 1, "imported.parquet", "no field ids")

	table.Properties = `"schema.name-mapping.default":"[{\"field-id\":1,\"names\":[\"id\",\"number\"]},{\"field-id\":2,\"names\":[\"name\"]}]"`
	table.Commit()
	l.refresh(4)
	table.Schemas = append(table.Schemas, table.Schemas[0]+`,{"id":9,"name":"since","type":"date","initial-default":"2020-02-29"}`)
	table.Commit()
	l.want(where("id > 6 AND since = '2020-02-29'"), `{"id":7,"name":"n7","day":"tue","since":"2020-02-29"}`,
		`{"id":8,"name":"n8","day":null,"since":"2020-02-29"}`, `{"id":9,"name":null,"day":null,"since":"2020-02-29"}`)
}

func TestFindingTheCurrentMetadata(t *testing.T) {
	l, table, _, _ := newIceberg(t, "")
	l.put("metadata/version-hint.text", "1")
	l.create(byName)
	l.wantIDs("id > 6", 7)
	table.Commit(table.Write(tabletest.Data, "c.parquet", 1, rowsOf(8, 8)))
	if l.wantIDs("id > 6", 7, 8); l.warnings() != "" {
		t.Errorf("the warnings are %q", l.warnings())
	}

	l.put("metadata/00000-z.metadata.json", table.Metadata()) // a catalog takes the table over
	if l.wantIDs("id > 6", 7, 8); !strings.Contains(l.warnings(), "a guess: metadata/v2.metadata.json") {
		t.Errorf("the warnings are %q", l.warnings())
	}
	l.remove("metadata/version-hint.text")
	if _, err := gathered(l.open().Lookup(t.Context(), "name", "n8")); err == nil || !strings.Contains(err.Error(), "named both as a catalog") {
		t.Errorf("names of two kinds gave %v", err)
	}

	l, table, _, _ = newIceberg(t, "%05d-a")
	if l.create(byName); !strings.Contains(l.warnings(), "a guess: metadata/00001-a.metadata.json") {
		t.Errorf("the warnings are %q", l.warnings())
	}
	l.wantIDs("id > 6", 7)
	l.put("metadata/00002-b.metadata.json", table.Metadata())
	table.Commit(table.Write(tabletest.Data, "c.parquet", 1, rowsOf(8, 8)))
	l.wantRefusal(values("n8"), "both have the highest number")
	l.put("metadata/version-hint.text", "00002-a")
	if l.wantIDs("id > 6", 7, 8); l.warnings() != "" {
		t.Errorf("the warnings are %q", l.warnings())
	}
	l.put("metadata/00000-z.metadata.json", strings.Replace(table.Metadata(), `"table-uuid":"t"`, `"table-uuid":"u"`, 1))
	l.wantRefusal(values("n8"), "belong to different tables")
}

func TestIcebergTablesThatAreRefused(t *testing.T) {
	const next = "metadata/v2.metadata.json"
	edit := func(old, replacement string) func(*lake) {
		return func(l *lake) { l.put(next, strings.Replace(l.read(next), old, replacement, 1)) }
	}
	const manifest = "metadata/3c6ef362-m0.avro"
	for words, spoil := range map[string]func(*lake){
		"format version 4":                  edit(`"format-version":3`, `"format-version":4`),
		`"variant", for its column "day"`:   edit(`"day","type":"string"`, `"day","type":"variant"`),
		"lacks the current snapshot":        edit(`"current-snapshot-id":4`, `"current-snapshot-id":`),
		"encryption":                        edit(`snap-2.avro"`, `snap-2.avro","key-id":"k"`),
		"outside the table":                 edit(`/t/metadata/snap-2`, `/u/metadata/snap-2`),
		"v2.metadata.json: unexpected end":  func(l *lake) { l.put(next, `{"format-version":2,`) },
		"snap-2.avro: no such object":       func(l *lake) { l.remove("metadata/snap-2.avro") },
		"0 live files, and the manifest li": func(l *lake) { l.put(manifest, strings.SplitAfter(l.read(manifest), tabletest.Sync)[0]) },
	} {
		l, table, _, _ := newIceberg(t, "")
		l.create(byName)
		table.Commit(deleteByKey(table, "k.parquet", "", 1, row{ID: 1}))
		spoil(l)
		l.wantRefusal(values("n1"), words)
	}
}

func TestAMetadataFileNamesTheData(t *testing.T) {
	root := t.TempDir()
	table := &tabletest.Iceberg{Schemas: []string{tabletest.IcebergColumns}, Naming: "any-%d", Put: func(name, content string) {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}}
	first := table.Commit(table.Write(tabletest.Data, "a.parquet", 2, rowsOf(0, 1)))
	second := table.Commit(deleteByKey(table, "k.parquet", "", 1, row{ID: 1}))
	open := func(name string) *chunkdex.Dataset {
		return must(chunkdex.Open(t.Context(), filepath.Join(root, name), nil))
	}
	must(open(second).Create(t.Context(), byName, nil))
	for name, want := range map[string]int{first: 1, second: 0} {
		if rows := must(gathered(open(name).Lookup(t.Context(), "name", "n1"))); len(rows) != want {
			t.Errorf("%s has %v", name, rows)
		}
	}
}

func TestATableInACatalog(t *testing.T) {
	l, table, _, _ := newIceberg(t, "%05d-a")
	var reply atomic.Pointer[string]
	publish := func(name string) {
		reply.Store(new(fmt.Sprintf(`{"metadata-location":%q,"metadata":%s}`, name, table.Metadata())))
	}
	publish("first")
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer dummy-token":
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		case r.URL.RequestURI() == "/api/v1/config?warehouse=w":
			fmt.Fprint(w, `{"overrides":{"prefix":"p"}}`)
		case r.URL.Path == "/api/v1/p/namespaces/a\x1fb/tables/t":
			fmt.Fprint(w, *reply.Load())
		default:
			http.NotFound(w, r)
		}
	}))
	defer catalog.Close()
	t.Setenv("CHUNKDEX_CATALOG_TOKEN", "dummy-token")
	t.Setenv("CHUNKDEX_CATALOG", catalog.URL+"/api")
	l.create(chunkdex.Definition{Keys: byName.Keys, Source: "iceberg?catalog=" + catalog.URL + "/api&table=a.b.t&warehouse=w"})

	name := table.Commit(deleteByKey(table, "k.parquet", "", 1, row{ID: 1}))
	if l.wantIDs("id < 2", 0, 1); l.warnings() != "" { // the catalog has not taken the commit
		t.Errorf("the warnings are %q", l.warnings())
	}
	publish(name)
	l.wantIDs("id < 2", 0)
	l.refresh(0)
	if slices.ContainsFunc([]string{"table.state", "latest.manifest"}, func(name string) bool { return strings.Contains(l.read("_chunkdex/"+name), "dummy") }) {
		t.Error("the token is stored")
	}

	t.Setenv("CHUNKDEX_CATALOG", catalog.URL+"/other")
	l.wantRefusal(values("n0"), "wants a token")
}

func TestORCFilesAreReadByFieldID(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.orc")
	chunktest.Python(t, `
import sys, pyarrow as pa, pyarrow.orc
def field(name, kind, id): return pa.field(name, kind, metadata={"iceberg.id": str(id)})
inner = pa.struct([field("x", pa.int32(), 5), field("y", pa.string(), 6)])
schema = pa.schema([field("name", pa.int32(), 1), field("id", pa.string(), 2), field("s", inner, 4)])
pyarrow.orc.write_table(pa.Table.from_pylist([{"name": n, "id": f"n{n}", "s": {"x": n, "y": "why"}} for n in range(3)], schema), sys.argv[1])`, path)
	l := newLake(t)
	table := &tabletest.Iceberg{Put: l.put, Schemas: []string{tabletest.IcebergColumns + `,{"id":4,"name":"t","type":{"type":"struct","fields":[{"id":6,"name":"x","type":"string"}]}}`}}
	table.Commit(table.Write(tabletest.Data, "a.orc", 3, string(chunktest.ReadFile(t, path))))
	table.Commit(deleteByKey(table, "k.parquet", "", 1, row{ID: 1}))
	l.create(byName)
	l.want(values("n1", "n2"), `{"id":2,"name":"n2","t":{"x":"why"}}`)
}
