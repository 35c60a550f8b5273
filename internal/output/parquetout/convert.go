package parquetout

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex/internal/value"
)

var (
	heldAsText  = value.KindsOf(value.Text, value.Cell, value.Numeral, value.Decimal)
	heldAsBytes = value.KindsOf(value.Binary, value.UUID, value.Text, value.Cell)
	floats      = value.KindsOf(value.Float32, value.Float64)
	instants    = value.KindsOf(value.Date, value.Timestamp)

	perSecond = map[int]int64{3: 1e3, 6: 1e6, 9: 1e9}
)

// convert returns v as a value of a stored scalar type, and whether that is exact.
func (s *shredder) convert(t *value.Type, v value.Value) (parquet.Value, bool) {
	switch kind := v.Kind(); t.Kind {
	case value.Bool:
		return parquet.BooleanValue(v.Bool()), kind == value.Bool
	case value.Int:
		n, ok := toInteger(t, v)
		return integerValue(n, t.Bits <= 32), ok
	case value.Float32:
		f, ok := toFloat(v)
		return parquet.FloatValue(float32(f)), ok && (float64(float32(f)) == f || math.IsNaN(f))
	case value.Float64:
		f, ok := toFloat(v)
		return parquet.DoubleValue(f), ok
	case value.Decimal:
		return s.toDecimal(t, v)
	case value.Binary:
		s.size += len(v.Bytes())
		return parquet.ByteArrayValue(v.Bytes()), heldAsBytes.Has(kind)
	case value.UUID:
		s.size += len(v.Bytes())
		return parquet.FixedLenByteArrayValue(v.Bytes()), (kind == value.UUID || kind == value.Binary) && len(v.Bytes()) == 16
	case value.Date:
		seconds, nanos := v.Instant()
		days := seconds / 86_400
		return parquet.Int32Value(int32(days)), instants.Has(kind) && nanos == 0 && int64(int32(days))*86_400 == seconds
	case value.Time:
		unit := 1e9 / perSecond[t.Scale]
		n := v.Int() / unit
		return integerValue(n, t.Scale == 3), kind == value.Time && n*unit == v.Int() && (t.Scale > 3 || n == int64(int32(n)))
	case value.Timestamp:
		n, ok := toTicks(v, perSecond[t.Scale])
		return parquet.Int64Value(n), ok
	}
	text := v.Bytes()
	if !heldAsText.Has(v.Kind()) {
		start := len(s.scratch)
		s.scratch = v.AppendText(s.scratch)
		text = s.scratch[start:]
	}
	s.size += len(text)
	return parquet.ByteArrayValue(text), true
}

func integerValue(n int64, narrow bool) parquet.Value {
	if narrow {
		return parquet.Int32Value(int32(n))
	}
	return parquet.Int64Value(n)
}

// toRational returns the exact value of a finite number, or nil.
func toRational(v value.Value) *big.Rat {
	switch v.Kind() {
	case value.Int, value.Uint, value.Decimal:
		r, _ := new(big.Rat).SetString(v.String())
		return r
	case value.Float32, value.Float64:
		return new(big.Rat).SetFloat64(v.Float())
	}
	return nil
}

func toInteger(t *value.Type, v value.Value) (int64, bool) {
	n, high := v.Int(), v.Kind() == value.Uint && v.Int() < 0
	if v.Kind() != value.Int && v.Kind() != value.Uint {
		r := toRational(v)
		if r == nil || !r.IsInt() || !r.Num().IsInt64() && !r.Num().IsUint64() {
			return 0, false
		}
		if n, high = r.Num().Int64(), !r.Num().IsInt64(); high {
			n = int64(r.Num().Uint64())
		}
	}
	switch {
	case high:
		return n, t.Unsigned && t.Bits == 64
	case t.Unsigned:
		return n, n>>t.Bits == 0
	}
	return n, n>>(t.Bits-1) == n>>63
}

func toFloat(v value.Value) (float64, bool) {
	if floats.Has(v.Kind()) {
		return v.Float(), true
	}
	if r := toRational(v); r != nil {
		return r.Float64()
	}
	return 0, false
}

func toTicks(v value.Value, perSecond int64) (int64, bool) {
	seconds, nanos := v.Instant()
	ticks := seconds*perSecond + int64(nanos)/(1e9/perSecond)
	// Going back shows both an overflow and digits that were cut off.
	backSeconds, backNanos := value.OfTimestamp(ticks/perSecond, ticks%perSecond*(1e9/perSecond)).Instant()
	return ticks, instants.Has(v.Kind()) && backSeconds == seconds && backNanos == nanos
}

func (s *shredder) toDecimal(t *value.Type, v value.Value) (parquet.Value, bool) {
	text := v.String()
	if v.Kind() != value.Decimal {
		r := toRational(v)
		if r == nil {
			return parquet.Value{}, false
		}
		places, _ := r.FloatPrec()
		text = r.FloatString(places)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > t.Scale || len(strings.TrimLeft(whole, "-0")) > t.Precision-t.Scale {
		return parquet.Value{}, false
	}
	digits := whole + fraction + strings.Repeat("0", t.Scale-len(fraction))
	if t.Precision <= int64Digits {
		unscaled, err := strconv.ParseInt(digits, 10, 64)
		return integerValue(unscaled, t.Precision <= int32Digits), err == nil
	}
	unscaled, ok := new(big.Int).SetString(digits, 10)
	if !ok {
		return parquet.Value{}, false
	}
	stored := make([]byte, decimalBytes(t.Precision))
	s.size += len(stored)
	twosComplement := unscaled.Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	return parquet.FixedLenByteArrayValue(twosComplement.FillBytes(stored)), true
}
