package ids

import (
	"bytes"
	"encoding/binary"
)

const (
	sampleBytes = 4
	// leastStride is the shortest step at which sampling beats bytes.Contains.
	leastStride = 5
)

// A needle is one VALUE to look for inside text. bytes.Contains stops at every copy of the
// first byte, and logs are full of hex digits. So a long needle samples the text instead, at
// steps short enough that a sample falls wholly within any occurrence.
type needle struct {
	text    []byte
	stride  int
	samples sieve // every run of sampleBytes in the text
}

func newNeedle(text string) needle {
	n := needle{text: []byte(text), stride: len(text) - sampleBytes + 1, samples: newSieve(len(text))}
	for i := range n.stride {
		n.samples.add(sampleAt(n.text, i))
	}
	return n
}

func sampleAt(text []byte, i int) uint64 { return uint64(binary.LittleEndian.Uint32(text[i:])) }

func (n *needle) isIn(text []byte) bool {
	if n.stride < leastStride {
		return bytes.Contains(text, n.text)
	}
	for i := n.stride - 1; i+sampleBytes <= len(text); i += n.stride {
		if n.samples.passes(sampleAt(text, i)) && bytes.Contains(text[i-n.stride+1:min(i+len(n.text), len(text))], n.text) {
			return true
		}
	}
	return false
}
