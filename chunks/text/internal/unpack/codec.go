package unpack

import (
	"bytes"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

// A Codec is a kind of compression. The numbers are stored.
type Codec uint8

// The codecs. The first rules for reading know only Gzip and Zstd.
const (
	Gzip Codec = 1 + iota
	Zstd
	Bzip2
	Xz
	Lz4
	Zlib
	Deflate // with no header or checksum, as in a zip archive
	SnappyFramed
	SnappyJava
	SnappyRaw
	Hadoop // blocks of snappy or lz4
	codecsEnd
)

// Known reports whether a stored number is that of a codec.
func (c Codec) Known() bool { return Gzip <= c && c < codecsEnd }

func (c Codec) String() string {
	return [...]string{"", "gzip", "zstd", "bzip2", "xz", "lz4", "zlib", "deflate", "snappy", "snappy", "snappy", "Hadoop snappy or lz4"}[c]
}

// padded reports whether line ends and zeros between the codec's members can be told from a member.
func (c Codec) padded() bool { return c == Gzip || c == Zlib || c == Zstd }

func (c Codec) newDecoder(l *layer) decoder {
	switch c {
	case Zstd:
		return newZstdDecoder(l)
	case Bzip2:
		return &bzip2Decoder{layer: l}
	case Xz:
		return &xzDecoder{layer: l}
	case Lz4:
		return &lz4Decoder{blocks: blocks{layer: l}}
	case SnappyFramed, SnappyJava, SnappyRaw, Hadoop:
		return &snappyDecoder{blocks: blocks{layer: l}}
	}
	return newGzipDecoder(l)
}

// sniff returns the codec of what comes next, or 0. Only codecs that have no mark at all go by the name.
func (r *Reader) sniff(name string) Codec {
	head := r.Peek(16)
	has := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch ending := strings.ToLower(path.Ext(name)); {
	case isGzip(head):
		return Gzip
	case isZstd(head) || isSkippable(head):
		return Zstd
	case !r.newRules:
		return 0
	case isBzip2(head):
		return Bzip2
	case has(xzMagic):
		return Xz
	case has(lz4Magic) || has(lz4LegacyMagic):
		return Lz4
	case has(snappyFramedMagic):
		return SnappyFramed
	case has(snappyJavaMagic):
		return SnappyJava
	case has("\x78\x9c") || isZlib(head) && r.inflatesWith(func(src io.Reader) (io.Reader, error) { return zlib.NewReader(src) }):
		return Zlib
	case r.isHadoop():
		return Hadoop
	case ending == ".snappy" && r.isRawSnappy():
		return SnappyRaw
	case ending == ".deflate" && r.inflatesWith(func(src io.Reader) (io.Reader, error) { return flate.NewReader(src), nil }):
		return Deflate
	}
	return 0
}

// inflatesWith tries a decoder on what comes next. Text, which can begin as zlib does, soon fails it.
func (r *Reader) inflatesWith(open func(io.Reader) (io.Reader, error)) bool {
	const sample, convincing = 4 << 10, 256
	src := bytes.NewReader(r.Peek(sample))
	text, err := open(src)
	if err == nil {
		_, err = io.Copy(io.Discard, text)
	}
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF) && src.Size() >= convincing
}

// maxBlock is the most that a block of snappy or lz4 may take or give.
const maxBlock = 64 << 20

var errLargeBlock = errors.New("a block is larger than the limit of 64 MiB")

// blocks is part of a decoder whose members are blocks that are decoded whole.
type blocks struct {
	layer          *layer
	packed, buffer []byte
	text           []byte // what is left of the block
}

func (b *blocks) Read(p []byte) (int, error) {
	if len(b.text) == 0 {
		return 0, io.EOF
	}
	n := copy(p, b.text)
	b.text = b.text[n:]
	return n, nil
}

func (b *blocks) close() {}

// take reads n bytes, which last until the next call.
func (b *blocks) take(n int) ([]byte, error) {
	if n > maxBlock {
		return nil, errLargeBlock
	}
	packed := bytes.NewBuffer(b.packed[:0]) // grows with what arrives, not with what is claimed
	_, err := io.CopyN(packed, b.layer.in, int64(n))
	b.packed = packed.Bytes()
	return b.packed, err
}

// room returns a buffer of n bytes for a block's text.
func (b *blocks) room(n int) []byte {
	if cap(b.buffer) < n {
		b.buffer = make([]byte, n)
	}
	return b.buffer[:n]
}
