package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/value"
)

// An element is one entry of a schema, which lists its tree depth first.
type element struct {
	name       string
	id         int32 // the field id, or -1; it is not stored
	repetition format.FieldRepetitionType
	children   int64
	physical   format.Type // or noType
	length     int64       // of a fixed-length byte array
	annotation
}

const noType format.Type = -1

// An annotation is a logical type, from either of the two ways to declare one.
type annotation struct {
	logical int64 // a field id of the LogicalType union, or 0
	size    int64 // a decimal's precision, or an integer's bits
	scale   int64 // a decimal's scale, or the digits after the second
	flag    bool  // an integer is signed; a time is adjusted to UTC
}

const (
	logicalString    = 1
	logicalMap       = 2
	logicalList      = 3
	logicalEnum      = 4
	logicalDecimal   = 5
	logicalDate      = 6
	logicalTime      = 7
	logicalTimestamp = 8
	logicalInteger   = 10
	logicalJSON      = 12
	logicalUUID      = 14
	logicalFloat16   = 15
)

var convertedTypes = map[deprecated.ConvertedType]annotation{
	deprecated.UTF8:            {logical: logicalString},
	deprecated.Map:             {logical: logicalMap},
	deprecated.MapKeyValue:     {logical: logicalMap},
	deprecated.List:            {logical: logicalList},
	deprecated.Enum:            {logical: logicalEnum},
	deprecated.Decimal:         {logical: logicalDecimal},
	deprecated.Date:            {logical: logicalDate},
	deprecated.TimeMillis:      {logical: logicalTime, scale: 3, flag: true},
	deprecated.TimeMicros:      {logical: logicalTime, scale: 6, flag: true},
	deprecated.TimestampMillis: {logical: logicalTimestamp, scale: 3, flag: true},
	deprecated.TimestampMicros: {logical: logicalTimestamp, scale: 6, flag: true},
	deprecated.Uint8:           {logical: logicalInteger, size: 8},
	deprecated.Uint16:          {logical: logicalInteger, size: 16},
	deprecated.Uint32:          {logical: logicalInteger, size: 32},
	deprecated.Uint64:          {logical: logicalInteger, size: 64},
	deprecated.Int8:            {logical: logicalInteger, size: 8, flag: true},
	deprecated.Int16:           {logical: logicalInteger, size: 16, flag: true},
	deprecated.Int32:           {logical: logicalInteger, size: 32, flag: true},
	deprecated.Int64:           {logical: logicalInteger, size: 64, flag: true},
	deprecated.Json:            {logical: logicalJSON},
}

func parseElement(t *thriftReader, of thrift.Field) element {
	e := element{physical: noType, id: -1}
	var converted annotation
	var precision, scale int64
	for f := range t.fields(of) {
		switch f.ID {
		case 1:
			e.physical = format.Type(t.int(f))
		case 2:
			e.length = t.int(f)
		case 3:
			e.repetition = format.FieldRepetitionType(t.int(f))
		case 4:
			e.name = string(t.bytes(f))
		case 5:
			e.children = t.int(f)
		case 6:
			converted = convertedTypes[deprecated.ConvertedType(t.int(f))]
		case 7:
			scale = t.int(f)
		case 8:
			precision = t.int(f)
		case 9:
			e.id = int32(t.int(f))
		case 10:
			e.annotation = parseLogicalType(t, f)
		}
	}
	if e.logical == 0 {
		if e.annotation = converted; e.logical == logicalDecimal {
			e.size, e.scale = precision, scale
		}
	}
	if e.physical != format.FixedLenByteArray {
		e.length = 0
	}
	return e
}

func parseLogicalType(t *thriftReader, union thrift.Field) (a annotation) {
	for member := range t.fields(union) {
		a.logical = int64(member.ID)
		isTime := a.logical == logicalTime || a.logical == logicalTimestamp
		for f := range t.fields(member) {
			switch {
			case f.Type == thrift.TRUE:
				a.flag = true
			case isTime:
				for unit := range t.fields(f) {
					a.scale = 3 * int64(unit.ID)
				}
			case a.logical == logicalDecimal && f.ID == 1:
				a.scale = t.int(f)
			case a.logical == logicalDecimal && f.ID == 2, a.logical == logicalInteger && f.ID == 1:
				a.size = t.int(f)
			}
		}
	}
	return a
}

// scalarType returns a leaf's type, or nil if its physical type is unknown. An
// annotation that is unknown, or does not suit the physical type, is ignored.
func (e *element) scalarType() *value.Type {
	isInt := e.physical == format.Int32 || e.physical == format.Int64
	isBytes := e.physical == format.ByteArray || e.physical == format.FixedLenByteArray
	knownUnit := e.scale == 3 || e.scale == 6 || e.scale == 9
	switch l := e.logical; {
	case isBytes && (l == logicalString || l == logicalEnum || l == logicalJSON):
		return &value.Type{Kind: value.Text}
	case l == logicalDecimal && (isInt || isBytes):
		return &value.Type{Kind: value.Decimal, Precision: int(e.size), Scale: int(e.scale)}
	case l == logicalDate && e.physical == format.Int32:
		return &value.Type{Kind: value.Date}
	case l == logicalTime && isInt && knownUnit:
		return &value.Type{Kind: value.Time, Scale: int(e.scale)}
	case l == logicalTimestamp && e.physical == format.Int64 && knownUnit:
		return &value.Type{Kind: value.Timestamp, Scale: int(e.scale), Zoned: e.flag}
	case l == logicalInteger && e.physical == format.Int64 && !e.flag:
		return &value.Type{Kind: value.Uint}
	case l == logicalInteger && e.physical == format.Int32 && (e.size == 8 || e.size == 16 || e.size == 32):
		return &value.Type{Kind: value.Int, Bits: int(e.size), Unsigned: !e.flag}
	case l == logicalUUID && e.length == 16:
		return &value.Type{Kind: value.UUID}
	case l == logicalFloat16 && e.length == 2:
		return &value.Type{Kind: value.Float32}
	}
	return physicalTypes[e.physical]
}

var physicalTypes = map[format.Type]*value.Type{
	format.Boolean:           {Kind: value.Bool},
	format.Int32:             {Kind: value.Int, Bits: 32},
	format.Int64:             {Kind: value.Int, Bits: 64},
	format.Int96:             {Kind: value.Timestamp, Scale: 9},
	format.Float:             {Kind: value.Float32},
	format.Double:            {Kind: value.Float64},
	format.ByteArray:         {Kind: value.Binary},
	format.FixedLenByteArray: {Kind: value.Binary},
}

// width is the bytes of a plain value, or 0 for booleans and byte arrays.
func (e *element) width() int {
	switch e.physical {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return int(e.length)
	}
	return 0
}

// isBytes reports whether values are decoded to bytes before they take their type.
func (e *element) isBytes() bool {
	return e.physical == format.ByteArray || e.physical == format.FixedLenByteArray || e.physical == format.Int96
}
