//go:build cgo

package duck

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A reader gives one row of a vector.
type reader func(row int) value.Value

// A decoder reads the vectors of one type. Its readers are given no NULL rows.
type decoder struct {
	*value.Type
	open func(vector capi.Vector, data unsafe.Pointer) reader
}

func (d decoder) reader(vector capi.Vector) reader {
	read, validity := d.open(vector, capi.VectorGetData(vector)), capi.VectorGetValidity(vector)
	return func(row int) value.Value {
		if validity != nil && *slot[uint64](validity, row/64)&(1<<(row%64)) == 0 {
			return value.Value{}
		}
		return read(row)
	}
}

func readResult(ctx context.Context, result *capi.Result, sink Sink) (err error) {
	fields := make([]value.Field, capi.ColumnCount(result))
	decoders := make([]decoder, len(fields))
	for i := range fields {
		name := capi.ColumnName(result, capi.IdxT(i))
		if decoders[i], err = decoderOf(capi.ColumnLogicalType(result, capi.IdxT(i))); err != nil {
			return fmt.Errorf("column %q: %w", name, err)
		}
		fields[i] = value.Field{Name: name, Type: decoders[i].Type}
	}
	// The columns wait for the first rows, so that a query which fails at once prints nothing.
	for first := true; ; first = false {
		chunk := capi.FetchChunk(*result)
		if message := capi.ResultError(result); chunk.Ptr == nil && message != "" {
			return errors.New(message)
		}
		if first {
			err = sink.Columns(fields)
		}
		if chunk.Ptr == nil {
			return err
		}
		if err == nil {
			err = readChunk(chunk, decoders, sink)
		}
		capi.DestroyDataChunk(&chunk)
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
}

func readChunk(chunk capi.DataChunk, decoders []decoder, sink Sink) error {
	readers, row := make([]reader, len(decoders)), make([]value.Value, len(decoders))
	for i, d := range decoders {
		readers[i] = d.reader(capi.DataChunkGetVector(chunk, capi.IdxT(i)))
	}
	for r := range int(capi.DataChunkGetSize(chunk)) {
		for i, read := range readers {
			row[i] = read(r)
		}
		if err := sink.Row(row); err != nil {
			return err
		}
	}
	return nil
}

func flat[T any](t *value.Type, convert func(*T) value.Value) decoder {
	return decoder{t, func(_ capi.Vector, data unsafe.Pointer) reader {
		return func(row int) value.Value { return convert(slot[T](data, row)) }
	}}
}

// printed reads a type that we lack as the text that DuckDB prints for it.
func printed[T any](create func(*T) capi.Value) decoder {
	return flat(&textScalar.Type, func(at *T) value.Value {
		v := create(at)
		defer capi.DestroyValue(&v)
		return value.OfText(capi.GetVarchar(v))
	})
}

// decoderOf destroys its argument.
func decoderOf(logical capi.LogicalType) (decoder, error) {
	defer capi.DestroyLogicalType(&logical)
	id := capi.GetTypeId(logical)
	if id == capi.TypeVarchar && capi.LogicalTypeGetAlias(logical) == "JSON" {
		return scalarDecoder(&value.Type{Kind: value.JSON}), nil
	}
	for i := range scalars {
		if scalars[i].id == id {
			return scalarDecoder(&scalars[i].Type), nil
		}
	}
	switch id {
	case capi.TypeDecimal:
		return scalarDecoder(&value.Type{Kind: value.Decimal, Precision: int(capi.DecimalWidth(logical)), Scale: int(capi.DecimalScale(logical))}), nil
	case capi.TypeHugeInt:
		return scalarDecoder(&value.Type{Kind: value.Decimal, Precision: 38}), nil
	case capi.TypeUHugeInt:
		return flat(&value.Type{Kind: value.Decimal, Precision: 38}, func(h *hugeint) value.Value {
			return value.OfDecimal(wide(new(big.Int).SetUint64(uint64(h.high)), h.low), 0)
		}), nil
	case capi.TypeSQLNull:
		return flat(&value.Type{Kind: value.Int, Bits: 32}, func(*int32) value.Value { return value.Value{} }), nil
	case capi.TypeGeometry:
		return scalarDecoder(&value.Type{Kind: value.Binary}), nil
	case capi.TypeInterval:
		return printed(func(v *capi.Interval) capi.Value { return capi.CreateInterval(*v) }), nil
	case capi.TypeTimeTZ:
		return printed(func(v *capi.TimeTZ) capi.Value { return capi.CreateTimeTZValue(*v) }), nil
	case capi.TypeBit:
		return flat(&textScalar.Type, bitsOf), nil
	case capi.TypeBigNum:
		return flat(&textScalar.Type, bignumOf), nil
	case capi.TypeEnum:
		return enumDecoder(logical), nil
	case capi.TypeList, capi.TypeArray, capi.TypeMap:
		return listDecoder(logical, id)
	case capi.TypeStruct, capi.TypeUnion:
		return structDecoder(logical, id)
	}
	return decoder{}, errors.New("its type cannot be printed; cast it to JSON or VARCHAR")
}

func wide(high *big.Int, low uint64) *big.Int {
	return high.Add(high.Lsh(high, 64), new(big.Int).SetUint64(low))
}

func scalarDecoder(t *value.Type) decoder {
	switch width := intBytes(t); {
	case width == 16:
		return flat(t, func(h *hugeint) value.Value {
			if h.high == int64(h.low)>>63 {
				return t.OfInt(int64(h.low))
			}
			return value.OfDecimal(wide(big.NewInt(h.high), h.low), t.Scale)
		})
	case width > 0:
		return decoder{t, func(_ capi.Vector, data unsafe.Pointer) reader {
			return func(row int) value.Value { return ofInt(t, intAt(data, row, width, t.Unsigned)) }
		}}
	case t.Kind == value.Float32:
		return flat(t, func(f *float32) value.Value { return value.OfFloat32(*f) })
	case t.Kind == value.Float64:
		return flat(t, func(f *float64) value.Value { return value.OfFloat64(*f) })
	case t.Kind == value.UUID:
		return flat(t, func(h *hugeint) value.Value {
			id := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(h.high^math.MinInt64))
			return value.OfBytes(value.UUID, binary.BigEndian.AppendUint64(id, h.low))
		})
	}
	return flat(t, func(s *stringEntry) value.Value { return value.OfBytes(t.Kind, s.bytes()) })
}

func intAt(data unsafe.Pointer, row, width int, unsigned bool) (n int64) {
	switch width {
	case 1:
		n = int64(*slot[int8](data, row))
	case 2:
		n = int64(*slot[int16](data, row))
	case 4:
		n = int64(*slot[int32](data, row))
	default:
		return *slot[int64](data, row)
	}
	if unsigned {
		n &= 1<<(8*width) - 1
	}
	return n
}

// ofInt gives DuckDB's infinite dates and timestamps as text.
func ofInt(t *value.Type, n int64) value.Value {
	switch size := max(n, -n); {
	case (t.Kind != value.Date || size != math.MaxInt32) && (t.Kind != value.Timestamp || size != math.MaxInt64):
		return t.OfInt(n)
	case n > 0:
		return value.OfText("infinity")
	}
	return value.OfText("-infinity")
}

// bitsOf reads a byte that counts the bits of padding, and then the bits.
func bitsOf(s *stringEntry) value.Value {
	var digits []byte
	for _, b := range s.bytes()[1:] {
		digits = fmt.Appendf(digits, "%08b", b)
	}
	return value.OfBytes(value.Text, digits[s.bytes()[0]:])
}

// bignumOf reads a header of three bytes and then the size, all inverted if the number is negative.
func bignumOf(s *stringEntry) value.Value {
	size := append([]byte(nil), s.bytes()[3:]...)
	sign := ""
	if s.bytes()[0]&0x80 == 0 {
		sign = "-"
		for i := range size {
			size[i] = ^size[i]
		}
	}
	return value.OfText(sign + new(big.Int).SetBytes(size).String())
}

func enumDecoder(logical capi.LogicalType) decoder {
	labels := make([]value.Value, capi.EnumDictionarySize(logical))
	for i := range labels {
		labels[i] = value.OfText(capi.EnumDictionaryValue(logical, capi.IdxT(i)))
	}
	width := map[capi.Type]int{capi.TypeUTinyInt: 1, capi.TypeUSmallInt: 2, capi.TypeUInteger: 4}[capi.EnumInternalType(logical)]
	return decoder{&textScalar.Type, func(_ capi.Vector, data unsafe.Pointer) reader {
		return func(row int) value.Value { return labels[intAt(data, row, width, true)] }
	}}
}

func listDecoder(logical capi.LogicalType, id capi.Type) (decoder, error) {
	childType, childVector, size := capi.ListTypeChildType, capi.ListVectorGetChild, 0
	if id == capi.TypeArray {
		childType, childVector, size = capi.ArrayTypeChildType, capi.ArrayVectorGetChild, int(capi.ArrayTypeArraySize(logical))
	}
	element, err := decoderOf(childType(logical))
	if err != nil {
		return decoder{}, err
	}
	t := &value.Type{Kind: value.List, Fields: []value.Field{{Name: "element", Type: element.Type}}}
	if id == capi.TypeMap {
		t = &value.Type{Kind: value.Map, Fields: element.Fields}
	}
	return decoder{t, func(vector capi.Vector, data unsafe.Pointer) reader {
		read := element.reader(childVector(vector))
		return func(row int) value.Value {
			entry := listEntry{uint64(row * size), uint64(size)}
			if id != capi.TypeArray {
				entry = *slot[listEntry](data, row)
			}
			items := make([]value.Value, 0, entry.length)
			for i := range entry.length {
				if item := read(int(entry.offset + i)); id == capi.TypeMap {
					items = append(items, item.Items()...)
				} else {
					items = append(items, item)
				}
			}
			if id == capi.TypeMap {
				return value.OfMap(items)
			}
			return value.OfList(items)
		}
	}}, nil
}

// structDecoder also reads a union, as a struct in which one member is not NULL.
func structDecoder(logical capi.LogicalType, id capi.Type) (decoder, error) {
	var first capi.IdxT
	if id == capi.TypeUnion {
		first = 1 // the tag
	}
	t := &value.Type{Kind: value.Struct}
	var members []decoder
	var names []string
	for i := first; i < capi.StructTypeChildCount(logical); i++ {
		member, err := decoderOf(capi.StructTypeChildType(logical, i))
		if err != nil {
			return decoder{}, err
		}
		name := capi.StructTypeChildName(logical, i)
		if name == "" {
			name = fmt.Sprint("v", i+1)
		}
		members, names, t.Fields = append(members, member), append(names, name), append(t.Fields, value.Field{Name: name, Type: member.Type})
	}
	return decoder{t, func(vector capi.Vector, _ unsafe.Pointer) reader {
		readers := make([]reader, len(members))
		for i, member := range members {
			readers[i] = member.reader(capi.StructVectorGetChild(vector, first+capi.IdxT(i)))
		}
		return func(row int) value.Value {
			items := make([]value.Value, len(readers))
			for i, read := range readers {
				items[i] = read(row)
			}
			return value.OfStruct(names, items)
		}
	}}, nil
}
