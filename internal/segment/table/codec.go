package table

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// minCompressed is the size below which a zstd frame seldom earns its header.
const minCompressed = 96

// All tables share one encoder and one decoder, made at first use. Their
// constructors fail only on bad options.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20),
			zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true))
		return e
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxDecoded))
		return d
	})
)

// compress appends raw to dst under the codec, and returns the codec it used.
// Auto means Zstd if that saves a sixteenth, and otherwise None.
func compress(dst, raw []byte, codec Codec) ([]byte, Codec) {
	switch {
	case codec == S2:
		return append(dst, s2.Encode(nil, raw)...), S2
	case codec == Zstd:
		return zstdEncoder().EncodeAll(raw, dst), Zstd
	case codec == Auto && len(raw) >= minCompressed:
		if out := zstdEncoder().EncodeAll(raw, dst); len(out)-len(dst) < len(raw)-len(raw)/16 {
			return out, Zstd
		}
	}
	return append(dst, raw...), None
}

// decompress never returns memory shared with stored, which may be a small
// piece of a large fetched buffer.
func decompress(stored []byte, codec Codec) (raw []byte, err error) {
	switch codec {
	case None:
		return bytes.Clone(stored), nil
	case S2:
		if n, _ := s2.DecodedLen(stored); n > maxDecoded {
			return nil, wire.Corrupt("s2 block of %d bytes", n)
		}
		raw, err = s2.Decode(nil, stored)
	case Zstd:
		raw, err = zstdDecoder().DecodeAll(stored, nil)
	default:
		return nil, wire.Corrupt("unknown codec %d", uint8(codec))
	}
	if err != nil {
		return nil, wire.Corrupt("%s: %v", codec, err)
	}
	return raw, nil
}

// pack wraps the metadata or a footer: version, codec, body, checksum.
func pack(body []byte, salt uint64) []byte {
	out, codec := compress([]byte{formatVersion, 0}, body, Auto)
	out[1] = byte(codec)
	return wire.Seal(out, salt)
}

func unpack(packed []byte, salt uint64) ([]byte, error) {
	data, err := wire.Unseal(packed, salt)
	if err != nil {
		return nil, err
	}
	if len(data) < 2 || data[0] != formatVersion {
		return nil, wire.Corrupt("unknown table format")
	}
	return decompress(data[2:], Codec(data[1]))
}
