package postings

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"go.uber.org/goleak"

	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A store keeps parts in memory and counts reads.
type store struct {
	mu                   sync.Mutex
	parts                map[int][]byte
	calls, ranges, bytes atomic.Int64
}

func newStore() *store { return &store{parts: map[int][]byte{}} }

func (s *store) sink(_ context.Context, index int, part Part, data io.ReaderAt) error {
	stored := make([]byte, part.Size)
	_, err := data.ReadAt(stored, 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parts[index] = stored
	return err
}

func (s *store) index(p Params, r Result) *Index {
	return &Index{Params: p, Parts: r.Parts, Keys: r.Keys, Fetch: func(part int) wire.Fetch {
		return func(ctx context.Context, ranges []wire.Range) (pieces [][]byte, err error) {
			s.calls.Add(1)
			for _, r := range ranges {
				s.ranges.Add(1)
				s.bytes.Add(r.Length)
				pieces = append(pieces, s.parts[part][r.Offset:r.End():r.End()])
			}
			return pieces, ctx.Err()
		}
	}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write indexes the hashes of each chunk.
func write(t testing.TB, p Params, memory int64, chunks [][]uint64) (*store, *Index) {
	t.Helper()
	sorter, s := NewSorter(p.Width, memory), newStore()
	defer sorter.Close()
	for chunk, hashes := range chunks {
		must(t, sorter.Add(uint32(chunk), hashes))
	}
	result, err := sorter.Write(t.Context(), p, nil, false, s.sink)
	must(t, err)
	return s, s.index(p, result)
}

func uniform(rng *rand.Rand, chunks, each int) [][]uint64 {
	all := make([][]uint64, chunks)
	for c := range all {
		all[c] = make([]uint64, each)
		for i := range all[c] {
			all[c][i] = rng.Uint64()
		}
	}
	return all
}

func skewed(rng *rand.Rand, chunks, each int, distinct uint64) [][]uint64 {
	zipf, all := rand.NewZipf(rng, 1.1, 1, distinct), uniform(rng, chunks, each)
	for _, hashes := range all {
		for i := range hashes {
			hashes[i] = rand.NewPCG(zipf.Uint64(), 1).Uint64()
		}
	}
	return all
}

// A model maps cut hashes to chunks, in any order and with repeats.
type model map[uint64][]uint32

func cut(hash uint64, width int) uint64 { return hash >> (64 - width) << (64 - width) }

func (m model) add(width int, chunks [][]uint64, renumber []uint32) {
	for c, hashes := range chunks {
		for _, hash := range hashes {
			if key := cut(hash, width); renumber[c] != Dropped {
				m[key] = append(m[key], renumber[c])
			}
		}
	}
}

// check compares every way of reading an index with the model.
func (m model) check(t *testing.T, x *Index, filter []byte) {
	t.Helper()
	for key, chunks := range m {
		slices.Sort(chunks)
		m[key] = slices.Compact(chunks)
	}
	keys := slices.Sorted(maps.Keys(m))
	left := keys
	must(t, x.All(t.Context(), func(hash uint64, chunks []uint32) error {
		if len(left) == 0 || hash != left[0] || !slices.Equal(chunks, m[hash]) {
			return fmt.Errorf("All gave %x in %v, want %v", hash, chunks, m[hash])
		}
		left = left[1:]
		return nil
	}))
	if len(left) > 0 {
		t.Fatalf("All left out %d keys", len(left))
	}
	bloom, err := OpenBloom(filter, x.Params)
	must(t, err)
	probes := []uint64{0, math.MaxUint64}
	for i, key := range keys {
		if !bloom.MayHold(key | 7) {
			t.Fatalf("the filter refuses %x", key)
		}
		if probes = append(probes, key|7); i%8 == 0 {
			probes = append(probes, key-1, key+1<<x.shift(), key)
		}
	}
	batches := [][]uint64{probes}
	for i := 0; i < len(probes); i += len(probes)/100 + 1 {
		batches = append(batches, probes[i:i+1])
	}
	for _, batch := range batches {
		got := make([][]uint32, len(batch))
		must(t, x.Find(t.Context(), batch, func(i int, chunks *roaring.Bitmap) { got[i] = append(got[i], chunks.ToArray()...) }))
		for i, hash := range batch {
			if want := m[cut(hash, x.Width)]; !slices.Equal(got[i], want) {
				t.Fatalf("Find(%x) = %v, want %v", hash, got[i], want)
			}
		}
	}
}

func randomChunks(rng *rand.Rand) [][]uint64 {
	switch rng.IntN(5) {
	case 0:
		return uniform(rng, rng.IntN(3), rng.IntN(50))
	case 1:
		return uniform(rng, 1+rng.IntN(40), rng.IntN(1000))
	case 2:
		return skewed(rng, 1+rng.IntN(2000), 15, 5000)
	}
	// Hashes that are far from uniform cost space and time, but lose nothing.
	chunks, shift, flip := uniform(rng, 1+rng.IntN(20), 1000), rng.IntN(60), -rng.Uint64N(2)
	for _, hashes := range chunks {
		for i := range hashes[1:] {
			hashes[i] = hashes[i]>>shift ^ flip
		}
	}
	return chunks
}

func randomNumbers(rng *rand.Rand, n int, below uint32) []uint32 {
	numbers := make([]uint32, n)
	for i := range numbers {
		if numbers[i] = rng.Uint32N(below); rng.IntN(10) == 0 {
			numbers[i] = Dropped
		}
	}
	return numbers
}

func randomParams(rng *rand.Rand) Params {
	return Params{
		Width:  []int{32, 33, 44, 47, 48, 55, 56, 57, 60}[rng.IntN(9)],
		Chunks: []uint32{1, 2, 1000, 3000, 1 << 20, math.MaxUint32}[rng.IntN(6)],
		Salt:   rng.Uint64(),
	}
}

func TestSorterEqualsMap(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			p, chunks, s, want := randomParams(rng), randomChunks(rng), newStore(), model{}
			renumber := randomNumbers(rng, len(chunks), p.Chunks)
			want.add(p.Width, chunks, renumber)
			sorter := NewSorter(p.Width, 1<<(12+rng.IntN(10)))
			defer sorter.Close()
			var adding sync.WaitGroup
			for c, hashes := range chunks {
				adding.Go(func() {
					if err := errors.Join(sorter.Add(uint32(c), hashes), sorter.Add(uint32(c), hashes[:len(hashes)/4])); err != nil {
						t.Error(err)
					}
				})
			}
			adding.Wait()
			result, err := sorter.Write(t.Context(), p, renumber, true, s.sink)
			must(t, err)
			want.check(t, s.index(p, result), result.Bloom)
		})
	}
}

func TestMergeEqualsMap(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			p, s, want := randomParams(rng), newStore(), model{}
			inputs := make([]Input, rng.IntN(6))
			for i := range inputs {
				chunks := randomChunks(rng)
				_, x := write(t, Params{Width: p.Width + rng.IntN(61-p.Width), Chunks: uint32(len(chunks))}, 1<<30, chunks)
				inputs[i] = Input{*x, randomNumbers(rng, len(chunks), p.Chunks)}
				want.add(p.Width, chunks, inputs[i].Renumber)
			}
			result, err := Merge(t.Context(), p, inputs, true, s.sink)
			must(t, err)
			want.check(t, s.index(p, result), result.Bloom)
		})
	}
}

// One bucket is too large for memory, and one of its keys alone is as well.
func TestCrowdedBucket(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	chunks := uniform(rng, 100_000, 3)
	same := make([]uint32, len(chunks))
	for c, hashes := range chunks {
		hashes[0], hashes[1], hashes[2], same[c] = 1<<55, hashes[1]>>8, uint64(c%3)<<54, uint32(c)
	}
	p, want, s := Params{Width: 44, Chunks: uint32(len(chunks))}, model{}, newStore()
	want.add(p.Width, chunks, same)
	_, x := write(t, p, 64<<10, chunks)
	result, err := Merge(t.Context(), p, []Input{{Index: *x}, {Index: *x}}, true, s.sink)
	must(t, err)
	want.check(t, x, result.Bloom)
	want.check(t, s.index(p, result), result.Bloom)
}

func TestLargeIndex(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	chunks := uniform(rng, 125, 20_000)
	s, x := write(t, Params{Width: 44, Chunks: 128}, 8<<20, chunks)
	if each := float64(x.size()) / float64(x.Keys); each > 4 || len(x.Parts) < 2 {
		t.Errorf("%.2f bytes a key in %d parts", each, len(x.Parts))
	}
	for _, hash := range append(chunks[0][:100:100], 0, 1<<63, 1<<63-1, math.MaxUint64) {
		calls, ranges, bytes := s.calls.Load(), s.ranges.Load(), s.bytes.Load()
		must(t, x.Find(t.Context(), []uint64{hash}, func(int, *roaring.Bitmap) {}))
		if calls, ranges, bytes = s.calls.Load()-calls, s.ranges.Load()-ranges, s.bytes.Load()-bytes; calls != 1 || ranges != 1 || bytes > 24<<10 {
			t.Fatalf("one hash took %d calls, %d ranges and %d bytes", calls, ranges, bytes)
		}
	}
	findAll := func(x *Index, hashes []uint64, chunk func(i int) int) {
		hits := 0
		must(t, x.Find(t.Context(), hashes, func(i int, c *roaring.Bitmap) {
			if c.ContainsInt(chunk(i)) {
				hits++
			}
		}))
		if hits != len(hashes) {
			t.Errorf("found %d of %d", hits, len(hashes))
		}
	}
	before := s.ranges.Load()
	findAll(x, slices.Concat(chunks[:5]...), func(i int) int { return i / 20_000 })
	if n := s.ranges.Load() - before; n > 8 {
		t.Errorf("100,000 hashes took %d requests", n)
	}

	// A tiny input is fetched once, however many parts the output has.
	few, out := uniform(rng, 1, 50), newStore()
	tinyStore, tiny := write(t, Params{Width: 50, Chunks: 1}, 1<<20, few)
	result, err := Merge(t.Context(), x.Params, []Input{{Index: *x}, {*tiny, []uint32{127}}}, false, out.sink)
	must(t, err)
	merged := out.index(x.Params, result)
	must(t, merged.All(t.Context(), ignoreKey))
	findAll(merged, few[0], func(int) int { return 127 })
	findAll(merged, slices.Concat(chunks[:5]...), func(i int) int { return i / 20_000 })
	if tiny.size() > 400 || tinyStore.calls.Load() != 1 || result.Keys != x.Keys+50 {
		t.Errorf("50 keys in %d bytes, read %d times; %d keys added", tiny.size(), tinyStore.calls.Load(), result.Keys-x.Keys)
	}

	s.parts[1][0] ^= 1
	if at, ok := errors.AsType[*PartError](x.All(t.Context(), ignoreKey)); !ok || at.Part != 1 {
		t.Errorf("damage to part 1 gave %v", at)
	}
}

func TestPartInTemporaryFiles(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	rng := rand.New(rand.NewPCG(1, 6))
	p, s, want := Params{Width: 60, Chunks: 1 << 30}, newStore(), 0
	result, err := build{params: p, workers: 1, sink: s.sink}.run(t.Context(), func(ctx context.Context, e *encoder) error {
		var pairs []pair
		for key := range uint64(150_000) {
			for i := range 1 + uint32(key%50/49)*60 {
				pairs = append(pairs, pair{key << 42, i<<24 | rng.Uint32N(1<<24)})
			}
		}
		want = len(pairs)
		err := e.add(ctx, pairs)
		if min(e.blocks.Size(), e.bitmaps.Size()) <= spoolBuffer {
			t.Error("the part stayed in memory")
		}
		return err
	})
	must(t, err)
	must(t, s.index(p, result).All(t.Context(), func(_ uint64, chunks []uint32) error {
		want -= len(chunks)
		return nil
	}))
	if left, _ := os.ReadDir(os.TempDir()); want != 0 || len(left) > 0 {
		t.Errorf("%d chunks are missing and %d files are left", want, len(left))
	}
}

func TestBloomRefusesMostAbsentKeys(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 4))
	_, x := write(t, Params{Chunks: 1}, 1<<20, uniform(rng, 1, 10_000))
	result, err := Merge(t.Context(), x.Params, []Input{{Index: *x}}, true, newStore().sink)
	must(t, err)
	bloom, err := OpenBloom(result.Bloom, x.Params)
	must(t, err)
	passed := 0
	for range 100_000 {
		if bloom.MayHold(rng.Uint64()) {
			passed++
		}
	}
	if passed > 1100 || len(result.Bloom) > 13_000 {
		t.Errorf("%d of 100,000 passed a filter of %d bytes", passed, len(result.Bloom))
	}
	result.Bloom[99] ^= 1
	if _, err := OpenBloom(result.Bloom, x.Params); !errors.Is(err, wire.ErrCorrupt) {
		t.Errorf("a damaged filter gave %v", err)
	}
}

func TestFailures(t *testing.T) {
	dir, broken, sink := t.TempDir(), errors.New("broken"), newStore().sink
	chunks := uniform(rand.New(rand.NewPCG(1, 5)), 2, 300_000)
	_, x := write(t, Params{Chunks: 2}, 1<<30, chunks)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	unreadable := *x
	unreadable.Fetch = func(int) wire.Fetch {
		return func(context.Context, []wire.Range) ([][]byte, error) { return nil, broken }
	}
	sorter := NewSorter(0, 1<<10)
	must(t, sorter.Add(1, chunks[0]))
	errorOf := func(_ Result, err error) error { return err }
	ctx := t.Context()
	t.Setenv("TMPDIR", filepath.Join(dir, "absent"))
	for name, c := range map[string]struct{ got, want error }{
		"sink":             {errorOf(sorter.Write(ctx, x.Params, nil, true, func(context.Context, int, Part, io.ReaderAt) error { return broken })), broken},
		"cancelled write":  {errorOf(sorter.Write(cancelled, x.Params, nil, false, sink)), context.Canceled},
		"cancelled merge":  {errorOf(Merge(cancelled, x.Params, []Input{{Index: *x}}, false, sink)), context.Canceled},
		"cancelled find":   {x.Find(cancelled, chunks[0], nil), context.Canceled},
		"unreadable input": {errorOf(Merge(ctx, x.Params, []Input{{Index: *x}, {Index: unreadable}}, false, sink)), broken},
		"unreadable find":  {unreadable.Find(ctx, chunks[0], nil), broken},
		"no folder":        {NewSorter(0, 1).Add(0, chunks[0]), os.ErrNotExist},
		"chunk too high":   {errorOf(sorter.Write(ctx, Params{Chunks: 1}, nil, false, sink)), nil},
		"short numbering":  {errorOf(sorter.Write(ctx, x.Params, []uint32{0}, false, sink)), nil},
		"bad width":        {errorOf(sorter.Write(ctx, Params{Width: 61, Chunks: 2}, nil, false, sink)), nil},
		"bits not kept":    {errorOf(sorter.Write(ctx, Params{Width: 45, Chunks: 2}, nil, false, sink)), nil},
		"widening":         {errorOf(Merge(ctx, Params{Width: 45, Chunks: 2}, []Input{{Index: *x}}, false, sink)), nil},
	} {
		if c.got == nil || c.want != nil && !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	sorter.Close()
	if left, _ := os.ReadDir(dir); len(left) > 0 || sorter.Add(0, chunks[0]) == nil {
		t.Errorf("Close left %d files, or a sorter that takes more", len(left))
	}
}

// ignoreKey leaves All only its checks to do.
func ignoreKey(uint64, []uint32) error { return nil }
