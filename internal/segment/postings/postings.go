// Package postings maps hashes of keys to the chunks that hold them. A key's
// place is computed from a few numbers in the manifest, so a lookup is one
// range read. docs/spec/postings.md gives the format.
//
// Callers pass 64-bit hashes, of which the top Params.Width bits count. Inside
// the package a "key" is those bits, shifted down.
package postings

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// The bits of a hash that an index may keep.
const (
	MinWidth     = 32
	DefaultWidth = 44
	MaxWidth     = 60
)

// Dropped, in a renumbering, removes a chunk.
const Dropped = math.MaxUint32

// Params must be the same when an index is written and read.
type Params struct {
	Width  int    // zero means DefaultWidth
	Chunks uint32 // chunk numbers are below this
	Salt   uint64 // mixed into checksums, so that a swapped object is caught
}

func (p Params) width() int { return cmp.Or(p.Width, DefaultWidth) }

func (p Params) check() error {
	if p.width() < MinWidth || p.width() > MaxWidth {
		return fmt.Errorf("postings: a hash width of %d bits is not from %d to %d", p.Width, MinWidth, MaxWidth)
	}
	return nil
}

// shift turns a hash into a key.
func (p Params) shift() uint { return uint(64 - p.width()) }

func (p Params) lastKey() uint64 { return math.MaxUint64 >> p.shift() }

func (p Params) chunkBits() uint { return uint(bits.Len32(max(p.Chunks, 1) - 1)) }

// saltAt ties a checksum to the parameters, a part and a place in it.
func (p Params) saltAt(first, place uint64) uint64 {
	var words [32]byte
	for i, w := range [...]uint64{p.Salt, uint64(p.width())<<32 | uint64(p.Chunks), first, place} {
		binary.LittleEndian.PutUint64(words[8*i:], w)
	}
	return xxh3.Hash(words[:])
}

// bitmapPlace keeps the places of bitmaps apart from the numbers of blocks.
const bitmapPlace = 1 << 63

// A Part is one stored object, holding one range of keys: blocks, then bitmaps.
type Part struct {
	First   uint64 `json:"lo,omitempty"` // top Width bits of the first hash covered
	Last    uint64 `json:"hi"`
	Size    int64  `json:"n"`
	Bitmaps int64  `json:"bm,omitempty"` // bytes of Size that follow the blocks
	// A key's block is at most so many blocks before or after its guess.
	Before int64 `json:"b,omitempty"`
	After  int64 `json:"a,omitempty"`
}

func (p Part) blockBytes() int64 { return p.Size - p.Bitmaps }

func (p Part) blocks() int64 { return (p.blockBytes() + blockSize - 1) / blockSize }

// guess is the block that would hold key if keys were spread evenly.
func (p Part) guess(key uint64) int64 {
	hi, lo := bits.Mul64(key-p.First, uint64(p.blocks()))
	block, _ := bits.Div64(hi, lo, p.Last-p.First+1)
	return int64(block)
}

// window returns whole blocks that include those of the keys from lo to hi.
func (p Part) window(lo, hi uint64) wire.Range {
	start := max(p.guess(lo)-p.Before, 0) * blockSize
	end := min((p.guess(hi)+p.After+1)*blockSize, p.blockBytes())
	return wire.Range{Offset: start, Length: end - start}
}

// A Sink stores a finished part. Calls run concurrently, with each other and
// with further encoding. data is valid until the call returns.
type Sink func(ctx context.Context, index int, part Part, data io.ReaderAt) error

// A Result describes a written index. It has at least one part.
type Result struct {
	Parts []Part
	Keys  int64  // distinct
	Bloom []byte // for OpenBloom, if asked for
}

// An Index reads stored postings. It is safe for concurrent use.
type Index struct {
	Params
	Parts []Part
	Keys  int64
	Fetch func(part int) wire.Fetch
}

// A PartError is a failure to fetch or decode one part.
type PartError struct {
	Part int
	Err  error
}

func (e *PartError) Error() string { return fmt.Sprintf("%v, in part %d of its keys", e.Err, e.Part) }

func (e *PartError) Unwrap() error { return e.Err }

func inPart(part int, err error) error {
	if err != nil {
		return &PartError{part, err}
	}
	return nil
}

// check makes sure that the parts cover every key, with sane numbers.
func (x *Index) check() error {
	if err := x.Params.check(); err != nil {
		return err
	}
	var next uint64
	for i, p := range x.Parts {
		if p.First != next || p.Last < p.First || p.Last > x.lastKey() ||
			p.Bitmaps < 0 || p.Size <= p.Bitmaps || p.Size > 1<<50 ||
			p.Before < 0 || p.Before >= p.blocks() || p.After < 0 || p.After >= p.blocks() {
			return wire.Corrupt("postings part %d is described wrongly", i)
		}
		next = p.Last + 1
	}
	if next != x.lastKey()+1 {
		return wire.Corrupt("postings parts do not cover every hash")
	}
	return nil
}

func (x *Index) partOf(key uint64) int {
	return sort.Search(len(x.Parts), func(i int) bool { return x.Parts[i].Last >= key })
}

// renumbered returns a chunk's final number, or Dropped. A nil renumbering
// changes nothing.
func (p Params) renumbered(chunk uint32, renumber []uint32) (uint32, error) {
	if renumber != nil {
		if uint64(chunk) >= uint64(len(renumber)) {
			return 0, fmt.Errorf("postings: chunk %d has no new number", chunk)
		}
		if chunk = renumber[chunk]; chunk == Dropped {
			return Dropped, nil
		}
	}
	if chunk >= p.Chunks {
		return 0, fmt.Errorf("postings: chunk %d in an index of %d chunks", chunk, p.Chunks)
	}
	return chunk, nil
}
