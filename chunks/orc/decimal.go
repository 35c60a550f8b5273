package orc

import (
	"math"
	"math/bits"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
)

// narrowDigits is the precision up to which decimals fit an int64.
const narrowDigits = 18

func errLongDecimal() error {
	return chunks.Faultf("a decimal is over the limit of %d digits", maxDigits)
}

// decimals decodes a decimal column. Each value is stored with a scale of its
// own and given at the column's; digits past that are dropped.
type decimals struct {
	data, scales *stream
	scale        int

	words  []uint64 // buffers
	digits []byte
}

// shift returns by how many digits the next value must move to the left.
func (d *decimals) shift() int {
	scale := d.scales.int()
	if scale < -maxDigits || scale > maxDigits {
		d.data.fail(errLongDecimal())
		return 0
	}
	return d.scale - int(scale)
}

// ints fills dst with the next unscaled values of a narrow column.
func (d *decimals) ints(dst []int64) {
	for i := range dst {
		n, shift := signed.decode(d.data.uvarint()), d.shift()
		for ; shift < 0 && n != 0; shift++ {
			n /= 10
		}
		for ; shift > 0 && n != 0; shift-- {
			if n > math.MaxInt64/10 || n < math.MinInt64/10 {
				d.data.faultf("a decimal has more digits than its column allows")
				return
			}
			n *= 10
		}
		dst[i] = n
	}
}

// readMagnitude reads a zigzag varint of any length into d.words, least significant first.
func (d *decimals) readMagnitude() (negative bool) {
	b := d.data.byte()
	negative = b&1 != 0
	d.words = append(d.words[:0], uint64(b&0x7f>>1), 0)
	for at := 6; b >= 0x80; at += 7 {
		if at > maxDigits*10/3 {
			d.data.fail(errLongDecimal())
			break
		}
		if at/64+1 == len(d.words) {
			d.words = append(d.words, 0)
		}
		b = d.data.byte()
		d.words[at/64] |= uint64(b&0x7f) << (at % 64)
		d.words[at/64+1] |= uint64(b&0x7f) >> (64 - at%64)
	}
	carry := uint64(bit(negative))
	for i := range d.words {
		d.words[i], carry = bits.Add64(d.words[i], 0, carry)
	}
	return negative
}

// appendNext appends the next value as text. It does without math/big, which
// would allocate for each row.
func (d *decimals) appendNext(dst []byte) []byte {
	negative, shift := d.readMagnitude(), d.shift()
	digits := d.digits[:0] // least significant first
	for range shift {
		digits = append(digits, '0')
	}
	for words := d.words; len(words) > 0; {
		if last := len(words) - 1; words[last] == 0 {
			words = words[:last]
			continue
		}
		var low uint64
		for i := len(words) - 1; i >= 0; i-- {
			words[i], low = bits.Div64(low, words[i], 1e19)
		}
		for range 19 {
			digits, low = append(digits, '0'+byte(low%10)), low/10
		}
	}
	digits = slices.Delete(digits, 0, min(max(-shift, 0), len(digits)))
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	if negative && len(digits) > 0 {
		dst = append(dst, '-')
	}
	for len(digits) <= d.scale {
		digits = append(digits, '0')
	}
	for i, digit := range slices.Backward(digits) {
		if dst = append(dst, digit); i == d.scale && i > 0 {
			dst = append(dst, '.')
		}
	}
	d.digits = digits
	return dst
}

func (r *rowReader) decimalDecoder(typ *value.Type, data, scales *stream) decoder {
	d := &decimals{data: data, scales: scales, scale: typ.Scale}
	if typ.Precision <= narrowDigits {
		return &integers{typ: typ, read: d.ints}
	}
	return &byteStrings{r, typ.Kind, func(dst []byte) []byte {
		before := len(dst)
		dst = d.appendNext(dst)
		r.spend(int64(len(dst)-before), 1)
		return dst
	}}
}
