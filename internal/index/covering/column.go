package covering

import (
	"math"
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/value/slots"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A column is one field of one row group. As in Parquet, NULLs have no slots.
type column struct {
	rows  int
	nulls []bool // empty if there are none

	ints    []int64
	offsets []uint32 // from 0
	data    []byte
	// coded says that offsets and data are a dictionary, which codes index.
	coded bool
	codes []int32

	floats []float64
	values []value.Value
}

func (c *column) reset(rows int) {
	c.rows, c.nulls, c.coded = rows, c.nulls[:0], false
	c.ints, c.offsets, c.data, c.codes = c.ints[:0], append(c.offsets[:0], 0), c.data[:0], c.codes[:0]
}

func (c *column) setNull(row int) {
	if len(c.nulls) == 0 {
		c.nulls = zeroed(c.nulls, c.rows)
	}
	c.nulls[row] = true
}

// addTo makes the column part of a batch, after which it can only be reset.
func (c *column) addTo(b *value.Batch, f *field) error {
	v := value.Vector{Name: f.name, Type: f.typ, Locale: f.locale}
	if len(c.nulls) > 0 {
		switch v.Nulls = c.nulls; {
		case f.storage.numeric():
			c.ints = slots.Spread(c.ints, c.nulls)
		case c.coded:
			c.codes = slots.Spread(c.codes, c.nulls)
		default:
			c.offsets = slots.SpreadOffsets(c.offsets, c.nulls)
		}
	}
	switch {
	case f.storage == asInts:
		v.Ints = c.ints
	case f.storage == asFloats:
		c.floats = c.floats[:0]
		for _, n := range c.ints {
			c.floats = append(c.floats, math.Float64frombits(uint64(n)))
		}
		v.Floats = c.floats
	case c.coded: // readers remember a dictionary by its address, so it is never used again
		v.Codes, v.Dict = c.codes, &value.Vector{Type: f.typ, Locale: f.locale, Offsets: slices.Clone(c.offsets), Data: append([]byte{}, c.data...)}
	default:
		if c.data == nil {
			c.data = []byte{}
		}
		v.Offsets, v.Data = c.offsets, c.data
	}
	if f.storage < asValues {
		b.Columns = append(b.Columns, v)
		return nil
	}
	return c.addValues(b, &v, f.storage)
}

// addValues adds the values that a vector holds as bytes.
func (c *column) addValues(b *value.Batch, v *value.Vector, as storage) error {
	c.values = zeroed(c.values, c.rows)
	for row := range c.values {
		switch stored := v.At(row).Bytes(); {
		case as == asRecords:
			c.values[row] = value.OfBytes(value.JSON, stored)
		case v.Nulls == nil || !v.Nulls[row]:
			d := wire.NewDecoder(stored)
			if c.values[row] = packed.Read(d); d.Err() != nil {
				return d.Err()
			}
		}
	}
	if as == asRecords {
		b.Records = c.values
	} else {
		b.Columns = append(b.Columns, value.Vector{Name: v.Name, Type: v.Type, Locale: v.Locale, Nulls: v.Nulls, Values: c.values})
	}
	return nil
}
