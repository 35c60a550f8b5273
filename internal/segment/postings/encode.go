package postings

import (
	"cmp"
	"context"
	"io"
	"math/bits"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	blockBits = 8 * (blockSize - checksumSize)

	// maxListBits bounds a list of chunks inside a block. Longer lists would
	// save a fetch for their own keys but widen the window for all others.
	maxListBits = 1024
)

// An encoder writes one part.
type encoder struct {
	params          Params
	part            Part
	blocks, bitmaps spool.Buffer
	bloom           *bloomBuilder // may be nil
	keys            int64
	lows            []uint64 // of finished blocks

	header // of the open block; form is zero until it has begun
	bits   bitWriter
	next   uint64 // the lowest key that may come next
}

// add encodes sorted, distinct pairs whose keys are above all earlier ones.
func (e *encoder) add(ctx context.Context, pairs []pair) error {
	if len(pairs) == 0 {
		return ctx.Err()
	}
	keys := countKeys(pairs)
	unique := keys == len(pairs)
	e.keys += int64(keys)
	e.bloom.add(pairs)
	// For geometric gaps the best parameter is log2 of 0.96 times their mean.
	mean := (pairs[len(pairs)-1].key - e.part.First) / uint64(e.keys)
	rice := min(uint(bits.Len64((mean-mean/26)|1))-1, maxField)
	for len(pairs) > 0 {
		if e.form == 0 {
			e.begin(rice, pairs, unique)
		}
		if e.form == formSingle {
			pairs = e.fillSingle(pairs)
		} else {
			pairs = e.fillCounted(pairs)
		}
		if len(pairs) > 0 {
			e.end(pairs[0].key-1, blockSize)
		}
	}
	return cmp.Or(e.blocks.Err(), e.bitmaps.Err(), ctx.Err())
}

// begin opens a block, without counts if no key that could fit needs one.
func (e *encoder) begin(rice uint, ahead []pair, unique bool) {
	e.header = header{low: e.next, rice: rice, form: formCounted}
	most := int(blockBits/(rice+1+e.params.chunkBits())) + 1
	if len(ahead) >= most && (unique || countKeys(ahead[:most]) == most) {
		e.form = formSingle
	}
	clear(e.bits.data[:])
	e.bits.at, e.bits.tail = 8*headerSize, 0
}

// fillSingle writes pairs until the block is full, and returns the rest.
func (e *encoder) fillSingle(pairs []pair) []pair {
	w, k, chunkBits := &e.bits, e.rice&63, e.params.chunkBits()
	next, n, at, tail := e.next, 0, w.at, w.tail
	for _, p := range pairs {
		gap := p.key - next
		size := gap>>k + uint64(1+k+chunkBits)
		if uint64(at)+size > blockBits {
			break
		}
		if size <= maxField {
			at, tail = w.putAt(at, tail, ((uint64(p.chunk)<<k|gap&(1<<k-1))<<1|1)<<(gap>>k&63), uint(size))
		} else {
			w.at, w.tail = at, tail
			w.rice(gap, k)
			w.put(uint64(p.chunk), chunkBits)
			at, tail = w.at, w.tail
		}
		next = p.key + 1
		n++
	}
	e.next, e.entries, w.at, w.tail = next, e.entries+n, at, tail
	return pairs[n:]
}

// fillCounted is fillSingle for a block with counts.
func (e *encoder) fillCounted(pairs []pair) []pair {
	w, chunkBits := &e.bits, e.params.chunkBits()
	for len(pairs) > 0 {
		n := 1
		for n < len(pairs) && pairs[n].key == pairs[0].key {
			n++
		}
		count, size := uint64(n), uint64(chunkBits)
		if n > 1 {
			if size = e.listBits(pairs[:n]); size > maxListBits {
				count, size = bitmapCount, bitmapOffsetBits+bitmapLengthBits
			}
		}
		gap := pairs[0].key - e.next
		if uint64(w.at+1+e.rice)+gap>>e.rice+gammaBits(count)+size > blockBits {
			break
		}
		w.rice(gap, e.rice)
		w.gamma(count)
		switch count {
		case 1:
			w.put(uint64(pairs[0].chunk), chunkBits)
		case bitmapCount:
			e.putBitmap(pairs[:n])
		default:
			k, next := listRice(e.params.Chunks, count), uint32(0)
			for _, p := range pairs[:n] {
				w.rice(uint64(p.chunk-next), k)
				next = p.chunk + 1
			}
		}
		e.next, pairs = pairs[0].key+1, pairs[n:]
		e.entries++
	}
	return pairs
}

// listBits is the size of a list, or something above maxListBits.
func (e *encoder) listBits(list []pair) uint64 {
	if len(list) >= bitmapCount {
		return maxListBits + 1
	}
	k, next := listRice(e.params.Chunks, uint64(len(list))), uint32(0)
	size := uint64(len(list)) * uint64(k+1)
	for _, p := range list {
		size += uint64(p.chunk-next) >> k
		next = p.chunk + 1
	}
	return size
}

func (e *encoder) putBitmap(list []pair) {
	numbers := make([]uint32, len(list))
	for i, p := range list {
		numbers[i] = p.chunk
	}
	offset := uint64(e.bitmaps.Size())
	data := wire.Seal(wire.MarshalBitmap(numbers), e.params.saltAt(e.part.First, bitmapPlace+offset))
	e.bits.put(offset, bitmapOffsetBits)
	e.bits.put(uint64(len(data)), bitmapLengthBits)
	e.bitmaps.Append(data)
}

// end writes the open block, which covers keys up to high, in size bytes.
func (e *encoder) end(high uint64, size uint) {
	e.high = high
	block := e.bits.data[:size-checksumSize]
	e.put(block)
	e.blocks.Append(wire.Seal(block, e.params.saltAt(e.part.First, uint64(len(e.lows)))))
	e.lows = append(e.lows, e.low)
	e.next, e.form = high+1, 0
}

// finish writes the last block and then the bitmaps to e.blocks, and completes e.part.
func (e *encoder) finish() error {
	if e.form == 0 {
		e.begin(0, nil, false)
	}
	e.end(e.part.Last, (e.bits.at+7)/8+checksumSize)
	p := &e.part
	p.Bitmaps = e.bitmaps.Size()
	p.Size = e.blocks.Size() + p.Bitmaps
	high := p.Last
	for b := int64(len(e.lows)) - 1; b >= 0; b-- {
		p.Before = max(p.Before, p.guess(high)-b)
		p.After = max(p.After, b-p.guess(e.lows[b]))
		high = e.lows[b] - 1
	}
	_, err := io.Copy(&e.blocks, e.bitmaps.Reader())
	return cmp.Or(e.blocks.Err(), e.bitmaps.Err(), err)
}

func (e *encoder) close() {
	e.blocks.Close()
	e.bitmaps.Close()
}
