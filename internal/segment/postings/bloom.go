package postings

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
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

const bloomWordSize = 8 // of the filter's words, and of a key as it is hashed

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
	if len(body) < 1+bloomWordSize || len(body)%bloomWordSize != 1 || body[0] == 0 {
		return nil, wire.Corrupt("bloom filter is malformed")
	}
	words := make([]uint64, len(body)/bloomWordSize)
	_, _ = binary.Decode(body[1:], binary.LittleEndian, words) // the length is right
	return &Bloom{bloom.From(words, uint(body[0])), p.shift()}, nil
}

// MayHold reports whether the index may hold a hash.
func (b *Bloom) MayHold(hash uint64) bool {
	var key [bloomWordSize]byte
	binary.LittleEndian.PutUint64(key[:], hash>>b.shift)
	return b.filter.Test(key[:])
}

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
	var key [bloomWordSize]byte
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
	count := b.keys.Size() / bloomWordSize
	filter := bloom.From(make([]uint64, count*bloomBitsPerKey/64+1), bloomProbes)
	keys, key := bufio.NewReader(b.keys.Reader()), make([]byte, bloomWordSize)
	for range count {
		if _, err := io.ReadFull(keys, key); err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		filter.Add(key)
	}
	out, _ := binary.Append([]byte{bloomProbes}, binary.LittleEndian, filter.BitSet().Words()) // integers always encode
	return wire.Seal(out, p.bloomSalt()), nil
}
