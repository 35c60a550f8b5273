package chunkdex_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// TestIDs holds the ways in which other indexes have lost ids. Each case is
// asked of an index and of a scan.
func TestIDs(t *testing.T) {
	type asUUID struct {
		ID uuid.UUID `parquet:"id,uuid"`
	}
	type asBytes struct {
		ID []byte `parquet:"id"`
	}
	type asInt32 struct {
		ID int32 `parquet:"id"`
	}
	type asInt64 struct {
		ID int64 `parquet:"id"`
	}
	const low, high = "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d", "e0000000-0000-4000-8000-000000000009"
	upper, trace := strings.ToUpper(low), uuid.MustParse("000000000000000000c0ffee00000042")
	text := func(id string) string { return `{"id":"` + id + `"}` }
	for name, c := range map[string]struct {
		files   []string
		answers map[string][]string
	}{
		"UUID halves": {
			[]string{parquetOf([]asUUID{{uuid.MustParse(low)}, {uuid.MustParse(high)}})},
			map[string][]string{low: {text(low)}, high: {text(high)}, strings.ReplaceAll(high, "-", ""): {text(high)}},
		},
		"letter case": {
			[]string{"id\n" + upper + "\naB\n", text(upper) + "\n"},
			map[string][]string{upper: {text(upper), text(upper)}, "{" + low + "}": {text(upper), text(upper)}, "ab": nil},
		},
		"binary": {
			[]string{parquetOf([]asBytes{{[]byte{0x9f, 0, 0xff, 0x41}}, {trace[:]}})},
			map[string][]string{"9f00ff41": {text("9f00ff41")}, trace.String(): {text("000000000000000000c0ffee00000042")}, "c0ffee00000042": nil},
		},
		"leading zeros": {
			[]string{"id\n007\n7\n"},
			map[string][]string{"007": {text("007")}, "7": {text("7")}},
		},
		"long integers": {
			[]string{`{"id":71000000000000000001}{"id":71000000000000000002}{"id":4611686018427387905}{"id":4611686018427387906}`},
			map[string][]string{"71000000000000000002": {`{"id":71000000000000000002}`}, "4611686018427387905": {`{"id":4611686018427387905}`}},
		},
		"widths": {
			[]string{parquetOf([]asInt32{{-77}, {501}}), parquetOf([]asInt64{{-77}, {501}})},
			map[string][]string{"501": {`{"id":501}`, `{"id":501}`}, "-77": {`{"id":-77}`, `{"id":-77}`}},
		},
		"lists and spellings of the column": {
			[]string{`{"id":["a",["b"]]}` + "\n", " ID ,v\nb,1\n"},
			map[string][]string{"b": {`{"id":["a",["b"]]}`, `{"ID":"b","v":"1"}`}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newTestLake(t, nil)
			ds := l.create(chunkdex.Definition{Keys: []string{"id"}, ChunkRows: 1, ChunkBytes: 1})
			for i, content := range c.files {
				l.put(fmt.Sprint(i), content)
			}
			for range 2 {
				for id, want := range c.answers {
					wantRows(t, ds, byValue(id), want...)
				}
				ok(ds.Refresh(t.Context(), nil))
			}
		})
	}
}

func TestUnreadableFileIsNamedUntilMendedOrSkipped(t *testing.T) {
	l := newTestLake(t, map[string]string{"good.csv": "id\nk1\n", "cut.parquet": parquetOf([]event{{ID: "k2"}})[:40], "torn.jsonl": "{\"id\":\"k3\"}\n{\"id\":\n{\"id\":\"k4\"}\n"})
	ds := l.open()
	if made := ok(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil)); len(made.Unreadable) != 2 || made.Indexed != 1 {
		t.Errorf("create: %+v", made)
	}
	for _, indexedOnly := range []bool{false, true} {
		rows, err := gathered(ds.Query(t.Context(), chunkdex.Query{Values: []string{"k1", "k3", "k4"}, IndexedOnly: indexedOnly}).Rows())
		incomplete, _ := errors.AsType[*chunkdex.IncompleteError](err)
		if len(rows) != 3 || incomplete == nil || len(incomplete.Files) != 2 || incomplete.Files[0].Name != "cut.parquet" || incomplete.Files[1].Name != "torn.jsonl" {
			t.Errorf("%v, %v", rows, err)
		}
	}
	l.put("torn.jsonl", `{"id":"k5"}`)
	ok(ds.Create(t.Context(), chunkdex.Definition{Skip: []string{"*.parquet"}}, nil))
	wantRows(t, ds, byValue("k2", "k5"), `{"id":"k5"}`)
}

func TestMistakesAreNeverNoMatch(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.parquet": parquetOf([]event{{ID: "k1"}})})
	if _, err := gathered(l.open().Lookup(t.Context(), "id", "k1")); !errors.Is(err, chunkdex.ErrNoIndex) {
		t.Errorf("no index: %v", err)
	}
	if _, err := l.open().Create(t.Context(), chunkdex.Definition{Keys: []string{"seriel"}}, nil); !errors.Is(err, chunkdex.ErrNoColumn) || !strings.Contains(err.Error(), `"serial"`) {
		t.Errorf("misspelt key: %v", err)
	}
	if _, err := l.open().Status(t.Context()); !errors.Is(err, chunkdex.ErrNoIndex) {
		t.Errorf("a refused create left an index: %v", err)
	}
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}})
	for _, q := range []chunkdex.Query{{Keys: []string{"usr"}, Values: []string{"1"}}, byWhere("usr = 1"), {Columns: []string{"usr"}}} {
		if rows, err := gathered(ds.Query(t.Context(), q).Rows()); !errors.Is(err, chunkdex.ErrNoColumn) || rows != nil {
			t.Errorf("%+v: %v, %v", q, rows, err)
		}
	}
	if _, err := gathered(ds.Query(t.Context(), byWhere("user = 'many'")).Rows()); err == nil {
		t.Error("a literal that is no number was compared with numbers")
	}
	narrowed := ds.Query(t.Context(), chunkdex.Query{Values: []string{"k1"}, Only: []string{"data/*"}})
	if ok(gathered(narrowed.Rows())); len(narrowed.Summary().Warnings) != 1 {
		t.Errorf("a glob that matches no file: %+v", narrowed.Summary())
	}
	l.put("b.csv", "usr,v\n1,x\n")
	wantRows(t, ds, byWhere("usr = 1"), `{"usr":"1","v":"x"}`)

	empty := newTestLake(t, nil)
	ds = empty.create(chunkdex.Definition{Keys: []string{"idd"}})
	wantRows(t, ds, byValue("k1"))
	empty.put("a.csv", "id\nk1\n")
	ok(ds.Refresh(t.Context(), nil))
	if _, err := gathered(ds.Query(t.Context(), byValue("k1")).Rows()); !errors.Is(err, chunkdex.ErrNoColumn) {
		t.Errorf("a key that was misspelt before there were files: %v", err)
	}
}

func TestKeysThatDifferInCase(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.jsonl": `{"id":"k1","ID":"k2"}`})
	l.create(chunkdex.Definition{Keys: []string{"id"}})
	ds := l.create(chunkdex.Definition{Keys: []string{"ID"}})
	wantRows(t, ds, byValue("k2"), `{"id":"k1","ID":"k2"}`)
	wantRows(t, ds, chunkdex.Query{Keys: []string{"id"}, Values: []string{"k2"}})
}

func TestFreshness(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "id\nk1\n", "gone.csv": "id\nk0\n"})
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}})
	l.put("a.csv", "id\nk2\n")
	l.put("b.csv", "id\nk3\n")
	l.remove("gone.csv")
	all := []string{"k0", "k1", "k2", "k3"}
	wantRows(t, ds, byValue(all...), `{"id":"k2"}`, `{"id":"k3"}`)
	// The changed file is a candidate for k1, so it is scanned; the new one is not known.
	wantRows(t, ds, chunkdex.Query{Values: all, IndexedOnly: true}, `{"id":"k2"}`)

	rows, err := gathered(ds.Query(t.Context(), chunkdex.Query{Values: all, MaxScan: 6}).Rows())
	if incomplete, _ := errors.AsType[*chunkdex.IncompleteError](err); len(rows) != 1 || incomplete == nil || incomplete.Files[0].Name != "b.csv" {
		t.Errorf("with room to scan one file: %v, %v", rows, err)
	}
	ok(l.open().Refresh(t.Context(), nil))
	result := ds.Query(t.Context(), chunkdex.Query{Values: []string{"k3"}, IndexedOnly: true})
	if rows, err := gathered(result.Rows()); len(rows) != 1 || err != nil || result.Summary().ScannedFiles != 0 {
		t.Errorf("after another handle's commit: %v, %v, %+v", rows, err, result.Summary())
	}
}

func TestFileThatChangesAfterRowsAreOutIsNamed(t *testing.T) {
	line := strings.Repeat("x", 1<<20) + ",k\n"
	l := newTestLake(t, map[string]string{"big.csv": "pad,id\n" + strings.Repeat(line, 30)})
	l.create(chunkdex.Definition{Keys: []string{"id"}})
	ds := l.open(func(o *chunkdex.Options) { o.Concurrency = 1 })
	rows := 0
	var last error
	for _, last = range ds.Lookup(t.Context(), "id", "k") {
		if rows++; rows == 1 {
			l.put("big.csv", "pad,id\n,k\n")
		}
	}
	if incomplete, _ := errors.AsType[*chunkdex.IncompleteError](last); incomplete == nil || incomplete.Files[0].Name != "big.csv" {
		t.Errorf("after %d rows: %v", rows, last)
	}
}

func TestLocateAndReadChunk(t *testing.T) {
	l := newTestLake(t, map[string]string{
		"a #1%.csv": "id,v\nk1,1\nk2,2\nk3,3\n",
		"b.parquet": parquetOf([]event{{ID: "k0"}, {ID: "k1"}, {ID: "k2"}, {ID: "k3"}}),
	})
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}, ChunkRows: 2, ChunkBytes: 1})
	l.put("new.jsonl", "{\"id\":\"k1\"}\n{\"id\":\"k2\"}\n")
	var spans, rows, uris []string
	got := l.measure(func() {
		for chunk, err := range ds.Locate(t.Context(), byValue("k2")) {
			uri := ok(chunk, err).URI
			uris, spans = append(uris, uri), append(spans, uri[strings.LastIndex(uri, "/")+1:strings.Index(uri, "&v=")])
		}
	})
	slices.Sort(spans)
	if want := []string{"a%20%231%25.csv#bytes=10-14", "b.parquet#rows=2-3", "new.jsonl#bytes=12-23"}; !slices.Equal(spans, want) || got.dataReads != 1 {
		t.Errorf("%v after %d reads, want %v after reading only the new file", spans, got.dataReads, want)
	}
	for _, uri := range uris {
		for row, err := range l.open().ReadChunk(t.Context(), uri) {
			rows = append(rows, fmt.Sprint(ok(row, err).Get("id"), "@", row.Origin().Row))
		}
	}
	if slices.Sort(rows); !slices.Equal(rows, []string{"k2@1", "k2@1", "k2@2", "k3@3"}) {
		t.Errorf("the chunks hold %v", rows)
	}
	for _, name := range []string{"a #1%.csv", "b.parquet", "new.jsonl"} {
		l.put(name, "id\nother\n")
	}
	for _, uri := range uris {
		if _, err := gathered(ds.ReadChunk(t.Context(), uri)); !errors.Is(err, chunkdex.ErrChanged) {
			t.Errorf("%s after an overwrite: %v", uri, err)
		}
	}
}

func TestCountsColumnsAndLimit(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.jsonl": `{"a":"x","b":"x","n":{"p":[{"q":1},{"q":2}]}}{"a":"y","b":"x"}{"a":"y","b":"z"}`})
	ds := l.create(chunkdex.Definition{Keys: []string{"a", "b"}})
	if counts := ok(ds.Query(t.Context(), byValue("x", "none", "y", "x")).Counts()); !slices.Equal(counts, []int64{2, 0, 2, 2}) {
		t.Errorf("counts: %v", counts)
	}
	wantRows(t, ds, chunkdex.Query{Values: []string{"x"}, Columns: []string{"n.p.q", "a"}}, `{"n.p.q":[1,2],"a":"x"}`, `{"n.p.q":null,"a":"y"}`)
	wantRows(t, ds, chunkdex.Query{Values: []string{}})
	if rows := ok(gathered(ds.Query(t.Context(), chunkdex.Query{Limit: 2}).Rows())); len(rows) != 2 {
		t.Errorf("limit 2: %v", rows)
	}
}

func TestRowGivesGoValues(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.jsonl": `{"request_id":"1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d","n":"007","big":71000000000000000001,` +
		`"at":"2026-01-02T03:04:05+01:00","tags":["a"],"user":{"age":4.0,"ok":true},"none":null}`})
	var row chunkdex.Row
	for r, err := range l.create(chunkdex.Definition{}).Query(t.Context(), chunkdex.Query{}).Rows() {
		row = ok(r, err)
	}
	type user struct {
		Age uint8
		OK  bool
	}
	type record struct {
		RequestID uuid.UUID
		N         int
		Digits    string `json:"big"`
		At        time.Time
		Tags      []string
		User      *user
		None      *int
	}
	var got record
	want := record{uuid.MustParse("1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"), 7, "71000000000000000001", time.Date(2026, 1, 2, 2, 4, 5, 0, time.UTC), []string{"a"}, &user{4, true}, nil}
	if err := row.Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v", got, err)
	}
	if err := row.Decode(&struct{ Big int64 }{}); err == nil || !strings.Contains(err.Error(), "Big") {
		t.Errorf("a number that does not fit: %v", err)
	}
	for column, want := range map[string]any{"n": "007", "big": json.Number("71000000000000000001"), "USER.ok": true, "tags": []any{"a"}, "absent": nil} {
		if got := row.Get(column); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %#v, want %#v", column, got, want)
		}
	}
}

func TestStoppedCreateResumes(t *testing.T) {
	l := newTestLake(t, nil)
	ids := fillWithRequests(l, 20, 10)
	def, stop := chunkdex.Definition{Keys: []string{"request_id"}}, make(chan struct{})
	ds := ok(chunkdex.Open(t.Context(), "", &chunkdex.Options{Concurrency: 1, DataBucket: l.disk.Bucket(func(ctx context.Context, op faulty.Op) faulty.Fault {
		if op.Name == "part-000008.csv" {
			close(stop)
			<-ctx.Done()
		}
		return faulty.None
	})}))
	if first := ok(ds.Create(t.Context(), def, &chunkdex.RefreshOptions{Stop: stop})); !first.Unfinished || first.Indexed != 8 {
		t.Fatalf("stopped at the ninth file: %+v", first)
	}
	var progress chunkdex.Progress
	second := ok(l.open().Create(t.Context(), def, &chunkdex.RefreshOptions{Progress: func(p chunkdex.Progress) { progress = p }}))
	if second.Indexed != 12 || progress.Files != 12 || progress.Bytes != progress.TotalBytes {
		t.Errorf("resumed: %+v, %+v", second, progress)
	}
	if third := ok(l.open().Create(t.Context(), def, nil)); third.Version != second.Version {
		t.Errorf("repeating it made version %d", third.Version)
	}
	if rows := ok(gathered(l.open().Query(t.Context(), chunkdex.Query{Values: ids, IndexedOnly: true}).Rows())); len(rows) != len(ids) {
		t.Errorf("%d of %d rows", len(rows), len(ids))
	}
}
