package predicate

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// A literal is a scalar. A number is an Int, a Uint, a Decimal or, where SQL
// makes it a DOUBLE, a Float64.
type literal struct {
	value.Value
	exact cell.Num // a number as written, which is what cells are compared with
	// timely marks a string that reads as a time. Text that does too is
	// compared with it as a time, and any other text letter by letter.
	timely bool
}

func stringLiteral(v value.Value) literal {
	_, r := cell.Time(v)
	return literal{Value: v, timely: r == cell.Yes}
}

// maxExactDigits is the precision of SQL's widest decimal.
const maxExactDigits = 38

func literalsOf(values ...value.Value) []literal {
	literals := make([]literal, len(values))
	for i, v := range values {
		if literals[i] = literalOf(v.Clone()); literals[i].Kind() == value.Text {
			literals[i] = stringLiteral(literals[i].Value)
		}
	}
	return literals
}

func literalOf(v value.Value) literal {
	switch kind := v.Kind(); {
	case kind == value.Int || kind == value.Float64:
		exact, _ := cell.Number(v)
		return literal{Value: v, exact: exact}
	case kind == value.Uint || kind == value.Float32 || kind == value.Decimal || kind == value.Numeral:
		l, _ := numberLiteral(v.String())
		return l
	case kind == value.Cell:
		return literal{Value: value.OfBytes(value.Text, v.Bytes())}
	case kind.Nested():
		return literal{}
	}
	return literal{Value: v}
}

func numberLiteral(text string) (literal, bool) {
	exact, ok := cell.ParseNum([]byte(text))
	if !ok {
		return literal{}, false
	}
	if !exact.IsFinite() || strings.ContainsAny(text, "eE") {
		return literal{Value: value.OfFloat64(exact.Float()), exact: exact}, true
	}
	if n, ok := exact.Int64(); ok {
		return literal{Value: value.OfInt(n), exact: exact}, true
	}
	canonical := exact.String()
	whole, isWhole := new(big.Int), false
	if len(canonical) <= maxExactDigits+2 {
		_, isWhole = whole.SetString(canonical, 10)
	}
	switch digits := len(strings.Replace(strings.TrimPrefix(canonical, "-"), ".", "", 1)); {
	case isWhole && whole.IsUint64():
		return literal{Value: value.OfUint(whole.Uint64()), exact: exact}, true
	case isWhole && whole.BitLen() < 128, digits <= maxExactDigits && !strings.Contains(canonical, "e"):
		return literal{Value: value.OfBytes(value.Decimal, []byte(canonical)), exact: exact}, true
	}
	return literal{Value: value.OfFloat64(exact.Float()), exact: exact}, true
}

func (l literal) isNumber() bool { return order.Of(l.Value).Numeric() }

// reading returns the domain in which text is compared with the literal.
func (l literal) reading() order.Domain {
	switch d := order.Of(l.Value); {
	case d.Numeric():
		return order.TextAsNumber
	case d.Instants(), l.timely:
		return order.TextAsTime
	case d == order.Clock:
		return order.TextAsClock
	case d == order.Bool:
		return order.TextAsBool
	case d == order.None:
		return order.None
	}
	return order.Text
}

// span returns the keys of a domain that equal the literal: those before start
// are less, and those from stop on are greater. It fails if the two cannot be
// compared. With asDouble, typed numbers are compared as doubles, as they are
// in SQL when any literal of an IN or a BETWEEN is one.
func (l literal) span(d order.Domain, asDouble bool) (start, stop string, ok bool) {
	var key []byte
	switch {
	case d.Textual() && d != l.reading() && (d != order.Text || !l.timely):
		return "", "", false
	case d.Numeric() || d == order.Bool && l.isNumber():
		return l.numberSpan(d, asDouble)
	case l.Kind() == value.UUID && d == order.Text:
		key = l.AppendText(nil)
	default:
		v := l.as(d)
		if v.IsNull() {
			return "", "", false
		}
		key, _ = order.AppendKey(nil, d, v)
	}
	return point(key)
}

func point(key []byte) (start, stop string, ok bool) {
	stop = order.After(string(key))
	return stop[:len(key)], stop, true
}

// as converts the literal for a domain that is not numeric, or returns NULL.
func (l literal) as(d order.Domain) value.Value {
	switch own := order.Of(l.Value); {
	case d.Textual(), own == d, own.Instants() && d.Instants(),
		own == order.UUID && d == order.Binary, own == order.Binary && d == order.UUID && len(l.Bytes()) == 16:
		return l.Value
	case own == order.Text:
		return convert(l.Bytes(), d)
	}
	return value.Value{}
}

// convert reads a string as a value of a domain that is not numeric, or returns NULL.
func convert(text []byte, d order.Domain) value.Value {
	v, r := value.OfBytes(value.Text, text), cell.No
	switch d {
	case order.Bool:
		var truth bool
		truth, r = cell.Bool(v)
		v = value.OfBool(truth)
	case order.Clock:
		v, r = cell.TimeOfDay(v)
	case order.Timestamp:
		if v, r = cell.Time(v); r == cell.Yes {
			seconds, nanos := v.Instant()
			v = value.OfTimestamp(seconds, int64(nanos))
		}
	case order.Date:
		v, r = cell.Time(v)
		if r == cell.Yes && v.Kind() == value.Timestamp {
			return dateAsWritten(text, v)
		}
	case order.UUID:
		digits := bytes.ReplaceAll(bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("{")), []byte("}")), []byte("-"), nil)
		if id, err := hex.AppendDecode(nil, digits); err == nil && len(id) == 16 {
			return value.OfBytes(value.UUID, id)
		}
	case order.Binary:
		return unescapeBinary(text)
	}
	if r != cell.Yes {
		return value.Value{}
	}
	return v
}

// dateAsWritten drops a timestamp's time of day and its zone, as SQL's cast does.
func dateAsWritten(text []byte, timestamp value.Value) value.Value {
	if at := bytes.IndexAny(text, "T "); at > 0 {
		if date, r := cell.Time(value.OfBytes(value.Text, text[:at])); r == cell.Yes && date.Kind() == value.Date {
			return date
		}
	}
	seconds, _ := timestamp.Instant()
	return value.OfDate(int64(math.Floor(float64(seconds) / 86400)))
}

// unescapeBinary reads text in which \x9F is one byte.
func unescapeBinary(text []byte) value.Value {
	var b []byte
	for {
		plain, rest, escaped := bytes.Cut(text, []byte(`\`))
		if b = append(b, plain...); !escaped {
			return value.OfBytes(value.Binary, b)
		}
		if len(rest) < 3 || rest[0] != 'x' {
			return value.Value{}
		}
		var err error
		if b, err = hex.AppendDecode(b, rest[1:3]); err != nil {
			return value.Value{}
		}
		text = rest[3:]
	}
}

// number returns the literal as the number that a numeric domain compares with.
func (l literal) number(d order.Domain) (cell.Num, bool) {
	switch l.Kind() {
	case value.Bool:
		return cell.OfInt(l.Int(), 0), true
	case value.Text:
		n, ok := cell.ParseNum(bytes.TrimSpace(l.Bytes()))
		if ok && d >= order.Integer {
			return round(n, d.Scale()), n.IsFinite()
		}
		return n, ok
	}
	return l.exact, l.isNumber()
}

// round rounds half away from zero, as SQL's cast of a string does.
func round(n cell.Num, scale int) cell.Num {
	text := n.String()
	if _, fraction, _ := strings.Cut(text, "."); len(fraction) > scale && !strings.Contains(text, "e") {
		if r, ok := new(big.Rat).SetString(text); ok {
			n, _ = cell.ParseNum([]byte(r.FloatString(scale)))
		}
	}
	return n
}

func (l literal) numberSpan(d order.Domain, asDouble bool) (start, stop string, ok bool) {
	if asDouble && d != order.TextAsNumber {
		n, ok := l.number(order.Float64)
		if !ok {
			return "", "", false
		}
		return doubleSpan(d, n.Float())
	}
	switch n, ok := l.number(d); {
	case !ok:
		return "", "", false
	case d == order.Float32:
		return doubleSpan(d, float64(n.Float32()))
	case d == order.Float64:
		return doubleSpan(d, n.Float())
	default:
		return point(n.AppendKey(nil))
	}
}

// exactIntegers is the size up to which a float64 holds every whole number.
const exactIntegers = 1 << 53

// doubleSpan returns the keys of the numbers that become f when made doubles.
func doubleSpan(d order.Domain, f float64) (start, stop string, ok bool) {
	if d == order.Float32 || d == order.Float64 {
		return point(order.AppendFloat(nil, f))
	}
	below, above := math.Nextafter(f, math.Inf(-1)), math.Nextafter(f, math.Inf(1))
	if f == 0 || math.IsNaN(f) || math.IsInf(below, 0) || math.IsInf(above, 0) || d.Scale() == 0 && math.Abs(f) < exactIntegers {
		n, _ := cell.Number(value.OfFloat64(f))
		return point(n.AppendKey(nil))
	}
	start, stop = midpointKey(below, f), midpointKey(f, above)
	if math.Float64bits(f)&1 == 0 { // ties round to even
		return start, order.After(stop), true
	}
	return order.After(start), stop, true
}

func midpointKey(a, b float64) string {
	middle := new(big.Float).SetPrec(64).Add(big.NewFloat(a), big.NewFloat(b))
	middle.SetMantExp(middle, -1)
	n, _ := cell.ParseNum(middle.Append(nil, 'f', max(64-middle.MantExp(nil), 0)))
	return string(n.AppendKey(nil))
}
