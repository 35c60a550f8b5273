package unpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

const (
	snappyFramedMagic = "\xff\x06\x00\x00sNaPpY"
	snappyJavaMagic   = "\x82SNAPPY\x00"
	snappyJavaHeader  = 16
	lz4MaxRatio       = 255
)

// A snappyDecoder reads the ways of framing blocks of snappy, one of which Hadoop uses for lz4 too.
type snappyDecoder struct {
	blocks
	framed *s2.Reader
	// owed is what Hadoop's current group of blocks has yet to give or, for a raw block that is read again, its length.
	owed int
}

func (s *snappyDecoder) resume(step Step) error {
	length, _ := binary.Uvarint(step.Window)
	s.owed = int(min(length, maxBlock))
	return nil
}

func (s *snappyDecoder) mayEnd() bool { return s.owed == 0 }

func (s *snappyDecoder) start() (err error) {
	switch s.layer.codec {
	case SnappyFramed:
		return s.startFramed()
	case SnappyJava:
		return s.startJava()
	case SnappyRaw:
		return s.startRaw()
	}
	return s.startHadoop()
}

func (s *snappyDecoder) startFramed() error {
	s.layer.markMember(nil)
	head, err := s.layer.in.Peek(4)
	if err != nil {
		return err
	}
	chunk, err := s.take(len(head) + int(binary.LittleEndian.Uint32(head)>>8))
	if err != nil {
		return err
	}
	if s.framed == nil {
		s.framed = s2.NewReader(nil, s2.ReaderIgnoreStreamIdentifier(), s2.ReaderAllocBlock(64<<10))
	}
	s.framed.Reset(bytes.NewReader(chunk))
	text := bytes.NewBuffer(s.buffer[:0])
	if _, err = text.ReadFrom(s.framed); err == nil {
		s.text, s.buffer = text.Bytes(), text.Bytes()
	}
	return err
}

func (s *snappyDecoder) startJava() error {
	s.layer.markMember(nil)
	if head, _ := s.layer.in.Peek(len(snappyJavaMagic)); string(head) == snappyJavaMagic {
		_, err := s.take(snappyJavaHeader)
		return err
	}
	block, err := s.takeSized()
	if err == nil {
		s.text, err = s.unsnap(block, maxBlock)
	}
	return err
}

// startRaw reads one block that has nothing around it. Its length is stored, since other data may follow when it is read again.
func (s *snappyDecoder) startRaw() error {
	in := s.layer.in
	if s.layer.scanning {
		s.owed = in.Buffered() // isRawSnappy has seen it all
	}
	s.layer.markMember(binary.AppendUvarint(nil, uint64(s.owed)))
	block, err := s.take(max(s.owed, 1))
	if s.owed = 0; err == nil {
		s.text, err = s.unsnap(block, maxBlock)
	}
	return err
}

// startHadoop reads a block. A group of them comes after the length of their text.
func (s *snappyDecoder) startHadoop() error {
	if s.owed == 0 {
		s.layer.markMember(nil)
		length, err := s.take(4)
		if err == nil {
			s.owed = int(binary.BigEndian.Uint32(length))
		}
		return err
	}
	block, err := s.takeSized()
	if err == nil {
		s.text, err = s.hadoopBlock(block, s.owed)
		s.owed -= len(s.text)
	}
	return err
}

func (s *snappyDecoder) takeSized() ([]byte, error) {
	length, err := s.take(4)
	if err != nil {
		return nil, err
	}
	return s.take(int(binary.BigEndian.Uint32(length)))
}

func (b *blocks) unsnap(block []byte, most int) ([]byte, error) {
	const maxRatio = 32 // snappy's own is 22
	n, err := s2.DecodedLen(block)
	switch {
	case err != nil || n > maxRatio*len(block):
		return nil, s2.ErrCorrupt
	case n > most:
		return nil, errLargeBlock
	}
	return s2.Decode(b.room(n), block)
}

// hadoopBlock decodes a block that gives at most so much. Nothing says which
// codec it has, but snappy's begins with its exact length, so lz4's never passes for it.
func (b *blocks) hadoopBlock(block []byte, most int) ([]byte, error) {
	most = min(most, maxBlock)
	if text, err := b.unsnap(block, most); err == nil {
		return text, nil
	}
	text := b.room(min(most, lz4MaxRatio*len(block)))
	n, err := lz4.UncompressBlock(block, text)
	if err != nil || n == 0 {
		return nil, errors.New("a block is damaged")
	}
	return text[:n], nil
}

// isHadoop reports whether what comes next is two lengths and a block that fits them.
func (r *Reader) isHadoop() bool {
	const header, leastSplit, usualGroup = 8, 16 << 10, 256 << 10
	head := r.Peek(header + 1)
	if len(head) <= header || head[0] > maxBlock>>24 {
		return false
	}
	owed, length := int(binary.BigEndian.Uint32(head)), int(binary.BigEndian.Uint32(head[4:]))
	if length == 0 || length > min(s2.MaxEncodedLen(owed)+owed/6+32, maxBlock/4) {
		return false
	}
	if owed <= usualGroup && head[header] != 0 { // no text begins so, and the block may be cut short
		return true
	}
	head = r.peekFar(header + length)
	text, err := new(blocks).hadoopBlock(head[header:], owed)
	return err == nil && len(head) == header+length && len(text) >= min(owed, leastSplit)
}

// isRawSnappy reports whether all that is left is one block.
func (r *Reader) isRawSnappy() bool {
	n, err := s2.DecodedLen(r.Peek(binary.MaxVarintLen32))
	if err != nil || n > maxBlock {
		return false
	}
	_, err = new(blocks).unsnap(r.peekFar(n+n/6+64), maxBlock)
	return err == nil && errors.Is(r.text.source.err, io.EOF)
}
