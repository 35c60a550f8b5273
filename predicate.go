package chunkdex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Predicate is a condition on rows, in SQL's three-valued logic. The zero
// Predicate is true of every row. One that could not be built holds an error,
// which Err and any query that uses it return.
type Predicate struct {
	expr *predicate.Expr
	err  error
}

// Where parses a predicate such as `status = 500 AND ts >= DATE '2026-01-01'`.
// Build one with [Compare] and its like when the values come from elsewhere.
func Where(text string) Predicate {
	expr, err := predicate.Parse(text)
	return Predicate{expr, err}
}

// Err returns what is wrong with the predicate. A syntax error points at its place.
func (p Predicate) Err() error { return p.err }

// String returns text that [Where] parses.
func (p Predicate) String() string {
	if p.err != nil {
		return "<" + p.err.Error() + ">"
	}
	return p.orTrue().String()
}

func (p Predicate) orTrue() *predicate.Expr {
	if p.expr == nil {
		return predicate.And()
	}
	return p.expr
}

var operators = map[string]predicate.Op{
	"=": predicate.Eq, "!=": predicate.Ne, "<>": predicate.Ne,
	"<": predicate.Lt, "<=": predicate.Le, ">": predicate.Gt, ">=": predicate.Ge,
}

// Compare compares a column with a value by one of = != <> < <= > >=. The
// value is a string, a bool, any integer or float, a *big.Int, a json.Number,
// a time.Time, a []byte, a [16]byte for a UUID, or nil for NULL.
func Compare(column, operator string, v any) Predicate {
	op, known := operators[operator]
	if !known {
		return Predicate{err: fmt.Errorf("%q is not one of = != <> < <= > >=", operator)}
	}
	literal, err := literalOf(v)
	return Predicate{predicate.Compare(column, op, literal), err}
}

// In is true where a column equals any of the values, which are as for [Compare].
func In(column string, values ...any) Predicate {
	literals := make([]value.Value, len(values))
	for i, v := range values {
		var err error
		if literals[i], err = literalOf(v); err != nil {
			return Predicate{err: err}
		}
	}
	return Predicate{expr: predicate.In(column, literals...)}
}

// Like is SQL's LIKE: % stands for any text, and _ for one character.
func Like(column, pattern string) Predicate { return Predicate{expr: predicate.Like(column, pattern)} }

// ILike is [Like] without regard to letter case.
func ILike(column, pattern string) Predicate {
	return Predicate{expr: predicate.ILike(column, pattern)}
}

// IsNull is true where a column is NULL or absent.
func IsNull(column string) Predicate { return Predicate{expr: predicate.IsNull(column)} }

// And is true where all the predicates are.
func And(predicates ...Predicate) Predicate { return combine(predicate.And, predicates) }

// Or is true where any of the predicates is.
func Or(predicates ...Predicate) Predicate { return combine(predicate.Or, predicates) }

// Not is true where p is false, and not where it is unknown.
func Not(p Predicate) Predicate { return Predicate{predicate.Not(p.orTrue()), p.err} }

func combine(join func(...*predicate.Expr) *predicate.Expr, predicates []Predicate) (combined Predicate) {
	exprs := make([]*predicate.Expr, len(predicates))
	for i, p := range predicates {
		exprs[i], combined.err = p.orTrue(), cmp.Or(combined.err, p.err)
	}
	combined.expr = join(exprs...)
	return combined
}

func literalOf(v any) (value.Value, error) {
	switch v := v.(type) {
	case nil:
		return value.Value{}, nil
	case time.Time:
		return value.OfTimestamp(v.Unix(), int64(v.Nanosecond())), nil
	case []byte:
		return value.OfBytes(value.Binary, v).Clone(), nil
	case *big.Int:
		if v != nil {
			return value.OfDecimal(v, 0), nil
		}
	case json.Number:
		if n, ok := new(big.Rat).SetString(string(v)); ok && len(v) < 1000 {
			if digits, exact := n.FloatPrec(); exact {
				return value.OfBytes(value.Decimal, []byte(n.FloatString(digits))), nil
			}
		}
	default:
		switch r := reflect.ValueOf(v); {
		case r.Kind() == reflect.String:
			return value.OfText(r.String()), nil
		case r.Kind() == reflect.Bool:
			return value.OfBool(r.Bool()), nil
		case r.CanInt():
			return value.OfInt(r.Int()), nil
		case r.CanUint():
			return value.OfUint(r.Uint()), nil
		case r.CanFloat():
			return value.OfFloat64(r.Float()), nil
		case r.Kind() == reflect.Array && r.CanConvert(reflect.TypeFor[[16]byte]()):
			id := r.Convert(reflect.TypeFor[[16]byte]()).Interface().([16]byte)
			return value.OfBytes(value.UUID, id[:]), nil
		}
	}
	return value.Value{}, fmt.Errorf("a predicate cannot compare with this %T", v)
}
