package unpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most that the zstd program accepts without being told to.
const maxWindow = 128 << 20

func isZstd(head []byte) bool { return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) }

func isSkippable(head []byte) bool {
	return len(head) >= 4 && binary.LittleEndian.Uint32(head)&^0xf == 0x184d2a50
}

// A zstdDecoder shows the library one frame at a time, to learn where each begins.
type zstdDecoder struct {
	layer   *layer
	frame   frameReader
	decoder *zstd.Decoder
	skipped bool
}

// With a concurrency of one, a decoder starts no goroutine and needs no closing.
var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // The options are valid.
	return decoder
}}

func newZstdDecoder(l *layer) *zstdDecoder {
	return &zstdDecoder{layer: l, frame: frameReader{in: l.in}, decoder: zstdDecoders.Get().(*zstd.Decoder)}
}

func (z *zstdDecoder) close() {
	if z.decoder.Reset(nil) == nil {
		zstdDecoders.Put(z.decoder)
	}
}

func (z *zstdDecoder) mayEnd() bool { return true }

func (z *zstdDecoder) resume(Step) error { return wire.Corrupt("zstd has no checkpoints") }

func (z *zstdDecoder) start() error {
	z.layer.markMember(nil)
	in := z.frame.in
	head, _ := in.Peek(zstd.HeaderMaxSize + 4)
	if len(head) >= 4 && !isZstd(head) && !isSkippable(head) {
		return errTrailing
	}
	var header zstd.Header
	if err := header.Decode(head); err != nil {
		return err
	}
	if z.skipped = header.Skippable; z.skipped {
		_, err := io.CopyN(io.Discard, in, int64(header.HeaderSize)+int64(header.SkippableSize))
		return err
	}
	if header.WindowSize > maxWindow || header.SingleSegment && header.FrameContentSize > maxWindow {
		return fmt.Errorf("its window is larger than the limit of %d MiB", maxWindow>>20)
	}
	z.frame = frameReader{in: in, left: header.HeaderSize, checksum: header.HasCheckSum}
	return z.decoder.Reset(&z.frame)
}

func (z *zstdDecoder) Read(p []byte) (int, error) {
	if z.skipped {
		return 0, io.EOF
	}
	n, err := z.decoder.Read(p)
	if errors.Is(err, io.EOF) && (z.frame.left > 0 || !z.frame.last) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// A frameReader follows block headers (RFC 8878) and ends where the frame does.
type frameReader struct {
	in       *feed
	left     int // of the frame's header or the current block
	last     bool
	checksum bool
}

func (f *frameReader) Read(p []byte) (int, error) {
	if f.left == 0 {
		if f.last {
			return 0, io.EOF
		}
		head, err := f.in.Peek(3)
		if err != nil {
			return 0, io.ErrUnexpectedEOF
		}
		const repeatedByte = 1
		header := int(head[0]) | int(head[1])<<8 | int(head[2])<<16
		if f.left, f.last = len(head)+header>>3, header&1 != 0; header>>1&3 == repeatedByte {
			f.left = len(head) + 1
		}
		if f.last && f.checksum {
			f.left += 4
		}
	}
	n, err := f.in.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, err
}
