//go:build cgo

package duck

import (
	"strings"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// The digits after the second in DuckDB's times.
const (
	Micros = 6
	Nanos  = 9
)

type scalar struct {
	id  capi.Type
	sql string
	value.Type
}

// scalars pairs DuckDB's types with ours. Going to DuckDB, the first that fits is taken.
var scalars = []scalar{
	{capi.TypeBoolean, "BOOLEAN", value.Type{Kind: value.Bool}},
	{capi.TypeTinyInt, "TINYINT", value.Type{Kind: value.Int, Bits: 8}},
	{capi.TypeSmallInt, "SMALLINT", value.Type{Kind: value.Int, Bits: 16}},
	{capi.TypeInteger, "INTEGER", value.Type{Kind: value.Int, Bits: 32}},
	{capi.TypeBigInt, "BIGINT", value.Type{Kind: value.Int, Bits: 64}},
	{capi.TypeUTinyInt, "UTINYINT", value.Type{Kind: value.Int, Bits: 8, Unsigned: true}},
	{capi.TypeUSmallInt, "USMALLINT", value.Type{Kind: value.Int, Bits: 16, Unsigned: true}},
	{capi.TypeUInteger, "UINTEGER", value.Type{Kind: value.Int, Bits: 32, Unsigned: true}},
	{capi.TypeUBigInt, "UBIGINT", value.Type{Kind: value.Uint}},
	{capi.TypeFloat, "FLOAT", value.Type{Kind: value.Float32}},
	{capi.TypeDouble, "DOUBLE", value.Type{Kind: value.Float64}},
	{capi.TypeVarchar, "VARCHAR", value.Type{Kind: value.Text}},
	{capi.TypeBlob, "BLOB", value.Type{Kind: value.Binary}},
	{capi.TypeUUID, "UUID", value.Type{Kind: value.UUID}},
	{capi.TypeDate, "DATE", value.Type{Kind: value.Date}},
	{capi.TypeTime, "TIME", value.Type{Kind: value.Time, Scale: Micros}},
	{capi.TypeTimeNS, "TIME_NS", value.Type{Kind: value.Time, Scale: Nanos}},
	{capi.TypeTimestamp, "TIMESTAMP", value.Type{Kind: value.Timestamp, Scale: Micros}},
	{capi.TypeTimestampNS, "TIMESTAMP_NS", value.Type{Kind: value.Timestamp, Scale: Nanos}},
	{capi.TypeTimestampTZ, "TIMESTAMPTZ", value.Type{Kind: value.Timestamp, Scale: Micros, Zoned: true}},
	{capi.TypeTimestampTZNS, "TIMESTAMPTZ_NS", value.Type{Kind: value.Timestamp, Scale: Nanos, Zoned: true}},
	{capi.TypeTimestampS, "TIMESTAMP_S", value.Type{Kind: value.Timestamp}},
	{capi.TypeTimestampMS, "TIMESTAMP_MS", value.Type{Kind: value.Timestamp, Scale: 3}},
}

var textScalar = scalar{capi.TypeVarchar, "VARCHAR", value.Type{Kind: value.Text}}

// Printed reports whether a result's column is text only because we lack its type, such as INTERVAL.
func Printed(t *value.Type) bool { return t == &textScalar.Type }

func scalarOf(t *value.Type) scalar {
	for _, s := range scalars {
		if s.Kind == t.Kind && s.Bits == t.Bits && s.Unsigned == t.Unsigned && s.Scale == t.Scale && s.Zoned == t.Zoned {
			return s
		}
	}
	return textScalar
}

// TypeName returns SQL's name of a type that is neither nested nor a decimal.
func TypeName(t *value.Type) string { return scalarOf(t).sql }

// logicalType returns DuckDB's form of a type, which the caller destroys.
func logicalType(t *value.Type) capi.LogicalType {
	members, names := make([]capi.LogicalType, len(t.Fields)), make([]string, len(t.Fields))
	for i, field := range t.Fields {
		members[i], names[i] = logicalType(field.Type), field.Name
		defer capi.DestroyLogicalType(&members[i])
	}
	switch t.Kind {
	case value.Decimal:
		return capi.CreateDecimalType(uint8(t.Precision), uint8(t.Scale))
	case value.List:
		return capi.CreateListType(members[0])
	case value.Map:
		return capi.CreateMapType(members[0], members[1])
	case value.Struct:
		return capi.CreateStructType(members, names)
	}
	logical := capi.CreateLogicalType(scalarOf(t).id)
	if t.Kind == value.JSON {
		capi.LogicalTypeSetAlias(logical, "JSON")
	}
	return logical
}

// intBytes returns the width of a type that DuckDB holds as a whole number, or 0.
func intBytes(t *value.Type) int {
	switch t.Kind {
	case value.Bool:
		return 1
	case value.Int:
		return t.Bits / 8
	case value.Date:
		return 4
	case value.Uint, value.Time, value.Timestamp:
		return 8
	case value.Decimal:
		for i, digits := range []int{4, 9, 18} {
			if t.Precision <= digits {
				return 2 << i
			}
		}
		return 16
	}
	return 0
}

// The layouts of DuckDB's vectors.
type (
	hugeint struct {
		low  uint64
		high int64
	}
	listEntry struct{ offset, length uint64 }
	// A stringEntry holds up to inlineBytes in place, and otherwise four bytes and an address.
	stringEntry struct {
		length uint32
		prefix [4]byte
		rest   uint64
	}
)

const inlineBytes = 12

func (s *stringEntry) inline() *[inlineBytes]byte {
	return (*[inlineBytes]byte)(unsafe.Pointer(&s.prefix))
}

func (s *stringEntry) bytes() []byte {
	if s.length <= inlineBytes {
		return s.inline()[:s.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.rest)), s.length)
}

// slot returns the address of a row in a vector's memory.
func slot[T any](data unsafe.Pointer, row int) *T {
	var zero T
	return (*T)(unsafe.Add(data, row*int(unsafe.Sizeof(zero))))
}

// cText returns an error's message in a form that survives the trip through C.
func cText(err error) string {
	return strings.ToValidUTF8(strings.ReplaceAll(err.Error(), "\x00", " "), "?")
}
