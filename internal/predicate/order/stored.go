package order

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// MaxStored is the length to which stored keys are cut. A stored key of this
// length stands for every key that begins with it.
const MaxStored = 64

// Cut returns the part of a key that is stored.
func Cut(key []byte) []byte { return key[:min(len(key), MaxStored)] }

// Overlaps reports whether the set has a key from low to high, two stored keys.
func (s Set) Overlaps(low, high []byte) bool {
	at := passed(s, low)
	return at&1 == 1 || at < len(s) && s[at][:min(len(s[at]), MaxStored)] <= string(high)
}

// AppendPair stores two keys that have been cut, and their common start once.
func AppendPair(dst, first, second []byte) []byte {
	shared := 0
	for shared < min(len(first), len(second)) && first[shared] == second[shared] {
		shared++
	}
	return wire.AppendBytes(append(wire.AppendBytes(dst, first), byte(shared)), second[shared:])
}

// ReadPair reads what AppendPair wrote.
func ReadPair(d *wire.Decoder) (first, second []byte) {
	first = d.Bytes()
	shared, rest := int(d.Byte()), d.Bytes()
	if shared > len(first) || max(len(first), shared+len(rest)) > MaxStored {
		d.Fail("a key is too long")
		return nil, nil
	}
	return first, slices.Concat(first[:shared], rest)
}
