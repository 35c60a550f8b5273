package query

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// A Filter is a condition of another engine, which reads the files itself: all of And, any of Or,
// or a test of Column. It has no NOT, so a test that cannot be trusted can be taken for true.
type Filter struct {
	And, Or []Filter

	// Column is a column's name, and then those of the structs' members that lead to the value.
	Column []string
	// Type is what the engine reads it as: boolean, int, float, double, decimal, text, binary, date or timestamp.
	Type        string
	Bits, Scale int // of an int, and of a decimal
	// Trims says that the engine drops the spaces that pad text of a fixed length.
	Trims bool
	// Op is in, <, <=, > or >=.
	Op string
	// Values are as they print, but binary is hex, and dates and timestamps are days and microseconds since 1970.
	Values []string
}

var (
	filterKinds = map[string]value.Kind{
		"boolean": value.Bool, "int": value.Int, "float": value.Float32, "double": value.Float64, "decimal": value.Decimal,
		"text": value.Text, "binary": value.Binary, "date": value.Date, "timestamp": value.Timestamp,
	}
	filterOps = map[string]predicate.Op{"<": predicate.Lt, "<=": predicate.Le, ">": predicate.Gt, ">=": predicate.Ge}
)

// expr returns a predicate that is true wherever the engine finds f true, in files with these columns.
// It is nil if it would always be true.
func (f *Filter) expr(columns *schema.Schema) (*predicate.Expr, error) {
	if f.Column != nil {
		return f.test(columns)
	}
	var operands []*predicate.Expr
	for _, operand := range slices.Concat(f.And, f.Or) {
		e, err := operand.expr(columns)
		if err != nil || e == nil && f.And == nil {
			return nil, err
		}
		if e != nil {
			operands = append(operands, e)
		}
	}
	switch {
	case operands == nil:
		return nil, nil
	case f.And == nil:
		return predicate.Or(operands...), nil
	case f.Or == nil:
		return predicate.And(operands...), nil
	}
	return nil, fmt.Errorf("a filter has both %q and %q", "and", "or")
}

func (f *Filter) test(columns *schema.Schema) (*predicate.Expr, error) {
	kind, known := filterKinds[f.Type]
	op, compares := filterOps[f.Op]
	if !known || len(f.Column) == 0 || f.Op != "in" && (!compares || len(f.Values) != 1) {
		return nil, fmt.Errorf("cannot test %q, of the type %q, by %q with %d values", f.Column, f.Type, f.Op, len(f.Values))
	}
	literals := make([]value.Value, len(f.Values))
	for i, text := range f.Values {
		var err error
		if literals[i], err = filterLiteral(kind, text); err != nil {
			return nil, fmt.Errorf("a value for %q: %w", f.Column, err)
		}
	}
	switch {
	case !f.readsAsStored(columns):
		return nil, nil
	case compares:
		return predicate.Compare(dotted(f.Column), op, literals[0]).Verbatim(), nil
	}
	return predicate.In(dotted(f.Column), literals...).Verbatim(), nil
}

// trimmed returns the columns whose tests have Trims.
func (f *Filter) trimmed() (columns []string) {
	if f.Trims {
		columns = append(columns, dotted(f.Column))
	}
	for _, operand := range slices.Concat(f.And, f.Or) {
		columns = append(columns, operand.trimmed()...)
	}
	return columns
}

func dotted(names []string) string { return strings.Join(names, ".") }

func filterLiteral(kind value.Kind, text string) (value.Value, error) {
	switch kind {
	case value.Text:
		return value.OfText(text), nil
	case value.Binary:
		data, err := hex.DecodeString(text)
		return value.OfBytes(value.Binary, data), err
	case value.Bool:
		truth, err := strconv.ParseBool(text)
		return value.OfBool(truth), err
	case value.Float32, value.Float64:
		number, err := strconv.ParseFloat(text, 64)
		return value.OfFloat64(number), err
	case value.Decimal:
		whole, fraction, _ := strings.Cut(text, ".")
		unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
		if !ok {
			return value.Value{}, fmt.Errorf("%q is not a decimal", text)
		}
		return value.OfDecimal(unscaled, len(fraction)), nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	switch kind {
	case value.Date:
		return value.OfDate(n), err
	case value.Timestamp:
		at := time.UnixMicro(n)
		return value.OfTimestamp(at.Unix(), int64(at.Nanosecond())), err
	}
	return value.OfInt(n), err
}

// readsAsStored reports whether the engine sees the very values that the index does. An engine that
// converts a column does so by rules of its own. A file that lacks the column has NULL in both.
func (f *Filter) readsAsStored(columns *schema.Schema) bool {
	var fields []value.Field
	for _, c := range columns.Columns {
		if c.Name == "_col0" { // Hive's old ORC files have no names, and engines go by position.
			return false
		}
		for _, t := range c.Types {
			fields = append(fields, value.Field{Name: c.Name, Type: t})
		}
	}
	types := typesIn(fields, f.Column)
	held, _ := columns.Find(dotted(f.Column)) // JSON's members have no declared types.
	allowed := value.KindsOf(filterKinds[f.Type])
	if f.Type == "int" {
		allowed |= value.KindsOf(value.Uint)
	}
	return !columns.Partial && len(types) > 0 && held&^allowed == 0 && !slices.ContainsFunc(types, func(t *value.Type) bool { return !f.holds(t) })
}

// typesIn returns the types at a path among fields. A nil type means that the dotted path also
// reaches what the engine's does not: a list's elements, JSON in text, or a name with a dot in it.
func typesIn(fields []value.Field, path []string) (types []*value.Type) {
	reach := value.NewPath(dotted(path))
	for _, field := range fields {
		switch named := value.SameName(field.Name, path[0]); {
		case !reach.Reaches(field.Name):
		case named && len(path) == 1:
			types = append(types, field.Type)
		case named && field.Type.Kind == value.Struct:
			types = append(types, typesIn(field.Type.Fields, path[1:])...)
		default:
			types = append(types, nil)
		}
	}
	return types
}

// holds reports whether the engine's type holds every value of a stored one exactly.
func (f *Filter) holds(t *value.Type) bool {
	if t == nil || t.Kind != filterKinds[f.Type] {
		return false
	}
	switch t.Kind {
	case value.Int:
		return t.Bits < f.Bits || t.Bits == f.Bits && !t.Unsigned
	case value.Decimal:
		return t.Scale <= f.Scale
	}
	return true
}
