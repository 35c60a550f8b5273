package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A codec decompresses a block. It may use room, and may return stored itself.
type codec func(stored, room []byte) ([]byte, error)

var codecs = map[string]codec{
	"null":    func(stored, _ []byte) ([]byte, error) { return stored, nil },
	"deflate": inflate,
	"snappy":  unsnappy,
	"zstandard": func(stored, room []byte) ([]byte, error) {
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return decoder.DecodeAll(stored, room[:0])
	},
	"bzip2": func(stored, room []byte) ([]byte, error) {
		return readBounded(bzip2.NewReader(bytes.NewReader(stored)), room)
	},
	"xz": func(stored, room []byte) ([]byte, error) {
		r, err := xz.NewReader(bytes.NewReader(stored))
		if err != nil {
			return nil, err
		}
		return readBounded(r, room)
	},
}

var errLongBlock = fmt.Errorf("it expands past the limit of %d MiB", maxBlockBytes>>20)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxBlockBytes))
})

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

func inflate(stored, room []byte) ([]byte, error) {
	r := inflaters.Get().(interface {
		io.Reader
		flate.Resetter
	})
	defer inflaters.Put(r)
	if err := r.Reset(bytes.NewReader(stored), nil); err != nil {
		return nil, err
	}
	return readBounded(r, room)
}

func readBounded(r io.Reader, room []byte) ([]byte, error) {
	out := bytes.NewBuffer(room[:0])
	if n, err := out.ReadFrom(io.LimitReader(r, maxBlockBytes-bytes.MinRead)); err != nil || n < maxBlockBytes-bytes.MinRead {
		return out.Bytes(), err
	}
	return nil, errLongBlock
}

// unsnappy reads a Snappy block that is followed by the CRC-32 of what it holds.
func unsnappy(stored, room []byte) ([]byte, error) {
	end := max(len(stored)-crc32.Size, 0)
	if n, err := s2.DecodedLen(stored[:end]); err == nil && n > maxBlockBytes {
		return nil, errLongBlock
	}
	out, err := s2.Decode(room[:cap(room)], stored[:end])
	if err == nil && crc32.ChecksumIEEE(out) != binary.BigEndian.Uint32(stored[end:]) {
		err = errors.New("its checksum is wrong")
	}
	return out, err
}
