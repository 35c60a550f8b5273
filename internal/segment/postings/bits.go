package postings

import (
	"encoding/binary"
	"math/bits"
)

// maxField is the widest field that one 64-bit load or store always holds.
const maxField = 56

// A bitWriter fills a block, lowest bit first. The caller checks for room.
type bitWriter struct {
	data [blockSize + 8]byte
	at   uint   // in bits
	tail uint64 // the bits of the unfinished byte
}

// put writes a value that fits in n bits.
func (w *bitWriter) put(value uint64, n uint) {
	w.at, w.tail = w.putAt(w.at, w.tail, value, n)
}

// putAt is put for loops that keep at and tail in registers.
func (w *bitWriter) putAt(at uint, tail, value uint64, n uint) (uint, uint64) {
	word := tail | value<<(at&7)
	binary.LittleEndian.PutUint64(w.data[at>>3&(blockSize-1):][:8], word)
	return at + n, word >> ((at&7 + n) & 56)
}

// rice writes value>>k zeros, a one, and the low k bits of value.
func (w *bitWriter) rice(value uint64, k uint) {
	zeros := uint(value >> k)
	if n := zeros + 1 + k; n <= maxField {
		w.put((value&(1<<k-1)<<1|1)<<zeros, n)
		return
	}
	for ; zeros > 32; zeros -= 32 {
		w.put(0, 32)
	}
	w.put(1<<zeros, zeros+1)
	w.put(value&(1<<k-1), k)
}

// gamma writes a positive value of n+1 bits as n zeros, a one, and its low n bits.
func (w *bitWriter) gamma(value uint64) {
	n := uint(bits.Len64(value)) - 1
	w.put(1<<n, n+1)
	w.put(value&^(1<<n), n)
}

func gammaBits(value uint64) uint64 { return 2*uint64(bits.Len64(value)) - 1 }

// A bitReader reads a block. Past the end it returns rubbish but never fails,
// so the caller checks at against end once for each entry.
type bitReader struct {
	data    [blockSize + 8]byte
	at, end uint
}

// peek returns at least the next 57 bits.
func (r *bitReader) peek() uint64 {
	return binary.LittleEndian.Uint64(r.data[r.at>>3&(blockSize-1):]) >> (r.at & 7)
}

func (r *bitReader) take(n uint) uint64 {
	value := r.peek() & (1<<(n&63) - 1)
	r.at += n
	return value
}

// unary counts zeros, and takes them and the one that ends them.
func (r *bitReader) unary() uint64 {
	start := r.at
	for r.peek() == 0 && r.at <= r.end {
		r.at += maxField
	}
	r.at += uint(bits.TrailingZeros64(r.peek())) + 1
	return uint64(r.at - start - 1)
}

func (r *bitReader) rice(k uint) uint64 {
	word := r.peek()
	if zeros := uint(bits.TrailingZeros64(word)); zeros+k < maxField {
		r.at += zeros + 1 + k
		return uint64(zeros)<<(k&63) | word>>((zeros+1)&63)&(1<<(k&63)-1)
	}
	return r.unary()<<(k&63) | r.take(k)
}

func (r *bitReader) gamma() uint64 {
	n := uint(min(r.unary(), maxField))
	return 1<<n | r.take(n)
}
