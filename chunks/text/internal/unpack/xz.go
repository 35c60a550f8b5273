package unpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/ulikunitz/xz"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	xzMagic = "\xfd7zXZ\x00"
	// xzEdge is the size of a stream's header, and of its footer.
	xzEdge = 12
)

// errEndOfBlock stops the library where it would go on to the next block.
var errEndOfBlock = errors.New("the block has ended")

// An xzDecoder shows the library one block at a time, behind its stream's header, to learn where each begins.
type xzDecoder struct {
	layer  *layer
	header []byte // nil between streams
	blocks uint64 // of the stream so far
	block  io.Reader
}

func (x *xzDecoder) close() {}

func (x *xzDecoder) mayEnd() bool { return x.header == nil }

func (x *xzDecoder) resume(step Step) error {
	if len(step.Window) != xzEdge {
		return wire.Corrupt("bad xz header")
	}
	x.header = step.Window
	return nil
}

func (x *xzDecoder) start() (err error) {
	in := x.layer.in
	x.block = nil
	head, err := in.Peek(xzEdge)
	switch {
	case x.header == nil && len(head) > 0 && isFiller(head[0]):
		_, err = in.Discard(1)
	case x.header == nil && len(head) >= len(xzMagic) && !bytes.HasPrefix(head, []byte(xzMagic)):
		return errTrailing
	case err != nil:
	case x.header == nil:
		x.layer.markMember(nil)
		x.header, x.blocks = bytes.Clone(head), 0
		_, err = in.Discard(xzEdge)
	case head[0] == 0:
		return x.endStream()
	default:
		x.layer.markMember(x.header)
		x.blocks++
		block := &xzBlock{in: in, began: in.offset(), left: (int(head[0]) + 1) * 4}
		if check := int(x.header[7] & 0xf); check > 0 {
			block.checkSize = 4 << ((check - 1) / 3)
		}
		x.block, err = xz.ReaderConfig{DictCap: maxWindow}.NewReader(io.MultiReader(bytes.NewReader(x.header), block))
	}
	return err
}

// endStream passes over the index, which has two numbers for each block, and the footer.
func (x *xzDecoder) endStream() error {
	in := x.layer.in
	began := in.offset()
	_, _ = in.Discard(1) // it has been seen
	count, err := binary.ReadUvarint(in)
	if err == nil && x.layer.scanning && count != x.blocks {
		return errors.New("its index does not fit its blocks")
	}
	for i := uint64(0); i < 2*count && err == nil; i++ {
		_, err = binary.ReadUvarint(in)
	}
	if x.header = nil; err == nil {
		_, err = in.Discard(int((began-in.offset())&3) + 4 + xzEdge)
	}
	return err
}

func (x *xzDecoder) Read(p []byte) (int, error) {
	if x.block == nil {
		return 0, io.EOF
	}
	n, err := x.block.Read(p)
	if errors.Is(err, errEndOfBlock) {
		return n, io.EOF
	} else if errors.Is(err, io.EOF) {
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

// An xzBlock follows the headers of LZMA2's chunks, and ends where the block does.
type xzBlock struct {
	in        *feed
	began     int64
	checkSize int
	left      int // of the block's header or the current chunk
	last      bool
}

func (b *xzBlock) Read(p []byte) (int, error) {
	if b.left == 0 {
		if b.last {
			return 0, errEndOfBlock
		}
		head, err := b.in.Peek(5)
		const stored, compressed, withProperties = 3, 0x80, 0xc0
		switch {
		case len(head) > 0 && head[0] == 0:
			b.left, b.last = 1+int((b.began-b.in.offset()-1)&3)+b.checkSize, true
		case err != nil:
			return 0, io.ErrUnexpectedEOF
		case head[0] < compressed:
			b.left = stored + 1 + int(binary.BigEndian.Uint16(head[1:]))
		case head[0] < withProperties:
			b.left = len(head) + 1 + int(binary.BigEndian.Uint16(head[3:]))
		default:
			b.left = len(head) + 2 + int(binary.BigEndian.Uint16(head[3:]))
		}
	}
	n, err := b.in.Read(p[:min(len(p), b.left)])
	b.left -= n
	return n, err
}
