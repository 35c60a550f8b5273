package postings

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	blockSize    = 4096
	headerSize   = 20
	checksumSize = 4

	// The forms of a block.
	formSingle  = 1 // every key is in one chunk
	formCounted = 2 // every key has a count

	// bitmapCount stands for the count of a key whose chunks are in a bitmap.
	bitmapCount      = 1023
	bitmapOffsetBits = 48
	bitmapLengthBits = 32
)

// A header begins each block. The blocks of a part cover its keys with no gap,
// so one sound block proves a key present or absent.
type header struct {
	low, high uint64
	entries   int
	rice      uint
	form      byte
}

func (h header) put(block []byte) {
	binary.LittleEndian.PutUint64(block, h.low)
	binary.LittleEndian.PutUint64(block[8:], h.high)
	binary.LittleEndian.PutUint16(block[16:], uint16(h.entries))
	block[18], block[19] = byte(h.rice), h.form
}

// listRice is the Rice parameter of a list of count chunks.
func listRice(chunks uint32, count uint64) uint {
	return uint(bits.Len32(chunks/uint32(count)|1)) - 1
}

// A blockReader goes through the entries of one block.
type blockReader struct {
	header
	bits      bitReader
	limit     uint32 // of chunk numbers
	chunkBits uint
	number    int64
	err       error

	// The current entry has either chunks or a bitmap.
	key    uint64
	chunks []uint32
	bitmap wire.Range // from the end of the blocks
}

// open checks the block at the start of data.
func (b *blockReader) open(p Params, part Part, number int64, data []byte) error {
	b.number, b.limit, b.chunkBits, b.err = number, p.Chunks, p.chunkBits(), nil
	body, err := wire.Unseal(data[:min(len(data), blockSize)], p.saltAt(part.First, uint64(number)))
	if err != nil {
		return fmt.Errorf("block %d: %w", number, err)
	}
	d := wire.NewDecoder(body)
	b.low, b.high = d.Uint64(), d.Uint64()
	b.entries, b.rice, b.form = int(d.Byte())|int(d.Byte())<<8, uint(d.Byte()), d.Byte()
	if d.Err() != nil || b.low < part.First || b.high < b.low || b.high > part.Last ||
		b.rice > maxField || b.form != formSingle && b.form != formCounted {
		return wire.Corrupt("block %d has a bad header", number)
	}
	copy(b.bits.data[:], body)
	b.bits.at, b.bits.end, b.key = 8*headerSize, 8*uint(len(body)), b.low-1
	return nil
}

// next moves to the next entry. When it returns false, check err.
func (b *blockReader) next() bool {
	if b.entries == 0 {
		return false
	}
	b.entries--
	r := &b.bits
	gap, count := r.rice(b.rice), uint64(1)
	sound := gap < b.high-b.key
	b.key += gap + 1
	if b.form == formCounted {
		count = r.gamma()
	}
	b.chunks = b.chunks[:0]
	switch {
	case count == 1:
		chunk := uint32(r.take(b.chunkBits))
		b.chunks, sound = append(b.chunks, chunk), sound && chunk < b.limit
	case count < bitmapCount:
		k, next := listRice(b.limit, count), uint64(0)
		for range count {
			next += r.rice(k) + 1
			b.chunks = append(b.chunks, uint32(next-1))
		}
		sound = sound && next <= uint64(b.limit)
	default:
		b.bitmap = wire.Range{Offset: int64(r.take(bitmapOffsetBits)), Length: int64(r.take(bitmapLengthBits))}
		sound = sound && count == bitmapCount
	}
	if !sound || r.at > r.end {
		b.entries, b.err = 0, wire.Corrupt("block %d has a bad entry", b.number)
		return false
	}
	return true
}

// takeSingles appends the entries that come next while they are below a key,
// in form 1, short and sound. It is next, unrolled for the commonest case: it
// stops at anything else, and dst grows no further than its capacity.
func (b *blockReader) takeSingles(dst []pair, below uint64) []pair {
	if b.form != formSingle {
		return dst
	}
	r, k, chunkBits := &b.bits, b.rice&63, b.chunkBits&63
	at, last, below := r.at, b.key, min(below, b.high+1)
	room := dst[len(dst):min(cap(dst), len(dst)+b.entries)]
	n := 0
	for ; n < len(room); n++ {
		word := binary.LittleEndian.Uint64(r.data[at>>3&(blockSize-1):][:8]) >> (at & 7)
		zeros := uint(bits.TrailingZeros64(word))
		size := zeros + 1 + k + chunkBits
		word >>= (zeros + 1) & 63
		key, chunk := last+1+(uint64(zeros)<<k|word&(1<<k-1)), uint32(word>>k&(1<<chunkBits-1))
		if size > maxField || at+size > r.end || key >= below || chunk >= b.limit {
			break
		}
		room[n], at, last = pair{key, chunk}, at+size, key
	}
	r.at, b.key, b.entries = at, last, b.entries-n
	return dst[:len(dst)+n]
}

// bitmapRange turns an entry's reference into a range of the part.
func (p Part) bitmapRange(ref wire.Range) (wire.Range, error) {
	if ref.Length == 0 || ref.End() > p.Bitmaps {
		return ref, wire.Corrupt("a bitmap lies outside its part")
	}
	return wire.Range{Offset: p.blockBytes() + ref.Offset, Length: ref.Length}, nil
}

// decodeBitmap checks and decodes the bitmap that lies at an offset in a part.
func decodeBitmap(p Params, part Part, offset int64, sealed []byte) (*roaring.Bitmap, error) {
	data, err := wire.Unseal(sealed, p.saltAt(part.First, bitmapPlace+uint64(offset-part.blockBytes())))
	if err != nil {
		return nil, fmt.Errorf("bitmap at byte %d: %w", offset, err)
	}
	chunks, ok := wire.UnmarshalBitmap(data, int64(p.Chunks))
	if !ok || chunks.IsEmpty() {
		return nil, wire.Corrupt("bitmap at byte %d is malformed", offset)
	}
	return chunks, nil
}
