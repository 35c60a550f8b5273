package unpack

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"io"
	"math/bits"
	"regexp"
)

// Every block, and the end of a stream, begins with 48 fixed bits and a checksum of 32, at any bit of a byte.
const (
	bzip2Block, bzip2End = 0x314159265359, 0x177245385090
	bzip2MagicBits       = 48
	bzip2ChecksumBits    = 32
	bzip2MaxBlock        = 2 << 20
)

var bzip2Header = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)

func isBzip2(head []byte) bool { return bzip2Header.Match(head) }

// A bzip2Decoder finds where each block begins, and shows it to the library as a stream of its own.
type bzip2Decoder struct {
	layer *layer
	// held are the bytes that have been read of what comes next, which begins after the first one's high bits.
	held     []byte
	bit      int
	level    []byte // the digit in the stream's header; nil between streams
	checksum uint32 // of the stream's blocks so far
	block    *bufio.Reader
}

func (z *bzip2Decoder) close() {}

func (z *bzip2Decoder) mayEnd() bool { return z.level == nil }

func (z *bzip2Decoder) resume(step Step) error {
	z.level, z.bit = step.Window[:1], int(step.Bit&7)
	return nil
}

func (z *bzip2Decoder) Read(p []byte) (int, error) {
	if z.block == nil {
		return 0, io.EOF
	}
	return z.block.Read(p)
}

func (z *bzip2Decoder) start() error {
	if z.block = nil; z.level == nil {
		return z.startStream()
	}
	if err := z.hold(bzip2MagicBits + bzip2ChecksumBits); err != nil {
		return err
	}
	checksum := uint32(z.bitsAt(z.bit+bzip2MagicBits, bzip2ChecksumBits))
	if z.bitsAt(z.bit, bzip2MagicBits) == bzip2End {
		if z.level, z.held, z.bit = nil, z.held[:0], 0; z.layer.scanning && checksum != z.checksum {
			return errChecksum
		}
		return nil
	}
	z.layer.markAt(z.layer.in.offset()-int64(len(z.held)), uint8(z.bit), z.level)
	z.checksum = bits.RotateLeft32(z.checksum, 1) ^ checksum
	var first error
	for range 3 { // a block can hold the fixed bits by chance, and then does not end there
		end, err := z.nextMagic()
		if err != nil {
			return cmp.Or(first, err)
		}
		z.block = bufio.NewReader(bzip2.NewReader(bytes.NewReader(z.asStream(end, checksum))))
		if _, err = z.block.Peek(1); err == nil {
			z.held, z.bit = append(z.held[:0], z.held[end/8:]...), end%8
			return nil
		}
		first = errors.New("a block is damaged")
	}
	return first
}

func (z *bzip2Decoder) startStream() error {
	in := z.layer.in
	head, err := in.Peek(10)
	switch {
	case len(head) > 0 && isFiller(head[0]):
		_, err = in.Discard(1)
	case isBzip2(head):
		z.layer.markMember(nil)
		z.level, z.checksum = []byte{head[3]}, 0
		_, err = in.Discard(4)
	case err == nil || !bytes.HasPrefix(head, []byte("B")):
		return errTrailing
	}
	return err
}

// hold reads on until so many bits of what comes next are held.
func (z *bzip2Decoder) hold(n int) error {
	for 8*len(z.held) < z.bit+n {
		next, err := z.layer.in.ReadByte()
		if err != nil {
			return err
		}
		z.held = append(z.held, next)
	}
	return nil
}

// bitsAt returns n of the held bits, up to 56.
func (z *bzip2Decoder) bitsAt(at, n int) (value uint64) {
	for _, b := range z.held[at/8 : (at+n+7)/8] {
		value = value<<8 | uint64(b)
	}
	return value >> (-(at + n) & 7) & (1<<n - 1)
}

// nextMagic reads on to the next fixed bits, and returns where among the held bits they begin.
func (z *bzip2Decoder) nextMagic() (int, error) {
	last := z.bitsAt(8*len(z.held)-bzip2MagicBits, bzip2MagicBits)
	for len(z.held) < bzip2MaxBlock {
		next, err := z.layer.in.ReadByte()
		if err != nil {
			return 0, err
		}
		z.held, last = append(z.held, next), last<<8|uint64(next)
		for after := range 8 {
			if magic := last >> after & (1<<bzip2MagicBits - 1); magic == bzip2Block || magic == bzip2End {
				return 8*len(z.held) - after - bzip2MagicBits, nil
			}
		}
	}
	return 0, errors.New("a block has no end")
}

// asStream returns a stream whose one block is the held bits up to end.
func (z *bzip2Decoder) asStream(end int, checksum uint32) []byte {
	stream := append(make([]byte, 0, len(z.held)+16), 'B', 'Z', 'h', z.level[0])
	at := z.bit
	for ; at+8 <= end; at += 8 {
		stream = append(stream, z.held[at/8]<<z.bit|z.held[at/8+1]>>(8-z.bit))
	}
	pending, count := z.bitsAt(at, end-at), end-at
	put := func(value uint64, n int) {
		for pending, count = pending<<n|value, count+n; count >= 8; count -= 8 {
			stream = append(stream, byte(pending>>(count-8)))
		}
	}
	put(bzip2End, bzip2MagicBits)
	put(uint64(checksum), bzip2ChecksumBits)
	put(0, 7)
	return stream
}
