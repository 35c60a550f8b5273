package chunkdex_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/parquet"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func covered(name string, columns []string, include ...string) chunkdex.Definition {
	return chunkdex.Definition{Covering: []chunkdex.CoveringIndex{{Name: name, Columns: columns, Include: include}}}
}

// withOrigins returns sorted lines that show each row's origin, and its values with their Go types.
func withOrigins(t *testing.T, ds *chunkdex.Dataset, q chunkdex.Query) (lines []string) {
	t.Helper()
	for row, err := range ds.Query(t.Context(), q).Rows() {
		if err != nil {
			t.Fatalf("values %q where %v: %v", q.Values, q.Where, err)
		}
		line := fmt.Sprint(row.Origin(), row)
		for _, column := range q.Columns {
			line += fmt.Sprintf(" %T", row.Get(column))
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// plainScan returns a handle on the lake with an index of its own that covers no file.
func plainScan(l *testLake) *chunkdex.Dataset {
	ds := l.open(func(o *chunkdex.Options) { o.IndexBucket = faulty.New().Bucket(nil) })
	if err := ds.Ensure(l.t.Context(), chunkdex.Definition{}); err != nil {
		l.t.Fatal(err)
	}
	return ds
}

type parcel struct {
	ID     [16]byte `parquet:"id,uuid"`
	N      int32    `parquet:"n"`
	Tags   []string `parquet:"tags,list"`
	Weight *float64 `parquet:"weight,optional"`
	To     struct {
		City string `parquet:"city,dict"`
	} `parquet:"to"`
}

type oldParcel struct {
	ID     []byte `parquet:"ID"`
	N      uint64 `parquet:"N"`
	Weight int64  `parquet:"weight,decimal(2:12)"`
	City   string `parquet:"to.city,dict"`
}

func parcelID(n int) string { return fmt.Sprintf("0000abcd-0000-4000-8000-0000000000%02x", n) }

// parcels returns a file in one of several formats, each with its own spellings and types.
func parcels(r *rand.Rand) string {
	var typed []parcel
	var old []oldParcel
	format := r.IntN(5)
	text := []string{"", "", "id,n,weight,other\n", "Id;n;weight;tags\n", ""}[format]
	for range 1 + r.IntN(80) {
		id, n, tag, city := r.IntN(30), r.IntN(20), fmt.Sprint("t", r.IntN(9)), fmt.Sprint("c", r.IntN(3))
		p := parcel{ID: [16]byte{2: 0xab, 3: 0xcd, 6: 0x40, 8: 0x80, 15: byte(id)}, N: int32(n), Tags: []string{tag, "t0"}[:r.IntN(3)]}
		if p.To.City = city; n%3 > 0 {
			p.Weight = new(float64(n) / 4)
		}
		typed, old = append(typed, p), append(old, oldParcel{[]byte(parcelID(id)), uint64(n), int64(25 * n), city})
		switch format {
		case 2:
			text += fmt.Sprintf("{%s},%03d,%s,x\n", strings.ToUpper(parcelID(id)), n, []string{"", "1.50", "2"}[n%3])
		case 3:
			text += fmt.Sprintf("%s;%d;%d,25;%s\n", parcelID(id), n, n, tag)
		case 4:
			text += fmt.Sprintf(`{"skip":"},\"{", "id" : %q,%s"tags":[%q,["t1"]],"to":[{"city":%q},{"city":"\u00e9"}],"w\u0065ight":%d.50}`+"\n",
				parcelID(id), []string{"", `"n":null,`, fmt.Sprintf(`"n":%d.0,"N":3,`, n), fmt.Sprintf(`"n":"%d",`, n)}[r.IntN(4)], tag, city, n)
		}
	}
	return []string{parquetOf(typed), parquetOf(old), text, text, text}[format]
}

func parcelQuestion(r *rand.Rand) chunkdex.Query {
	q := []chunkdex.Query{
		{},
		{Keys: []string{"id"}, Values: []string{strings.ToUpper(parcelID(r.IntN(30))), strings.ReplaceAll(parcelID(r.IntN(30)), "-", "")}},
		{Keys: []string{"n"}, Values: []string{fmt.Sprint(r.IntN(20)), fmt.Sprintf("%03d", r.IntN(20))}},
		{Keys: []string{"tags"}, Values: []string{fmt.Sprint("t", r.IntN(9))}},
		{Keys: []string{"n", "tags"}, Values: []string{"3", "t4"}},
		{Keys: []string{"n"}, Values: []string{fmt.Sprint(r.IntN(20))}, Where: chunkdex.Where("to.city = 'c1'")},
		byWhere(fmt.Sprintf("n = %d", r.IntN(20))),
		byWhere(fmt.Sprintf("n = %d OR n > 17", r.IntN(20))),
		byWhere(fmt.Sprintf("n IN (1, %d) AND to.city = 'c2'", r.IntN(20))),
		byWhere(fmt.Sprintf("n IS NULL OR weight < %d", r.IntN(4))),
		byWhere("tags = 't1' AND day = 2"),
		byWhere("NOT tags = 't0'"),
	}[r.IntN(12)]
	q.Columns = []string{"id", "N", "tags", "weight", "to.city", "day"}[r.IntN(3) : 3+r.IntN(4)]
	if r.IntN(5) == 0 {
		q.Only = []string{"day=1/**", "day=2/**"}
	}
	return q
}

func TestCoveringAgreesWithAScan(t *testing.T) {
	for seed := range uint64(4) {
		r := rand.New(rand.NewPCG(seed, 7))
		l := newTestLake(t, map[string]string{"day=1/all.json": `{"id":"x","n":1,"tags":[],"weight":1,"to":{"city":"c"}}`})
		all := []string{"id", "n", "tags", "weight", "to.city", "day"}
		def := covered("copy", [][]string{{"id"}, {"n"}, {"tags"}, {"n", "to.city"}}[seed%4], all...)
		def.Covering[0].Buckets, def.Covering[0].Unsorted, def.ChunkRows, def.ChunkBytes = r.IntN(9), seed%3 == 0, 16, 700
		if seed%2 == 0 {
			def.Keys = []string{"id"}
		}
		ds, scan := l.create(def), plainScan(l)
		present := map[string]bool{}
		for range 16 {
			for range 1 + r.IntN(3) {
				name := fmt.Sprintf("%sf%d", []string{"", "day=2/", "day=__HIVE_DEFAULT_PARTITION__/"}[r.IntN(3)], r.IntN(4))
				if present[name] = !present[name] || r.IntN(2) == 0; present[name] {
					l.put(name, parcels(r))
				} else {
					l.remove(name)
				}
			}
			current := r.IntN(3) > 0
			if current {
				ok(ds.Refresh(t.Context(), nil))
			}
			if r.IntN(4) == 0 {
				ok(ds.Compact(t.Context(), nil))
			}
			for range 4 {
				q := parcelQuestion(r)
				result := ds.Query(t.Context(), q)
				if got, want := withOrigins(t, ds, q), withOrigins(t, scan, q); !slices.Equal(got, want) {
					t.Fatalf("seed %d, %+v:\n got %q\nwant %q", seed, q, got, want)
				}
				if q.Values != nil {
					if got, want := ok(result.Counts()), ok(scan.Query(t.Context(), q).Counts()); !slices.Equal(got, want) {
						t.Fatalf("seed %d, %+v: counts %v, want %v", seed, q, got, want)
					}
				}
				if _, err := gathered(result.Rows()); err != nil || current && result.Summary().Cost.Files > 0 {
					t.Fatalf("seed %d, %+v: read %d data files, %v", seed, q, result.Summary().Cost.Files, err)
				}
			}
		}
	}
}

type sale struct {
	Item  int64  `parquet:"item"`
	Buyer string `parquet:"buyer"`
	Batch int64  `parquet:"batch"`
}

// fillWithSales writes files that each have items from the whole range, each item once.
func fillWithSales(l *testLake, files, rows int) {
	r := rand.New(rand.NewPCG(1, 2))
	for f := range files {
		sales := make([]sale, rows)
		for i := range sales {
			sales[i] = sale{int64(i*files + f), randomGUID(r), int64(f)}
		}
		l.put(fmt.Sprintf("%02d.parquet", f), parquetOf(sales))
	}
}

func TestCoveringReadsLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, nil)
		fillWithSales(l, 20, 10_000)
		def := covered("by_item", []string{"item"}, "buyer", "batch")
		def.Covering[0].Buckets = 2
		ds := l.create(def)
		for _, c := range []struct {
			q            chunkdex.Query
			rows         int
			step, unused string
			trips        int
		}{
			{q: byValue("123456.0"), rows: 1, step: "reads 1 of its", trips: 4},
			{q: byWhere("item = 123456"), rows: 1, step: "reads 1 of its", trips: 4},
			{q: byWhere("item BETWEEN 100 AND 199"), rows: 100, step: "reads 2 of its", trips: 4},
			{q: byWhere("batch = 3"), rows: 10_000, unused: "it would not pay"},
			{q: byWhere("item < 0"), unused: "left no chunk"},
		} {
			c.q.Columns = []string{"buyer"}
			e := ok(ds.Query(t.Context(), c.q).Explain())
			if !strings.Contains(fmt.Sprint(e.Steps), c.step) || !strings.Contains(fmt.Sprint(e.Unused), c.unused) {
				t.Errorf("%+v: steps %v, unused %v", c.q, e.Steps, e.Unused)
			}
			var rows []string
			got := l.measure(func() { rows = ok(gathered(l.open().Query(t.Context(), c.q).Rows())) })
			if len(rows) != c.rows || c.step != "" && (got.dataReads > 0 || got.trips > c.trips || got.requests > 12) {
				t.Errorf("%+v: %d rows took %+v", c.q, len(rows), got)
			}
		}
		if e := ok(ds.Query(t.Context(), byWhere("item = 5")).Explain()); !strings.Contains(fmt.Sprint(e.Unused), "every column") {
			t.Errorf("with no columns named, unused is %v", e.Unused)
		}
		if rows := ok(gathered(ds.Query(t.Context(), chunkdex.Query{Columns: []string{"item"}, Limit: 7}).Rows())); len(rows) != 7 {
			t.Errorf("a limit of 7 gave %d rows", len(rows))
		}
	})
}

func TestCoveringDefinitionsAreChecked(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "id,n\nk,1\n"})
	ds := l.create(covered("copy", []string{"id"}, "n"))
	for want, c := range map[string]chunkdex.CoveringIndex{
		"needs a name":       {Columns: []string{"id"}},
		"another index":      {Name: "Zones", Columns: []string{"id"}},
		"letters, digits":    {Name: "key:id", Columns: []string{"id"}},
		"indexed columns":    {Name: "x", Include: []string{"id"}},
		"buckets":            {Name: "x", Columns: []string{"id"}, Buckets: -1},
		"nope":               {Name: "x", Columns: []string{"id"}, Include: []string{"nope"}},
		"another definition": {Name: "copy", Columns: []string{"id", "n"}},
	} {
		if _, err := ds.Create(t.Context(), chunkdex.Definition{Covering: []chunkdex.CoveringIndex{c}}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", c, err, want)
		}
	}
	before := ok(ds.Refresh(t.Context(), nil)).Version
	if again := ok(l.open().Create(t.Context(), covered("copy", []string{"ID"}, "n", "id"), nil)); again.Version != before {
		t.Errorf("repeating the definition made version %d of %d", again.Version, before)
	}
}

func TestCoveringNamesTheFileOfAnAmbiguousCell(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "id,day\nk,2024-01-05\n", "b.csv": "id,day\nj,01/02/2024\n"})
	ds := l.create(covered("copy", []string{"id"}, "day"))
	q := chunkdex.Query{Columns: []string{"id"}, Where: chunkdex.Where("day < DATE '2024-01-20'")}
	if _, err := gathered(ds.Query(t.Context(), q).Rows()); err == nil || !strings.Contains(err.Error(), "b.csv") {
		t.Errorf("got %v, want an error that names b.csv", err)
	}
	l.remove("b.csv")
	wantRows(t, ds, q, `{"id":"k"}`)
}

func coveringObjects(l *testLake) (names []string) {
	for it := l.direct.List(nil); ; {
		object, err := it.Next(l.t.Context())
		if err != nil {
			return names
		}
		if strings.HasSuffix(object.Key, ".part") {
			names = append(names, object.Key)
		}
	}
}

func TestCoveringDamageIsNeverAnAnswer(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "id,n\n" + strings.Repeat("k,1\nj,\n", 10), "b.json": `{"id":"k","n":[2]}`})
	ds := l.create(covered("copy", []string{"id"}, "n"))
	q, objects := chunkdex.Query{Columns: []string{"id", "n"}}, coveringObjects(l)
	if len(objects) != 1 {
		t.Fatalf("a small segment has the objects %q", objects)
	}
	want, whole, noticed := ok(gathered(plainScan(l).Query(t.Context(), q).Rows())), ok(l.direct.ReadAll(t.Context(), objects[0])), 0
	for at := range whole {
		flipped := slices.Clone(whole)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, whole[:at]} {
			l.put(objects[0], string(damaged))
			got, err := gathered(ds.Query(t.Context(), q).Rows())
			if errors.Is(err, chunkdex.ErrCorrupt) && strings.Contains(err.Error(), strings.TrimPrefix(objects[0], "_chunkdex/")) {
				noticed++
			} else if err != nil || !slices.Equal(got, want) {
				t.Fatalf("damage at byte %d gave %v, %v", at, got, err)
			}
		}
	}
	if noticed == 0 {
		t.Error("the object was never read")
	}
}

// The second attempt finds the rows in a rebuilt covering index or, once that is deleted, in the data.
func TestCoveringRetryGivesNoRowTwice(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		l := newTestLake(t, nil)
		const files, rows = 4, 40_000
		fillWithSales(l, files, rows)
		writer := l.create(covered("by_item", []string{"item"}, "buyer"))
		// With one request at a time, the rows of one task are out before the next is fetched.
		reader := l.open(func(o *chunkdex.Options) { o.Concurrency = 1 })
		result, seen := reader.Query(t.Context(), chunkdex.Query{Columns: []string{"item", "buyer"}}), map[any]bool{}
		var newest int64
		for row, err := range result.Rows() {
			if err != nil || seen[row.Get("item")] {
				t.Fatalf("after %d rows: %v, %v", len(seen), row, err)
			}
			if seen[row.Get("item")] = true; len(seen) > 1 {
				continue
			}
			if deleted {
				ok(writer.Delete(t.Context(), "by_item"))
			}
			newest = ok(writer.Refresh(t.Context(), &chunkdex.RefreshOptions{Full: true})).Version
			ok(writer.Purge(t.Context()))
		}
		if len(seen) != files*rows || result.Summary().Version < newest {
			t.Errorf("got %d rows, from version %d of %d", len(seen), result.Summary().Version, newest)
		}
	}
}

func TestCoveringIsPurged(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "id,n\nkept,1\n", "b.csv": "id,n\nsecret,2\n", "c.json": `{"id":"j","n":"secret"}`})
	ds := l.create(covered("copy", []string{"id"}, "n"))
	stored := func() (text string) {
		for _, name := range coveringObjects(l) {
			content := ok(l.direct.ReadAll(t.Context(), name))
			text += fmt.Sprint(string(content), chunktest.JSON(chunktest.Check(t, parquet.Format, content, chunks.Options{})))
		}
		return text
	}
	before := stored()
	l.remove("b.csv")
	l.remove("c.json")
	ok(ds.Purge(t.Context()))
	if after := stored(); !strings.Contains(before, `"id":"secret"`) || strings.Contains(after, "secret") || !strings.Contains(after, `"id":"kept"`) {
		t.Errorf("%q became %q", before, after)
	}
}

func TestCoveringBucketsDivideTheRows(t *testing.T) {
	l, want := newTestLake(t, map[string]string{"list.json": `{"item":[1,2,3]}`, "two.csv": "item,ITEM\n,5\n7,8\n"}), 3
	fillWithSales(l, 1, 9000)
	def := covered("by_item", []string{"item"})
	def.Covering[0].Buckets = 5
	l.create(def)
	l.put("new.csv", "item\n1\n2\n3\n4\n5\n6\n")
	want += 9000 + 6

	d := ok(dataset.Open(t.Context(), "", dataset.Options{DataBucket: l.disk.Bucket(nil)}))
	defer d.Close()
	view := ok((&query.Engine{Dataset: d}).State(t.Context(), query.Freshness{}))
	bucketing, can := ok(view.Plan(t.Context(), query.Query{Columns: []string{}, BucketedBy: []string{"item"}})).Bucketing()
	if !can || bucketing.Buckets != 5 {
		t.Fatalf("the bucketing is %v, %v", bucketing, can)
	}
	var mu sync.Mutex
	bucketOf := map[string]int{}
	for _, noIndexes := range []bool{false, true} {
		view := ok((&query.Engine{Dataset: d}).State(t.Context(), query.Freshness{NoIndexes: noIndexes}))
		plan, rows := ok(view.Plan(t.Context(), query.Query{Columns: []string{}})), 0
		for bucket := range bucketing.Buckets {
			err := plan.RunBucket(t.Context(), bucketing, bucket, func() query.Visitor {
				return func(m *query.Match) error {
					mu.Lock()
					defer mu.Unlock()
					for i, keep := range m.Keep {
						if !keep {
							continue
						}
						if rows++; m.Batch.Records != nil || m.Batch.Columns[0].At(i).IsNull() {
							continue
						}
						item := m.Batch.Columns[0].At(i).String()
						if other, seen := bucketOf[item]; seen && other != bucket {
							return fmt.Errorf("%s is in the buckets %d and %d", item, other, bucket)
						}
						bucketOf[item] = bucket
					}
					return nil
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if rows != want {
			t.Errorf("the buckets hold %d rows, not %d", rows, want)
		}
	}
}
