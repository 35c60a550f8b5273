package orc

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/chunkdex/chunkdex/chunks"
)

// A codec is a kind of compression, numbered as in the postscript.
type codec int64

const (
	codecNone codec = iota
	codecZlib
	codecSnappy
	codecLZO
	codecLZ4
	codecZstd
	codecBrotli
)

func (c codec) refusal() error {
	const advice = "which is not supported; write it with zstd, zlib, snappy or lz4"
	switch c {
	case codecNone, codecZlib, codecSnappy, codecLZ4, codecZstd:
		return nil
	case codecLZO:
		return chunks.Faultf("it is ORC compressed with LZO, %s", advice)
	case codecBrotli:
		return chunks.Faultf("it is ORC compressed with Brotli, %s", advice)
	}
	return chunks.Faultf("it is ORC compressed with codec %d, %s", c, advice)
}

// usualBlockBytes is the largest block that writers make unless told otherwise.
const usualBlockBytes = 256 << 10

var errLargeBlock = errors.New("block too large")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxBlockBytes))
})

// A decompressor holds the state and the buffer for one block at a time.
type decompressor struct {
	out    []byte
	in     bytes.Reader
	flater io.Reader
}

var decompressors = sync.Pool{New: func() any { return &decompressor{out: make([]byte, usualBlockBytes)} }}

// decompress returns a block's content, which is valid until the next call.
func (d *decompressor) decompress(c codec, block []byte) (out []byte, err error) {
	switch c {
	case codecZlib:
		out, err = d.inflate(block)
	case codecSnappy:
		if n, err := snappy.DecodedLen(block); err == nil && n > maxBlockBytes {
			return nil, errLargeBlock
		}
		out, err = snappy.Decode(d.out, block)
	case codecLZ4:
		out, err = d.unLZ4(block)
	case codecZstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			out, err = decoder.DecodeAll(block, d.out[:0])
		}
	}
	if len(out) > maxBlockBytes || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errLargeBlock
	}
	if cap(out) > len(d.out) {
		d.out = out[:cap(out)]
	}
	return out, err
}

func (d *decompressor) inflate(block []byte) ([]byte, error) {
	d.in.Reset(block)
	defer d.in.Reset(nil)
	if d.flater == nil {
		d.flater = flate.NewReader(&d.in)
	} else if err := d.flater.(flate.Resetter).Reset(&d.in, nil); err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(d.out[:0])
	_, err := out.ReadFrom(io.LimitReader(d.flater, maxBlockBytes+1))
	return out.Bytes(), err
}

// unLZ4 tries ever larger buffers, since a block does not state its size.
func (d *decompressor) unLZ4(block []byte) ([]byte, error) {
	const bestRatio = 255
	for out := d.out; ; out = make([]byte, min(4*len(out), maxBlockBytes)) {
		n, err := lz4.UncompressBlock(block, out)
		if err == nil || len(out) >= min(bestRatio*len(block), maxBlockBytes) {
			return out[:n], err
		}
	}
}
