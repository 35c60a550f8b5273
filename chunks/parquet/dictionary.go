package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

var errCode = errors.New("it refers to an entry that its dictionary lacks")

// A dictionary is a decoded dictionary page. Numbers are looked up here, which
// costs less than it would cost every consumer, so their memory can be reused.
// Other entries are handed out as a Dict, which must never change.
type dictionary struct {
	at      wire.Range
	entries *value.Vector
	held    int64
	ints    []int64
	floats  []float64
}

func (d *dictionary) load(column *node, p *page, scratch *store) (err error) {
	if p.encoding != format.Plain && !isDictionary(p.encoding) {
		return fmt.Errorf("encoding %d (%v) is not supported for a dictionary", p.encoding, p.encoding)
	}
	if p.entries > int64(len(p.body)/max(1, column.width()))+1 {
		return errShort
	}
	each := int64(8)
	if kind := column.scalar.Kind; column.isBytes() && (kind == value.Decimal || kind == value.Timestamp) {
		each = valueBytes + int64(max(column.scalar.Scale, -column.scalar.Scale))
	}
	if p.entries*each > maxPageBytes {
		return fmt.Errorf("its %d entries decode to more than the limit of %d bytes", p.entries, maxPageBytes)
	}
	var decoder valueDecoder
	if err := decoder.reset(column, format.Plain, p.body, p.entries); err != nil {
		return err
	}
	n := int(p.entries)
	d.at, d.entries = p.at, &value.Vector{Type: column.scalar}
	if !column.isBytes() {
		return d.loadNumbers(&decoder, n, scratch)
	}
	own := new(store)
	if column.width() == 0 {
		own.copied = make([]byte, 0, max(0, len(p.body)-4*n))
	}
	if err = decoder.read(own, n); err == nil {
		*d.entries, err = own.convert(column)
	}
	if column.width() > 0 {
		d.entries.Data = bytes.Clone(d.entries.Data) // it is part of the page
	}
	return err
}

func (d *dictionary) loadNumbers(decoder *valueDecoder, n int, scratch *store) error {
	d.ints, d.floats = d.ints[:0], d.floats[:0]
	if column := decoder.column; column.physical == format.Int64 && !column.scalar.Unsigned { // these need no converting
		own := store{ints: d.ints}
		err := decoder.read(&own, n)
		d.ints, d.entries.Ints = own.ints, own.ints
		return err
	}
	const step = 256 // the scratch stays with each column, however many there are
	for left := n; left > 0; left -= step {
		if err := decoder.read(scratch, min(left, step)); err != nil {
			return err
		}
		switch part, err := scratch.convert(decoder.column); {
		case err != nil:
			return err
		case part.Ints != nil:
			d.ints = append(slices.Grow(d.ints, left), part.Ints...)
		default:
			d.floats = append(slices.Grow(d.floats, left), part.Floats...)
		}
	}
	d.entries.Ints, d.entries.Floats = d.ints, d.floats
	return nil
}

// lookUp returns the vector that the store's codes stand for.
func (d *dictionary) lookUp(s *store) (v value.Vector, err error) {
	if d.entries == nil {
		return v, errCode
	}
	switch v.Type = d.entries.Type; {
	case len(d.entries.Ints) > 0:
		s.ints, err = gather(s.ints, d.entries.Ints, s.codes)
		v.Ints = s.ints
	case len(d.entries.Floats) > 0:
		s.floats, err = gather(s.floats, d.entries.Floats, s.codes)
		v.Floats = s.floats
	default:
		size := uint32(d.entries.Len())
		for _, code := range s.codes {
			if uint32(code) >= size {
				return v, errCode
			}
		}
		v.Codes, v.Dict = s.codes, d.entries
	}
	return v, err
}

// gather is kept out of line, where its loop has the registers to itself.
//
//go:noinline
func gather[T any](dst, entries []T, codes []int32) ([]T, error) {
	dst = resize(dst, len(codes))[:len(codes)]
	for i, code := range codes {
		entry := uint(uint32(code))
		if entry >= uint(len(entries)) {
			return dst, errCode
		}
		dst[i] = entries[entry]
	}
	return dst, nil
}
