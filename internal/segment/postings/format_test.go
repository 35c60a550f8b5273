package postings

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestExampleInDocs(t *testing.T) {
	doc, err := os.ReadFile("../../../docs/spec/postings.md")
	must(t, err)
	lines := regexp.MustCompile(`(?m)^([0-9a-f]{2} )+ `).FindAllString(string(doc), -1)
	want, err := hex.DecodeString(strings.ReplaceAll(strings.Join(lines, ""), " ", ""))
	must(t, err)
	s, x := write(t, Params{Width: 32, Chunks: 4, Salt: 7}, 1<<20, [][]uint64{{0x90000001 << 32}, {}, {0x10000000 << 32}, {0x90000001 << 32}})
	if !bytes.Equal(s.parts[0], want) || !slices.Equal(x.Parts, []Part{{Last: 1<<32 - 1, Size: 34}}) {
		t.Fatalf("%+v\n got % x\nwant % x", x.Parts, s.parts[0], want)
	}
	salt := xxh3.Hash([]byte{0: 7, 8: 4, 12: 32, 31: 0})
	if sum := crc32.Checksum(want[:30], crc32.MakeTable(crc32.Castagnoli)) ^ uint32(salt^salt>>32); sum != binary.LittleEndian.Uint32(want[30:]) {
		t.Errorf("the documented rule gives the checksum %08x", sum)
	}
}

// mixed has several blocks, lists and bitmaps.
func mixed(t testing.TB) (*store, *Index, []uint64) {
	chunks := uniform(rand.New(rand.NewPCG(2, 0)), 1100, 2)
	for c := range chunks {
		chunks[c] = append(chunks[c], 1<<60, 3<<62, uint64(c%50+1)<<57)
	}
	s, x := write(t, Params{Chunks: 1100, Salt: 1}, 1<<20, chunks)
	if p := x.Parts[0]; p.blocks() < 3 || p.Bitmaps == 0 {
		t.Fatalf("too plain: %+v", p)
	}
	return s, x, slices.Concat(chunks[:20]...)
}

func TestEveryFlippedByteIsCaught(t *testing.T) {
	s, x, hashes := mixed(t)
	for i := range s.parts[0] {
		s.parts[0][i] ^= 1 << (i % 8)
		verified, found := x.All(t.Context(), ignoreKey), x.Find(t.Context(), hashes, func(int, *roaring.Bitmap) {})
		if !errors.Is(verified, wire.ErrCorrupt) || !errors.Is(found, wire.ErrCorrupt) {
			t.Fatalf("byte %d: Verify gave %v and Find %v", i, verified, found)
		}
		s.parts[0][i] ^= 1 << (i % 8)
	}
}

func TestWrongPlaceIsCaught(t *testing.T) {
	for name, spoil := range map[string]func(*store, *Index){
		"salt":     func(_ *store, x *Index) { x.Salt++ },
		"chunks":   func(_ *store, x *Index) { x.Chunks++ },
		"width":    func(_ *store, x *Index) { x.Width = 45 },
		"no parts": func(_ *store, x *Index) { x.Parts = nil },
		"window":   func(_ *store, x *Index) { x.Parts[0].Before, x.Parts[0].After = 0, 0 },
		"size":     func(_ *store, x *Index) { x.Parts[0].Size, x.Parts[0].Bitmaps = 2*blockSize, 0 },
		"block":    func(s *store, _ *Index) { copy(s.parts[0][blockSize:], s.parts[0][:blockSize]) },
	} {
		s, x, hashes := mixed(t)
		spoil(s, x)
		caught := false
		for _, hash := range hashes {
			hit := false
			err := x.Find(t.Context(), []uint64{hash}, func(int, *roaring.Bitmap) { hit = true })
			if caught = caught || errors.Is(err, wire.ErrCorrupt); err == nil && !hit {
				t.Fatalf("%s: a silent miss", name)
			}
		}
		if err := x.All(t.Context(), ignoreKey); !caught || !errors.Is(err, wire.ErrCorrupt) {
			t.Errorf("%s: Find caught it: %v; Verify gave %v", name, caught, err)
		}
	}
}

func TestHotKeyTakesOneMoreFetch(t *testing.T) {
	s, x, _ := mixed(t)
	var count uint64
	must(t, x.Find(t.Context(), []uint64{1 << 60, 3 << 62}, func(_ int, c *roaring.Bitmap) { count += c.GetCardinality() }))
	if count != 2200 || s.calls.Load() != 2 {
		t.Errorf("%d chunks in %d fetches", count, s.calls.Load())
	}
}

// FuzzPart gives arbitrary bytes sound checksums, to reach the decoders.
func FuzzPart(f *testing.F) {
	p := Params{Chunks: 1100}
	for _, chunks := range [][][]uint64{nil, {{1 << 50, 1 << 63}, {1 << 63}}, slices.Repeat([][]uint64{{1 << 63}}, 1100)} {
		s, x := write(f, p, 1<<20, chunks)
		data, n := s.parts[0], x.Parts[0].blockBytes()
		f.Add(data[:n-checksumSize], data[n:max(n, int64(len(data))-checksumSize)])
	}
	f.Fuzz(func(t *testing.T, block, bitmap []byte) {
		block = wire.Seal(slices.Clone(block), p.saltAt(0, 0))
		bitmap = wire.Seal(slices.Clone(bitmap), p.saltAt(0, bitmapPlace))
		s := &store{parts: map[int][]byte{0: slices.Concat(block, bitmap)}}
		x := s.index(p, Result{Parts: []Part{{Last: p.lastKey(), Size: int64(len(s.parts[0])), Bitmaps: int64(len(bitmap))}}})
		err := x.All(t.Context(), func(hash uint64, chunks []uint32) error {
			var got []uint32
			must(t, x.Find(t.Context(), []uint64{hash}, func(_ int, c *roaring.Bitmap) { got = c.ToArray() }))
			if !slices.Equal(got, chunks) || slices.Max(chunks) >= p.Chunks {
				t.Fatalf("All gave %v and Find %v", chunks, got)
			}
			return nil
		})
		if err != nil && !errors.Is(err, wire.ErrCorrupt) {
			t.Fatal(err)
		}
		if bloom, err := OpenBloom(wire.Seal(block, p.bloomSalt()), p); err == nil {
			bloom.MayHold(1)
		}
	})
}
