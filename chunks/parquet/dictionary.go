package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/value"
)

var errCode = errors.New("it refers to an entry that its dictionary lacks")

// A dictionary is a dictionary page. Numbers are looked up in the page as it is,
// which costs less than it would cost every consumer.
//
// A column of ids uses each byte array once and in order, so it is read as a plain
// page would be. At the first other use they are all decoded, and handed out
// as a Dict, which must never change.
type dictionary struct {
	page page

	inOrder valueDecoder
	next    int32 // the code that inOrder has come to
	entries *value.Vector
}

// load takes the page over, and leaves only its place. It finds any fault in an entry,
// so that a scan and a later read, which use the entries in other orders, agree.
func (d *dictionary) load(column *node, from *page) error {
	d.page, *from = *from, page{at: from.at}
	p := &d.page
	if p.encoding != format.Plain && !isDictionary(p.encoding) {
		return fmt.Errorf("encoding %d (%v) is not supported for a dictionary", p.encoding, p.encoding)
	}
	if !holds(p.body, column, p.entries) {
		return errShort
	}
	each := int64(8)
	if kind := column.scalar.Kind; column.isBytes() && (kind == value.Decimal || kind == value.Timestamp) {
		each = valueBytes + int64(max(column.scalar.Scale, -column.scalar.Scale))
	}
	if p.entries*each > maxPageBytes {
		return fmt.Errorf("its %d entries decode to more than the limit of %d bytes", p.entries, maxPageBytes)
	}
	if column.isBytes() && column.scalar.Kind == value.Decimal { // an entry may be too long to convert
		return d.decodeArrays(column)
	}
	return d.inOrder.reset(column, format.Plain, p.body, p.entries)
}

// holds reports whether plain bytes have n whole values.
func holds(plain []byte, column *node, n int64) bool {
	if column.physical != format.ByteArray {
		return n <= 8*int64(len(plain))/int64(max(8*column.width(), 1))
	}
	for range n {
		var err error
		if _, plain, err = cutPrefixed(plain); err != nil {
			return false
		}
	}
	return true
}

// lookUp returns the vector that the store's codes stand for.
func (d *dictionary) lookUp(column *node, s *store) (v value.Vector, err error) {
	switch {
	case !column.isBytes():
		s.ints = resize(s.ints, len(s.codes))
		err = d.gatherNumbers(s.ints, column.width(), s.codes)
	case d.entries == nil && d.comeNext(s.codes):
		d.next += int32(len(s.codes))
		err = d.inOrder.read(s, len(s.codes))
	default:
		return d.lookUpArrays(column, s)
	}
	if err != nil {
		return v, err
	}
	return s.convert(column)
}

// comeNext reports whether codes are those of the next entries, in order.
func (d *dictionary) comeNext(codes []int32) bool {
	for i, code := range codes {
		if code != d.next+int32(i) {
			return false
		}
	}
	return int64(d.next)+int64(len(codes)) <= d.page.entries
}

// gatherNumbers picks numbers of so many bytes, or booleans if that is 0.
func (d *dictionary) gatherNumbers(dst []int64, width int, codes []int32) error {
	plain, size := d.page.body, uint(d.page.entries)
	dst = dst[:len(codes)]
	if width == 8 { // the commonest, so it has a loop of its own
		plain = plain[:8*size]
		for i, code := range codes {
			at := 8 * uint64(uint32(code))
			if at+8 > uint64(len(plain)) {
				return errCode
			}
			dst[i] = int64(binary.LittleEndian.Uint64(plain[at : at+8 : at+8]))
		}
		return nil
	}
	for i, code := range codes {
		switch entry := uint(uint32(code)); {
		case entry >= size:
			return errCode
		case width == 4:
			dst[i] = int64(int32(binary.LittleEndian.Uint32(plain[4*entry : 4*entry+4 : 4*entry+4])))
		default:
			dst[i] = int64(plain[entry/8] >> (entry % 8) & 1)
		}
	}
	return nil
}

func (d *dictionary) lookUpArrays(column *node, s *store) (value.Vector, error) {
	v, size := value.Vector{Type: column.scalar}, uint32(d.page.entries)
	for _, code := range s.codes {
		if uint32(code) >= size {
			return v, errCode
		}
	}
	if d.entries == nil {
		if err := d.decodeArrays(column); err != nil {
			return v, err
		}
	}
	switch {
	case len(d.entries.Ints) > 0:
		s.ints = gather(s.ints, d.entries.Ints, s.codes)
		v.Ints = s.ints
	case len(d.entries.Floats) > 0:
		s.floats = gather(s.floats, d.entries.Floats, s.codes)
		v.Floats = s.floats
	default:
		v.Codes, v.Dict = s.codes, d.entries
	}
	return v, nil
}

// decodeArrays makes the entries, in memory of their own, and frees the page's buffer.
func (d *dictionary) decodeArrays(column *node) error {
	p, own := &d.page, new(store)
	if column.width() == 0 {
		own.copied = make([]byte, 0, int64(len(p.body))-4*p.entries)
	}
	decoder := valueDecoder{column: column, encoding: format.Plain, data: p.body}
	if err := decoder.read(own, int(p.entries)); err != nil {
		return err
	}
	entries, err := own.convert(column)
	if err != nil {
		return err
	}
	if column.width() > 0 {
		entries.Data = bytes.Clone(entries.Data)
	}
	buffers.Put(p.buffer)
	d.entries, d.inOrder, p.body, p.buffer = &entries, valueDecoder{}, nil, nil
	return nil
}

func gather[T any](dst, entries []T, codes []int32) []T {
	dst = resize(dst, len(codes))
	for i, code := range codes {
		dst[i] = entries[code]
	}
	return dst
}
