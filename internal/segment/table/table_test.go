package table

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// A stored table counts what is read from it.
type stored struct {
	data, metadata []byte
	salt           uint64
	calls, ranges  int
}

func (s *stored) Write(p []byte) (int, error) {
	s.data = append(s.data, p...)
	return len(p), nil
}

func (s *stored) fetch(_ context.Context, ranges []wire.Range) ([][]byte, error) {
	s.calls, s.ranges = s.calls+1, s.ranges+len(ranges)
	pieces := make([][]byte, len(ranges))
	for i, r := range ranges {
		if r.End() > int64(len(s.data)) {
			return nil, wire.Corrupt("past the end")
		}
		pieces[i] = s.data[r.Offset:r.End()]
	}
	return pieces, nil
}

func (s *stored) open(t testing.TB) *Reader {
	t.Helper()
	return get(Open(t.Context(), s.metadata, s.salt, s.fetch))
}

func (s *stored) size() int { return len(s.data) + len(s.metadata) }

func get[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func write(opts Options, rows [][]Cell) *stored {
	s := &stored{salt: opts.Salt}
	w := NewWriter(s, opts)
	for _, row := range rows {
		check(w.Add(row))
	}
	s.metadata = get(w.Finish())
	return s
}

func text(format string, args ...any) Cell { return Cell{Bytes: fmt.Appendf(nil, format, args...)} }

// verify fetches, checks and decodes every stored byte.
func verify(ctx context.Context, r *Reader) error {
	if r.footersAfter {
		if _, err := r.fetchFooters(ctx); err != nil {
			return err
		}
	}
	return r.scan(ctx, func(group int, data []byte) error {
		_, err := r.decodeGroup(group, data)
		return err
	})
}

func expectRows(t *testing.T, r *Reader, want [][]Cell) {
	t.Helper()
	check(verify(t.Context(), r))
	if r.Rows() != len(want) {
		t.Fatalf("%d rows, want %d", r.Rows(), len(want))
	}
	var g *Group
	for n, row := range want {
		if g == nil || n == g.FirstRow+g.Rows {
			g = get(r.Read(t.Context(), []int{r.GroupOf(n)}))[0]
		}
		for c, cell := range row {
			var i int64
			var b []byte
			if r.Columns()[c].Kind == Int {
				i = g.Int(c, n-g.FirstRow)
			} else {
				b = g.Bytes(c, n-g.FirstRow)
			}
			if i != cell.Int || !bytes.Equal(b, cell.Bytes) {
				t.Fatalf("row %d, column %d is %d %q, want %v", n, c, i, b, cell)
			}
		}
	}
}

var chunkColumns = []Column{
	{Name: "file", Kind: Bytes}, {Name: "version", Kind: Bytes}, {Name: "size"}, {Name: "first_row"},
	{Name: "rows"}, {Name: "offset"}, {Name: "length"}, {Name: "schema", Kind: Bytes},
}

// chunkRows resembles the chunk table of files with 1 to 20 chunks each.
func chunkRows(folder string, n int) (rows [][]Cell) {
	rng := rand.New(rand.NewPCG(1, uint64(folder[0])))
	var schema strings.Builder
	for i := range 20 {
		fmt.Fprintf(&schema, "optional int64 field_%x_%d;", rng.Uint32(), i)
	}
	for file := 0; len(rows) < n; file++ {
		name := text("%s/day=%04d/part-%05d-%08x.parquet", folder, file/100, file, rng.Uint32())
		version, count := text("%016x%016x", rng.Uint64(), rng.Uint64()), 1+rng.Int64N(20)
		size, offset := count<<20+rng.Int64N(1<<20), int64(4)
		for c := range count {
			length := 900_000 + rng.Int64N(100_000)
			rows = append(rows, []Cell{
				name, version, {Int: size}, {Int: c * 20_000}, {Int: 20_000}, {Int: offset}, {Int: length}, text("%s", &schema),
			})
			offset += length
		}
	}
	return rows[:n]
}

func randomCell(rng *rand.Rand, kind Kind, spread int) Cell {
	if kind == Bytes {
		return text("%s", strings.Repeat(fmt.Sprint(rng.IntN(1<<spread)), rng.IntN(spread+1)))
	}
	return Cell{Int: []int64{math.MinInt64, math.MaxInt64, 0, -7}[rng.IntN(spread%4+1)] + rng.Int64N(1<<spread)}
}

func TestRandomTables(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		opts := Options{
			GroupRows: rng.IntN(60), GroupBytes: rng.IntN(3) * 500, StripeGroups: rng.IntN(4),
			FootersAfterStripes: rng.IntN(2) == 0, Salt: seed,
		}
		rows := make([][]Cell, rng.IntN(1<<rng.IntN(10)))
		for c := range 1 + rng.IntN(5) {
			column := Column{fmt.Sprint(c), Kind(rng.IntN(2)), Encoding(rng.IntN(7)), Codec(rng.IntN(4))}
			if c == 0 {
				column.Kind = Bytes
			}
			opts.Columns = append(opts.Columns, column)
			spread := rng.IntN(1 + rng.IntN(30))
			for i := range rows {
				rows[i] = append(rows[i], randomCell(rng, column.Kind, spread))
			}
		}
		slices.SortStableFunc(rows, func(a, b []Cell) int { return bytes.Compare(a[0].Bytes, b[0].Bytes) })
		r := write(opts, rows).open(t)
		expectRows(t, r, rows)
		for range min(len(rows), 20) {
			lo, hi := rows[rng.IntN(len(rows))][0].Bytes, randomCell(rng, Bytes, 3).Bytes
			first, end := r.GroupsFor(lo, hi)
			for n, row := range rows {
				inside := bytes.Compare(row[0].Bytes, lo) >= 0 && (hi == nil || bytes.Compare(row[0].Bytes, hi) <= 0)
				if g := r.GroupOf(n); inside && (g < first || g >= end) {
					t.Fatalf("seed %d: groups [%d, %d) for %q to %q miss row %d", seed, first, end, lo, hi, n)
				}
			}
		}
	}
}

func TestClusteredIndex(t *testing.T) {
	var rows [][]Cell
	for _, key := range "bcddddfg" {
		rows = append(rows, []Cell{text("%c", key)})
	}
	r := write(Options{Columns: chunkColumns[:1], GroupRows: 2}, rows).open(t)
	for _, c := range []struct {
		lo, hi     string
		first, end int
	}{{"a", "a", 0, 0}, {"b", "c", 0, 1}, {"d", "d", 0, 3}, {"e", "e", 2, 3}, {"g", "z", 3, 4}, {"h", "z", 0, 0}} {
		if first, end := r.GroupsFor([]byte(c.lo), []byte(c.hi)); first != c.first || end != c.end {
			t.Errorf("%+v: got [%d, %d)", c, first, end)
		}
	}
}

func TestFooterPlacement(t *testing.T) {
	for after, wantCalls := range map[bool]int{false: 0, true: 1} {
		s := write(Options{Columns: chunkColumns, StripeGroups: 2, FootersAfterStripes: after}, chunkRows("a", 1000))
		if r := s.open(t); s.calls != wantCalls || s.ranges != 4*wantCalls || len(r.Groups()) != 8 {
			t.Errorf("footers after stripes %v: %d calls, %d ranges, %d groups", after, s.calls, s.ranges, len(r.Groups()))
		}
	}
}

func TestGroupsStandAlone(t *testing.T) {
	rows := chunkRows("a", 1000)
	s := write(Options{Columns: chunkColumns}, rows)
	r := s.open(t)
	clear(s.data[:r.offsets[3]])
	clear(s.data[r.offsets[4]:])
	g := get(r.Read(t.Context(), []int{3}))[0]
	if s.calls != 1 || s.ranges != 1 || g.Int(6, 5) != rows[3*128+5][6].Int {
		t.Errorf("a group took %d calls and %d ranges, or is wrong", s.calls, s.ranges)
	}
	g = get(r.Read(t.Context(), []int{3, 3}))[1]
	if s.calls != 2 || s.ranges != 3 || g.Int(5, 9) != rows[3*128+9][5].Int || r.Columns()[5].Name != "offset" {
		t.Errorf("two groups took %d calls and %d ranges, or are wrong", s.calls-1, s.ranges-1)
	}
}

func TestCopyStripesKeepsDictionaries(t *testing.T) {
	for _, after := range []bool{false, true} {
		a, b, c, d := chunkRows("a", 300), chunkRows("b", 700), chunkRows("c", 500), chunkRows("d", 300)
		first := write(Options{Columns: chunkColumns, Salt: 1}, b)
		second := write(Options{Columns: chunkColumns, Salt: 2, StripeGroups: 2, FootersAfterStripes: true}, c)
		opts := Options{Columns: chunkColumns, Salt: 3, FootersAfterStripes: after}
		merged := &stored{salt: 3}
		w := NewWriter(merged, opts)
		for _, row := range a {
			check(w.Add(row))
		}
		check(errors.Join(w.CopyStripes(t.Context(), first.open(t)), w.CopyStripes(t.Context(), second.open(t))))
		if w.CopyStripes(t.Context(), first.open(t)) == nil || w.Add(a[0]) == nil {
			t.Error("took keys out of order")
		}
		if err := w.CopyStripes(t.Context(), write(Options{Columns: chunkColumns[:1]}, nil).open(t)); !errors.Is(err, ErrColumnsDiffer) {
			t.Errorf("other columns gave %v", err)
		}
		for _, row := range d {
			check(w.Add(row))
		}
		merged.metadata = get(w.Finish())
		r, all := merged.open(t), slices.Concat(a, b, c, d)
		expectRows(t, r, all)
		if !bytes.Contains(merged.data, first.data) || len(r.dictionaries) != 3 || r.dictionaries[0].id != first.open(t).dictionaries[0].id {
			t.Errorf("stripes were changed, or there are %d dictionaries", len(r.dictionaries))
		}
		if n := len(write(opts, all).open(t).dictionaries); n != 1 {
			t.Errorf("a rewrite has %d dictionaries", n)
		}
	}
}

func TestDictionaryIsBounded(t *testing.T) {
	var rows [][]Cell
	for i := range 2000 {
		rows = append(rows, []Cell{text("%0100d", i)})
	}
	r := write(Options{Columns: []Column{{Kind: Bytes, Encoding: Dictionary}}}, rows).open(t)
	expectRows(t, r, rows)
	if n := len(r.dictionaries[0].values); n != 640 {
		t.Errorf("the dictionary has %d values, want the five groups that fit", n)
	}
}

func TestStreamsRecordEncodingAndCodec(t *testing.T) {
	for _, encoding := range encodingNames[1:] {
		for _, codec := range codecNames[1:] {
			e, c := get(ParseEncoding(encoding)), get(ParseCodec(codec))
			s := write(Options{Columns: []Column{{"k", Bytes, e, c}, {"v", Int, e, c}}}, [][]Cell{{text("a"), {Int: 1}}})
			want := map[bool]int{true: 1, false: 2}[e == Delta || e == Dictionary || e == Prefix]
			if described := string(get(json.Marshal(s.open(t).Describe()))); strings.Count(described, encoding+"/"+codec) != want {
				t.Errorf("%s/%s is described as %s", encoding, codec, described)
			}
		}
	}
	if _, err := ParseCodec("gzip"); err == nil || !strings.Contains(err.Error(), "none, s2, zstd") {
		t.Errorf("an unknown codec gave %v", err)
	}
}

func TestSummaries(t *testing.T) {
	for _, manual := range []bool{false, true} {
		s := &stored{}
		w := NewWriter(s, Options{Columns: chunkColumns[:1], GroupRows: 2, ManualGroups: manual})
		for _, n := range []int{2, 0, 3} {
			for range n {
				check(w.Add([]Cell{text("k")}))
			}
			check(w.EndGroup(fmt.Append(nil, n)))
		}
		s.metadata = get(w.Finish())
		got := ""
		for _, g := range s.open(t).Groups() {
			got += fmt.Sprintf("%d:%s ", g.Rows, g.Summary)
		}
		if want := map[bool]string{false: "2:2 2: 1:3 ", true: "2:2 3:3 "}[manual]; got != want {
			t.Errorf("manual %v: groups are %q, want %q", manual, got, want)
		}
	}
}
