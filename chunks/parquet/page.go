package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/wire"
)

type pageHeader struct {
	kind                     format.PageType
	stored, size             int64 // of the body, before and after decompression
	crc                      uint32
	hasCRC, described        bool
	entries                  int64
	encoding                 format.Encoding
	repEncoding, defEncoding format.Encoding // version 1
	repBytes, defBytes       int64           // version 2
	uncompressed             bool            // version 2
}

// A page is a data page or a dictionary page, decompressed.
type page struct {
	pageHeader
	at     wire.Range // header included
	levels []byte     // version 2 keeps them outside the body
	body   []byte
	buffer *[]byte // holds the body, unless the file's own bytes do
	held   int64
}

// A pageReader reads the pages of one leaf column from a stream.
type pageReader struct {
	stream
	column  *node
	codec   format.CompressionCodec
	entries int64 // that the footer promises, less those read
	held    *atomic.Int64
	thrift  thriftReader
}

func (r *pageReader) fault(offset int64, cause error) error {
	return chunks.Faultf("Parquet column %q, page at byte %d: %v", r.column.path(), offset, cause)
}

// next returns the next page that holds something, or one of no length at the end.
func (r *pageReader) next() (p page, err error) {
	defer recoverFault(&err)
	for r.entries > 0 && r.offset != r.end {
		if p, err = r.readHeader(); err != nil {
			return page{}, err
		}
		stored, err := r.take(int(p.stored))
		if err != nil {
			return page{}, err
		}
		isData := p.kind == format.DataPage || p.kind == format.DataPageV2
		if isData {
			r.entries -= p.entries
		}
		if isData && p.entries > 0 || p.kind == format.DictionaryPage {
			if err := r.unpack(&p, stored); err != nil {
				return page{}, r.fault(p.at.Offset, err)
			}
			return p, nil
		}
	}
	return page{}, nil
}

func (r *pageReader) readHeader() (page, error) {
	start := r.offset
	for want := 1; ; {
		data, err := r.peek(want)
		if err != nil {
			return page{}, err
		}
		r.thrift.reset(data[:min(len(data), maxHeaderBytes)])
		h, err := parsePageHeader(&r.thrift), r.thrift.err
		length := r.thrift.in.BytesRead()
		r.thrift.reset(nil)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			if len(data) >= want && len(data) < maxHeaderBytes {
				want = 2*len(data) + 256
				continue
			}
		}
		if err != nil {
			return page{}, r.fault(start, fmt.Errorf("its header is damaged: %w", err))
		}
		if err := h.check(r.limit - start - int64(length)); err != nil {
			return page{}, r.fault(start, err)
		}
		_, err = r.take(length)
		return page{pageHeader: h, at: wire.Range{Offset: start, Length: int64(length) + h.stored}}, err
	}
}

func parsePageHeader(t *thriftReader) pageHeader {
	h := pageHeader{kind: -1, stored: -1, size: -1}
	const version1, dictionary, version2 = 5, 7, 8
	for f := range t.fields(message) {
		switch f.ID {
		case 1:
			h.kind = format.PageType(t.int(f))
		case 2:
			h.size = t.int(f)
		case 3:
			h.stored = t.int(f)
		case 4:
			h.crc, h.hasCRC = uint32(t.int(f)), true
		case version1, dictionary, version2:
			for g := range t.fields(f) {
				switch {
				case g.ID == 1:
					h.entries, h.described = t.int(g), true
				case g.ID == 2 && f.ID != version2, g.ID == 4 && f.ID == version2:
					h.encoding = format.Encoding(t.int(g))
				case g.ID == 3 && f.ID == version1:
					h.defEncoding = format.Encoding(t.int(g))
				case g.ID == 4 && f.ID == version1:
					h.repEncoding = format.Encoding(t.int(g))
				case g.ID == 5 && f.ID == version2:
					h.defBytes = t.int(g)
				case g.ID == 6 && f.ID == version2:
					h.repBytes = t.int(g)
				case g.ID == 7 && f.ID == version2:
					h.uncompressed = g.Type == thrift.FALSE
				}
			}
		}
	}
	return h
}

// check refuses a header that is impossible with so many bytes after it.
func (h *pageHeader) check(room int64) error {
	body := min(h.stored, h.size)
	switch {
	case h.kind < 0 || body < 0 || h.entries < 0 || h.entries >= 1<<31,
		h.repBytes < 0 || h.defBytes < 0 || h.repBytes > body || h.defBytes > body-h.repBytes,
		!h.described && h.kind != format.IndexPage && h.kind <= format.DataPageV2:
		return errors.New("its header is damaged")
	case h.stored > room:
		return errors.New("it runs past the end of its column")
	case max(h.stored, h.size) > maxPageBytes:
		return fmt.Errorf("it has %d bytes; the limit is %d", max(h.stored, h.size), maxPageBytes)
	}
	return nil
}

func (r *pageReader) unpack(p *page, stored []byte) (err error) {
	if p.hasCRC && crc32.ChecksumIEEE(stored) != p.crc {
		return errors.New("it fails its checksum")
	}
	levels := p.repBytes + p.defBytes
	if p.body = stored[levels:]; levels > 0 {
		p.levels = stored[:levels]
	}
	// Early Arrow marked compressed pages as uncompressed; the sizes tell.
	if r.codec == format.Uncompressed || p.uncompressed && p.size == p.stored || len(p.body) == 0 {
		return nil
	}
	if p.size == levels {
		p.body = nil
		return nil
	}
	if p.held = p.size; r.held.Add(p.held) > maxHeldBytes {
		return fmt.Errorf("the columns' pages together decompress to more than the limit of %d bytes", int64(maxHeldBytes))
	}
	if p.buffer, err = decompress(r.codec, p.body, int(p.size-levels)); err != nil {
		return fmt.Errorf("decompressing it: %w", err)
	}
	p.body = *p.buffer
	return nil
}

func (r *pageReader) release(p *page) {
	r.held.Add(-p.held)
	buffers.Put(p.buffer)
	*p = page{}
}
