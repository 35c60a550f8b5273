package covering

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

func ok[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A shelf holds segments in a local folder. Each chunk is a file of its own.
type shelf struct {
	t     testing.TB
	dir   string
	store *invindex.Store
	def   *Definition
	files int
}

func newShelf(t testing.TB, buckets int, columns ...string) *shelf {
	dir := t.TempDir()
	objects := ok(blobstore.Open(t.Context(), dir, nil))
	return &shelf{t: t, dir: dir, store: invindex.NewStore(objects, cache.New(1<<20)), def: &Definition{Columns: columns, Indexed: 1, Buckets: buckets}}
}

// stored returns the index as a manifest holds it.
func (s *shelf) stored() *manifest.Index {
	return &manifest.Index{Number: 1, Columns: s.def.Columns, Details: s.def.Details()}
}

func (s *shelf) check(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shelf) build(memory int64, chunks int, batch func(chunk int) *value.Batch) *invindex.Reader {
	b, w := ok(Kind.NewBuilder(s.stored(), index.Env{Memory: memory})).(*builder), s.store.NewWriter(0, 0, nil)
	defer b.Close()
	defer w.Close()
	var renumber []uint32
	s.check(w.WriteEntries(func(yield func(invindex.Entry, error) bool) {
		for chunk := range uint32(chunks) {
			s.check(b.Add(chunk, batch(int(chunk))))
			s.files, renumber = s.files+1, append(renumber, chunk)
			yield(invindex.Entry{Chunk: chunk, File: invindex.File{Name: fmt.Sprintf("%06d", s.files), FirstChunk: chunk, Chunks: 1}}, nil)
		}
	}))
	s.check(b.Write(s.t.Context(), w, renumber))
	return s.store.Open(new(ok(w.Finish(s.t.Context()))))
}

func (s *shelf) merge(readers ...*invindex.Reader) *invindex.Reader {
	w := s.store.NewWriter(0, 0, nil)
	defer w.Close()
	s.check(Kind.Merge(s.t.Context(), s.stored(), w, ok(w.MergeEntries(s.t.Context(), readers))))
	return s.store.Open(new(ok(w.Finish(s.t.Context()))))
}

func (s *shelf) read(r *invindex.Reader, visit func(*Rows)) {
	section := ok(Open(s.t.Context(), r, 1, s.def))
	all := section.Project(nil, true)
	for task := range all.Tasks(section.groups) {
		s.check(all.Read(s.t.Context(), r, task, func(rows *Rows) error { visit(rows); return nil }))
	}
}

func texts(name string, kind value.Kind, n int, at func(int) string) value.Vector {
	v := value.Vector{Name: name, Type: &value.Type{Kind: kind}, Offsets: []uint32{0}}
	for i := range n {
		v.Data = append(v.Data, at(i)...)
		v.Offsets = append(v.Offsets, uint32(len(v.Data)))
	}
	return v
}

func ints(name string, t value.Type, n int, at func(int) int64) value.Vector {
	v := value.Vector{Name: name, Type: &t}
	for i := range n {
		v.Ints = append(v.Ints, at(i))
	}
	return v
}

var assortedColumns = []string{"k", "u", "day", "at", "price", "f", "text", "cell", "any"}

func assorted(r *rand.Rand, n int) *value.Batch {
	spread := []int64{3, 1000, math.MaxInt64}[r.IntN(3)]
	number := func(int) int64 { return r.Int64N(spread) - spread/2 }
	odd := []value.Value{
		{}, value.OfBool(true), value.OfUint(math.MaxUint64), value.OfFloat32(0.1), value.OfFloat64(math.Inf(-1)), value.OfTime(5),
		value.OfTimestamp(-1, 7), value.OfJSON([]byte("1.50")), value.OfCell([]byte("1,5"), value.DecimalComma), value.OfList(nil),
		value.OfStruct([]string{"a", "\xff"}, []value.Value{value.OfDate(-3), value.OfMap([]value.Value{value.OfText(""), {}})}),
	}
	b := &value.Batch{Rows: n, FirstRow: r.Int64N(1 << 40), Columns: []value.Vector{
		ints("k", value.Type{Kind: value.Int, Bits: 64}, n, number),
		ints("u", value.Type{Kind: value.Uint}, n, func(int) int64 { return int64(r.Uint64()) }),
		ints("day", value.Type{Kind: value.Date}, n, func(i int) int64 { return number(i) % 1e9 }),
		ints("at", value.Type{Kind: value.Timestamp, Scale: 3 * r.IntN(2)}, n, func(i int) int64 { return number(i) % 1e9 }),
		ints("price", value.Type{Kind: value.Decimal, Scale: 2}, n, number),
		{Name: "f", Type: &value.Type{Kind: value.Float64}},
		texts("text", value.Text, n, func(i int) string { return fmt.Sprint(number(i))[1:] }),
		{Name: "cell", Type: &value.Type{Kind: value.Cell}, Dict: new(texts("", value.Cell, 2, func(i int) string { return "007"[i:] }))},
		{Name: "any", Type: &value.Type{Kind: value.Struct}},
	}}
	b.Columns[7].Dict.Locale = value.Locale(r.IntN(2))
	for i := range n {
		b.Columns[5].Floats = append(b.Columns[5].Floats, []float64{math.NaN(), math.Copysign(0, -1), float64(number(i))}[r.IntN(3)])
		b.Columns[7].Codes, b.Columns[8].Values = append(b.Columns[7].Codes, r.Int32N(2)), append(b.Columns[8].Values, odd[r.IntN(len(odd))])
	}
	for c := range b.Columns {
		for i, share := 0, r.IntN(4); i < n && share > 0; i++ {
			b.Columns[c].Nulls = append(b.Columns[c].Nulls, r.IntN(share) == 0)
		}
	}
	return b
}

func spell(v value.Value) string {
	text := fmt.Sprint(v.Kind(), v.Locale(), v.Int(), v.UTC().Nanosecond(), string(v.Bytes()), v.Names())
	for _, item := range v.Items() {
		text += "(" + spell(item) + ")"
	}
	return text
}

func TestRowsComeBackExactlyAndInOrder(t *testing.T) {
	for seed := range uint64(10) {
		r, s := rand.New(rand.NewPCG(seed, 0)), newShelf(t, 3, assortedColumns...)
		var want, got []string
		build := func() *invindex.Reader {
			return s.build([]int64{1, 1 << 20}[r.IntN(2)], 3, func(int) *value.Batch {
				b := assorted(r, []int{1, 2, 33, 129, 700}[r.IntN(5)])
				for i := range b.Rows {
					want = append(want, fmt.Sprint(s.files, b.FirstRow+int64(i), spell(b.Row(i))))
				}
				return b
			})
		}
		s.read(s.merge(build(), build()), func(rows *Rows) {
			first := 0
			for _, run := range rows.Group.runs {
				for i := first; i < first+run.rows; i++ {
					got = append(got, fmt.Sprint(rows.Chunks[i], rows.Numbers[i], spell(rows.Batch.Row(i))))
					if k := &rows.Batch.Columns[0]; i > first && !k.At(i-1).IsNull() && (k.At(i).IsNull() || k.Ints[i-1] > k.Ints[i]) {
						t.Fatalf("seed %d: %v comes before %v", seed, k.At(i-1), k.At(i))
					}
				}
				first += run.rows
			}
		})
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the %d rows differ from the %d that were added", seed, len(got), len(want))
		}
	}
}

// Stored rows stay in their buckets, so some are written out here.
func TestEqualValuesShareABucket(t *testing.T) {
	const n = 50
	buckets := func(v value.Vector) (all []int) {
		k := NewBucketer([]string{"k"}, DefaultBuckets)
		k.load(&value.Batch{Rows: n, Columns: []value.Vector{v}})
		for row := range n {
			all = append(all, k.stored(row))
		}
		return all
	}
	want := buckets(ints("k", value.Type{Kind: value.Int, Bits: 8}, n, func(i int) int64 { return int64(i) }))
	if first := []int{4, 8, 13, 4, 15, 8}; !slices.Equal(want[:6], first) {
		t.Errorf("0 to 5 lie in the buckets %v, not %v", want[:6], first)
	}
	for _, v := range []value.Vector{
		ints("k", value.Type{Kind: value.Uint}, n, func(i int) int64 { return int64(i) }),
		ints("K", value.Type{Kind: value.Decimal, Scale: 2}, n, func(i int) int64 { return 100 * int64(i) }),
		texts("k", value.Cell, n, func(i int) string { return fmt.Sprint(i) }),
		texts("k", value.JSON, n, func(i int) string { return fmt.Sprintf("[%d,%d.0]", i, i) }),
	} {
		if got := buckets(v); !slices.Equal(got, want) {
			t.Errorf("%v: buckets %v, want %v", v.Type.Kind, got, want)
		}
	}
}

func TestMergeLeavesNothingOfADeadFile(t *testing.T) {
	s := newShelf(t, 2, "k")
	r := s.build(1<<20, 2, func(chunk int) *value.Batch {
		return &value.Batch{Rows: 99, Columns: []value.Vector{texts([]string{"k.secret", "k"}[chunk], value.Text, 99, func(int) string { return "x" }),
			texts("k", value.Text, 99, func(i int) string { return fmt.Sprint([]string{"secret", "plain"}[chunk], i) })}}
	})
	traces := func(r *invindex.Reader) (n int) {
		s.read(r, func(rows *Rows) { n += bytes.Count(rows.Batch.Columns[1].Data, []byte("secret")) })
		for _, name := range r.Objects() {
			n += bytes.Count(chunktest.ReadFile(t, filepath.Join(s.dir, name)), []byte("secret"))
		}
		return n
	}
	purged := s.merge(s.store.Open(new(ok(r.Kill(t.Context(), 0, []invindex.File{{Chunks: 1}})))))
	if before, after := traces(r), traces(purged); before <= 99 || after > 0 {
		t.Errorf("%d traces became %d", before, after)
	}
}

func TestOtherProgramsReadTheObject(t *testing.T) {
	s := newShelf(t, 4, "k", "day", "price", "mode", "note", "extra")
	r := s.build(1<<20, 3, func(chunk int) *value.Batch {
		const n = 5000
		b := &value.Batch{Rows: n, Columns: []value.Vector{
			ints("k", value.Type{Kind: value.Int}, n, func(i int) int64 { return int64(i) }),
			ints("day", value.Type{Kind: value.Date}, n, func(i int) int64 { return int64(i - 9) }),
			ints("price", value.Type{Kind: value.Decimal, Scale: 2}, n, func(i int) int64 { return int64(i % 7) }),
			texts("mode", value.Text, n, func(i int) string { return fmt.Sprint(i % 3) }),
			texts("note", value.Text, n, func(i int) string { return fmt.Sprint("n", i) }),
		}}
		for i := range n {
			b.Columns[4].Nulls = append(b.Columns[4].Nulls, i%5 == 0)
			if chunk == 2 {
				b.Records = append(b.Records, value.OfJSON([]byte(`{"other":1,"extra":[2]}`)))
			}
		}
		return b
	})
	chunktest.Python(t, `
import datetime, decimal, sys
import pyarrow.parquet as pq
rows = pq.read_table(sys.argv[1], page_checksum_verification=True).to_pylist()
assert sorted(rows, key=lambda row: (row["_chunk"], row["_row"])) == [
    {"_chunk": chunk, "_row": i, "k": i, "day": datetime.date(1970, 1, 1) + datetime.timedelta(i - 9),
     "price": decimal.Decimal(i % 7) / 100, "mode": str(i % 3), "note": f"n{i}" if i % 5 else None,
     "_record": '{"extra":[2]}' if chunk == 2 else None}
    for chunk in range(3) for i in range(5000)], rows[:3]
`, filepath.Join(s.dir, r.Objects()[1]))
}

// FuzzRead mends the checksums, so that damage reaches the decoders.
func FuzzRead(f *testing.F) {
	s := newShelf(f, 2, assortedColumns...)
	for seed := range uint64(4) {
		r := s.build(1<<20, 1, func(int) *value.Batch { return assorted(rand.New(rand.NewPCG(seed, 0)), 40) })
		f.Add(ok(r.Metadata(f.Context(), 1)), ok(os.ReadFile(filepath.Join(s.dir, r.Objects()[1]))))
	}
	f.Fuzz(func(_ *testing.T, metadata, object []byte) {
		section, err := unmarshal(metadata, 1, s.def)
		if err != nil {
			return
		}
		for _, g := range section.groups {
			one := &fetched{Projection: section.Project(nil, true), chunks: 1, groups: []*Group{g}}
			for c := range g.columns {
				span := g.columns[c].span()
				if span.End() > int64(len(object)) {
					return
				}
				one.stored = append(one.stored, object[span.Offset:span.End()])
				g.columns[c].checksum = wire.Checksum(one.stored[c], 0)
			}
			_ = one.next(func(rows *Rows) error {
				for i := range rows.Batch.Rows {
					spell(rows.Batch.Row(i))
				}
				return nil
			})
		}
	})
}

// BenchmarkLineitem builds, merges and reads six million rows shaped like TPC-H's largest table.
func BenchmarkLineitem(b *testing.B) {
	const batchRows, batches = 4096, 1465
	r := rand.New(rand.NewPCG(1, 1))
	template := &value.Batch{Rows: batchRows}
	var names []string
	for c, spread := range []int64{1, 6e6, 1e4, 7, 50, 1e7, 11, 9, 2500, 2500, 2500, 3, 7} {
		names = append(names, fmt.Sprint("c", c))
		v := ints(names[c], value.Type{Kind: value.Int}, batchRows, func(int) int64 { return r.Int64N(spread) })
		if c > 10 {
			v = texts(names[c], value.Text, batchRows, func(int) string { return fmt.Sprint("mode", r.Int64N(spread)) })
		}
		template.Columns = append(template.Columns, v)
	}
	s := newShelf(b, DefaultBuckets, names...)
	var peak uint64
	build := func() *invindex.Reader {
		return s.build(32<<20, batches, func(chunk int) *value.Batch {
			for i := range batchRows {
				template.Columns[0].Ints[i] = r.Int64N(200_000)
			}
			if chunk%200 == 199 {
				var m runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&m)
				peak = max(peak, m.HeapAlloc)
			}
			return template
		})
	}
	var built *invindex.Reader
	b.Run("build", func(b *testing.B) {
		for b.Loop() {
			built = build()
		}
		b.ReportMetric(float64(peak>>20), "live-MiB")
		b.ReportMetric(float64(built.Stored())/(batchRows*batches), "stored-B/row")
	})
	if built == nil {
		built = build()
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			s.read(built, func(*Rows) {})
		}
	})
	b.Run("merge", func(b *testing.B) {
		for b.Loop() {
			s.merge(built)
		}
	})
}
