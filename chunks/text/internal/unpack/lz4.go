package unpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/pierrec/lz4/v4"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	lz4Magic       = "\x04\x22\x4d\x18"
	lz4LegacyMagic = "\x02\x21\x4c\x18"
	lz4LegacyBlock = 8 << 20
	lz4Window      = 64 << 10
	lz4Stored      = 1 << 31 // marks the length of a block that is not compressed
)

// The flags of a frame. A legacy frame is given only lz4Independent.
const (
	lz4HasDictionary = 1 << iota
	_
	lz4HasChecksum
	lz4HasSize
	lz4HasBlockChecksums
	lz4Independent
)

// An lz4Decoder follows frames itself, since the library neither tells where a block begins nor starts at one.
type lz4Decoder struct {
	blocks
	descriptor []byte // the frame's flags and its size of block; nil between frames
	window     []byte // the text that a linked block may refer to

	// During a scan the library is shown each frame too, since it alone can verify the checksums.
	verifier *lz4.Reader
	shown    bytes.Buffer
}

func (z *lz4Decoder) resume(step Step) error {
	if len(step.Window) != 2 {
		return wire.Corrupt("bad lz4 descriptor")
	}
	z.descriptor = step.Window
	return nil
}

func (z *lz4Decoder) legacy() bool { return z.descriptor[0] == lz4Independent }

func (z *lz4Decoder) mayEnd() bool { return z.descriptor == nil || z.legacy() }

func (z *lz4Decoder) start() error {
	head, _ := z.layer.in.Peek(4)
	if z.descriptor == nil || z.legacy() && (string(head) == lz4Magic || string(head) == lz4LegacyMagic) {
		z.layer.markMember(nil)
		return z.startFrame()
	}
	if z.descriptor[0]&lz4Independent != 0 {
		z.layer.markMember(z.descriptor)
	}
	return z.startBlock()
}

// show is take, but the verifier gets the bytes too.
func (z *lz4Decoder) show(n int) ([]byte, error) {
	taken, err := z.take(n)
	if z.verifier != nil {
		z.shown.Write(taken)
	}
	return taken, err
}

func (z *lz4Decoder) startFrame() error {
	z.descriptor, z.verifier, z.window = nil, nil, nil
	head, err := z.layer.in.Peek(8)
	switch {
	case bytes.HasPrefix(head, []byte(lz4LegacyMagic)):
		z.descriptor = []byte{lz4Independent, 0}
		_, err = z.take(len(lz4LegacyMagic))
		return err
	case len(head) >= 4 && !isSkippable(head) && string(head[:4]) != lz4Magic:
		return errTrailing
	case err != nil:
		return err
	case isSkippable(head):
		_, err = z.layer.in.Discard(len(head) + int(binary.LittleEndian.Uint32(head[4:])))
		return err
	case head[4]&lz4HasDictionary != 0:
		return errors.New("it needs a dictionary")
	case head[4]>>6 != 1:
		return errors.New("its version is unknown")
	}
	z.descriptor = bytes.Clone(head[4:6])
	if z.shown.Reset(); z.layer.scanning {
		z.verifier = lz4.NewReader(&z.shown)
	}
	_, err = z.show(7 + z.sizeIf(lz4HasSize, 8))
	return err
}

// sizeIf returns the size of a field that a flag brings.
func (z *lz4Decoder) sizeIf(flag byte, size int) int {
	if z.descriptor[0]&flag == 0 {
		return 0
	}
	return size
}

func (z *lz4Decoder) startBlock() error {
	head, err := z.show(4)
	if err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(head)
	if length == 0 && !z.legacy() {
		return z.endFrame()
	}
	size := int(length &^ lz4Stored)
	block, err := z.show(size + z.sizeIf(lz4HasBlockChecksums, 4))
	if err != nil {
		return err
	}
	text := block[:size]
	if length&lz4Stored == 0 {
		most := 1 << (8 + 2*(z.descriptor[1]>>4&7))
		if z.legacy() {
			most = lz4LegacyBlock
		}
		room := z.room(min(most, lz4MaxRatio*size))
		n, err := lz4.UncompressBlockWithDict(text, room, z.window)
		if err != nil {
			return err
		}
		text = room[:n]
	}
	if z.descriptor[0]&lz4Independent == 0 {
		z.window = append(z.window[:0], z.window[max(len(z.window)-lz4Window, 0):]...)
		z.window = append(z.window, text...)
	}
	if z.verifier != nil {
		_, err = io.CopyN(io.Discard, z.verifier, int64(len(text)))
	}
	z.text = text
	return err
}

func (z *lz4Decoder) endFrame() error {
	_, err := z.show(z.sizeIf(lz4HasChecksum, 4))
	if err == nil && z.verifier != nil {
		_, err = io.CopyN(io.Discard, z.verifier, 1)
		if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	z.descriptor = nil
	return err
}
