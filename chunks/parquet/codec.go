package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
)

const (
	// A page's declared size is allocated at once only if it is small or within
	// a ratio that Snappy and LZ4 cannot pass. Otherwise the data must prove it.
	plausibleBytes = 4 << 20
	plausibleRatio = 256
)

var (
	zstdDecoders   sync.Pool
	gzipReaders    = sync.Pool{New: func() any { return new(gzip.Reader) }}
	brotliReaders  = sync.Pool{New: func() any { return brotli.NewReader(nil) }}
	errWrongLength = errors.New("it does not decompress to the size in its header")
)

// decompress returns exactly size bytes, in a buffer for buffers.Put.
func decompress(codec format.CompressionCodec, src []byte, size int) (*[]byte, error) {
	plausible := size <= plausibleBytes || size/plausibleRatio <= len(src)
	switch codec {
	case format.Zstd:
		return decompressZstd(src, size, plausible)
	case format.Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		return readExactly(r, size)
	case format.Brotli:
		r := brotliReaders.Get().(*brotli.Reader)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		out, err := readExactly(r, size)
		if err == nil { // Reset keeps the input that a failure leaves unread
			brotliReaders.Put(r)
		}
		return out, err
	case format.Snappy, format.Lz4, format.Lz4Raw:
		if !plausible {
			return nil, errWrongLength
		}
		out := buffers.Get(size)
		return out, decompressBlock(codec, *out, src)
	case format.LZO:
		return nil, errors.New("LZO compression is not supported; rewrite the file with another codec")
	}
	return nil, fmt.Errorf("compression codec %d is not known", codec)
}

func decompressZstd(src []byte, size int, plausible bool) (out *[]byte, err error) {
	d, ok := zstdDecoders.Get().(*zstd.Decoder)
	if !ok {
		d, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxPageBytes))
		if err != nil {
			return nil, err
		}
	}
	if !plausible {
		defer d.Close()
		if err := d.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		return readExactly(d, size)
	}
	defer zstdDecoders.Put(d)
	out = buffers.Get(size)
	if *out, err = d.DecodeAll(src, (*out)[:0]); err == nil && len(*out) != size {
		err = errWrongLength
	}
	return out, err
}

// readExactly reads a stream of the given size, growing its buffer only as the bytes arrive.
func readExactly(r io.Reader, size int) (*[]byte, error) {
	out := buffers.Get(min(size, plausibleBytes))
	for filled := 0; ; {
		if _, err := io.ReadFull(r, (*out)[filled:]); err != nil {
			return nil, err
		}
		if filled = len(*out); filled == size {
			break
		}
		larger := buffers.Get(min(size, 4*filled))
		copy(*larger, *out)
		buffers.Put(out)
		out = larger
	}
	// Reaching the end is what checks the stream's own checksum.
	if _, err := io.ReadFull(r, (*out)[size:size+1]); err == nil {
		return nil, errWrongLength
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return out, nil
}

func decompressBlock(codec format.CompressionCodec, dst, src []byte) error {
	if codec == format.Snappy {
		if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
			return errWrongLength
		}
		_, err := s2.Decode(dst, src)
		return err
	}
	// Writers have meant three things by the old LZ4 codec.
	if codec == format.Lz4 {
		if decompressHadoopLZ4(dst, src) {
			return nil
		}
		if bytes.HasPrefix(src, []byte("\x04\x22\x4d\x18")) {
			_, err := io.ReadFull(lz4.NewReader(bytes.NewReader(src)), dst)
			return err
		}
	}
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errWrongLength
	}
	return err
}

// decompressHadoopLZ4 reads frames that each have their decompressed size and
// then blocks, each after its own size. It reports whether src is such frames.
func decompressHadoopLZ4(dst, src []byte) bool {
	size := func(limit int) (int, bool) {
		if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(limit) {
			return 0, false
		}
		n := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		return n, true
	}
	for len(src) > 0 {
		frame, ok := size(len(dst))
		for ok && frame > 0 {
			var block int
			if block, ok = size(len(src) - 4); ok {
				n, err := lz4.UncompressBlock(src[:block], dst[:frame])
				if err != nil {
					return false
				}
				src, dst, frame = src[block:], dst[n:], frame-n
			}
		}
		if !ok {
			return false
		}
	}
	return len(dst) == 0
}
