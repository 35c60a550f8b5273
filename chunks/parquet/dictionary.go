package parquet

import (
	"bytes"
	"errors"
	"fmt"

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
	numbers store
}

func (d *dictionary) load(column *node, p *page) error {
	if p.encoding != format.Plain && p.encoding != format.PlainDictionary {
		return fmt.Errorf("encoding %d (%v) is not supported for a dictionary", p.encoding, p.encoding)
	}
	if p.entries > int64(len(p.body))+1 {
		return errShort
	}
	s := &d.numbers
	if column.isBytes() {
		s = new(store)
	}
	var decoder valueDecoder
	if err := decoder.reset(column, format.Plain, p.body, p.entries); err != nil {
		return err
	}
	if err := decoder.read(s, int(p.entries)); err != nil {
		return err
	}
	entries, err := s.convert(column)
	if column.width() > 0 {
		entries.Data = bytes.Clone(entries.Data) // it is part of the page
	}
	d.at, d.entries = p.at, &entries
	return err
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

func gather[T any](dst, entries []T, codes []int32) ([]T, error) {
	dst = resize(dst, len(codes))
	for i, code := range codes {
		if uint(uint32(code)) >= uint(len(entries)) {
			return dst, errCode
		}
		dst[i] = entries[uint32(code)]
	}
	return dst, nil
}
