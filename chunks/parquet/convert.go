package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/slots"
)

// convert gives the values that were just decoded their column's type.
func (s *store) convert(column *node) (v value.Vector, err error) {
	v.Type = column.scalar
	switch kind := v.Type.Kind; {
	case kind == value.Float32 || kind == value.Float64:
		v.Floats = s.toFloats(column.physical)
	case !column.isBytes():
		if v.Ints = s.ints; v.Type.Unsigned {
			for i := range v.Ints {
				v.Ints[i] &= 1<<v.Type.Bits - 1
			}
		}
	case kind == value.Decimal:
		if v.Ints = s.toInts(smallDecimal); v.Ints == nil {
			v.Values, err = s.toDecimals(v.Type.Scale)
		}
	case kind == value.Timestamp:
		if v.Ints = s.toInts(int96Nanos); v.Ints == nil {
			s.values = resize(s.values, s.arrays())
			for i := range s.values {
				s.values[i] = value.OfTimestamp(int96Instant(s.array(i)))
			}
			v.Values = s.values
		}
	default:
		v.Offsets, v.Data = s.offsets, s.data
	}
	return v, err
}

func (s *store) arrays() int        { return len(s.offsets) - 1 }
func (s *store) array(i int) []byte { return s.data[s.offsets[i]:s.offsets[i+1]] }

func (s *store) toFloats(physical format.Type) []float64 {
	switch physical {
	case format.Double:
		s.floats = append(s.floats[:0], unsafecast.Slice[float64](s.ints)...)
	case format.Float:
		s.floats = resize(s.floats, len(s.ints))
		for i, bits := range s.ints {
			s.floats[i] = float64(math.Float32frombits(uint32(bits)))
		}
	default:
		s.floats = resize(s.floats, s.arrays())
		for i := range s.floats {
			s.floats[i] = float16(binary.LittleEndian.Uint16(s.array(i)))
		}
	}
	return s.floats
}

func float16(bits uint16) (f float64) {
	switch exponent, fraction := int(bits>>10&31), float64(bits&1023); {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 31:
		f = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		return math.NaN()
	}
	if bits>>15 == 1 {
		return -f
	}
	return f
}

// toInts converts every byte array, or returns nil if one does not fit.
func (s *store) toInts(convert func([]byte) (int64, bool)) []int64 {
	s.ints = resize(s.ints, s.arrays())
	for i := range s.ints {
		var fits bool
		if s.ints[i], fits = convert(s.array(i)); !fits {
			return nil
		}
	}
	return s.ints
}

// smallDecimal reads big-endian two's complement.
func smallDecimal(b []byte) (n int64, fits bool) {
	if len(b) > 0 {
		n = int64(int8(b[0])) >> 7
	}
	for _, next := range b {
		if n<<8>>8 != n {
			return 0, false
		}
		n = n<<8 | int64(next)
	}
	return n, len(b) <= maxDecimalBytes
}

func (s *store) toDecimals(scale int) ([]value.Value, error) {
	s.values = resize(s.values, s.arrays())
	var n, wrap big.Int
	for i := range s.values {
		b := s.array(i)
		if len(b) > maxDecimalBytes {
			return nil, fmt.Errorf("a decimal has %d bytes; the limit is %d", len(b), maxDecimalBytes)
		}
		if n.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			n.Sub(&n, wrap.Lsh(wrap.SetInt64(1), uint(8*len(b))))
		}
		s.values[i] = value.OfDecimal(&n, scale)
	}
	return s.values, nil
}

// int96Instant reads the nanoseconds of a day and then its Julian number.
func int96Instant(b []byte) (seconds, nanos int64) {
	const julianEpoch = 2_440_588
	nanos = int64(binary.LittleEndian.Uint64(b))
	days := int64(int32(binary.LittleEndian.Uint32(b[8:]))) - julianEpoch
	if days < -julianEpoch {
		// Spark counts microseconds from Julian day 0, and lets its latest
		// times overflow. The same overflow brings them back.
		micros := days*86_400e6 + nanos/1e3
		return micros / 1e6, micros%1e6*1e3 + nanos%1e3
	}
	return days*86_400 + nanos/1e9, nanos % 1e9
}

func int96Nanos(b []byte) (int64, bool) {
	const mostSeconds = math.MaxInt64/1_000_000_000 - 1
	seconds, nanos := int96Instant(b)
	return seconds*1e9 + nanos, seconds >= -mostSeconds && seconds <= mostSeconds
}

// spread moves a vector's values apart, to leave a slot for each NULL.
func (s *store) spread(v *value.Vector, nulls []bool) {
	switch v.Nulls = nulls; {
	case v.Dict != nil:
		s.codes = slots.Spread(v.Codes, nulls)
		v.Codes = s.codes
	case v.Offsets != nil:
		s.offsets = slots.SpreadOffsets(v.Offsets, nulls)
		v.Offsets = s.offsets
	case len(v.Values) > 0:
		s.values = slots.Spread(v.Values, nulls)
		v.Values = s.values
	case v.Type.Kind == value.Float32 || v.Type.Kind == value.Float64:
		s.floats = slots.Spread(v.Floats, nulls)
		v.Floats = s.floats
	default:
		s.ints = slots.Spread(v.Ints, nulls)
		v.Ints, v.Values = s.ints, nil
	}
}
