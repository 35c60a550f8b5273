package postings

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Ten bits a key and seven probes let 0.8% of absent keys through.
const (
	bloomBitsPerKey = 10
	bloomProbes     = 7
)

// A Bloom filter may pass a hash that its index lacks, and never refuses one
// that it has. It is safe for concurrent use.
type Bloom struct {
	filter *bloom.BloomFilter
	shift  uint
}

func (p Params) bloomSalt() uint64 { return p.saltAt(0, math.MaxUint64) }

// OpenBloom reads Result.Bloom, given the parameters it was written with.
func OpenBloom(data []byte, p Params) (*Bloom, error) {
	body, err := wire.Unseal(data, p.bloomSalt())
	if err = cmp.Or(p.check(), err); err != nil {
		return nil, fmt.Errorf("bloom filter: %w", err)
	}
	if len(body) < 1+wordSize || len(body)%wordSize != 1 || body[0] == 0 {
		return nil, wire.Corrupt("bloom filter is malformed")
	}
	words := make([]uint64, len(body)/wordSize)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(body[1+wordSize*i:])
	}
	return &Bloom{bloom.From(words, uint(body[0])), p.shift()}, nil
}

// MayHold reports whether the index may hold a hash.
func (b *Bloom) MayHold(hash uint64) bool {
	var key [wordSize]byte
	binary.LittleEndian.PutUint64(key[:], hash>>b.shift)
	return b.filter.Test(key[:])
}

// Size is about the bytes of memory that the filter holds.
func (b *Bloom) Size() int { return 96 + int(b.filter.Cap()/8) }

// A bloomBuilder keeps keys until their number, and so the filter's size, is
// known. A nil one does nothing.
type bloomBuilder struct {
	mu   sync.Mutex
	keys spool.Buffer
}

func (b *bloomBuilder) add(sorted []pair) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	var key [wordSize]byte
	for i, p := range sorted {
		if i == 0 || p.key != sorted[i-1].key {
			binary.LittleEndian.PutUint64(key[:], p.key)
			b.keys.Append(key[:])
		}
	}
}

func (b *bloomBuilder) finish(ctx context.Context, p Params) ([]byte, error) {
	if b == nil {
		return nil, nil
	}
	if b.keys.Err() != nil {
		return nil, b.keys.Err()
	}
	size := b.keys.Size()
	words := make([]uint64, size/wordSize*bloomBitsPerKey/64+1)
	filter := bloom.From(words, bloomProbes)
	buffer := make([]byte, min(size, spoolBuffer))
	for at := int64(0); at < size; at += spoolBuffer {
		keys := buffer[:min(size-at, spoolBuffer)]
		if _, err := b.keys.ReadAt(keys, at); err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		for key := range slices.Chunk(keys, wordSize) {
			filter.Add(key)
		}
	}
	out := append(make([]byte, 0, 1+wordSize*len(words)+checksumSize), bloomProbes)
	for _, word := range filter.BitSet().Words() {
		out = binary.LittleEndian.AppendUint64(out, word)
	}
	return wire.Seal(out, p.bloomSalt()), nil
}
