package output

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// heldRows keeps rows, on disk when they are many, until the last has shown all the columns.
type heldRows struct {
	buffer spool.Buffer
	rows   int64
	record []byte
}

func (h *heldRows) add(places []int, values []value.Value) error {
	record := binary.LittleEndian.AppendUint64(h.record[:0], 0)
	for i, v := range values {
		record = appendValue(binary.AppendUvarint(record, uint64(places[i])), v)
	}
	binary.LittleEndian.PutUint64(record, uint64(len(record)-8))
	h.record, h.rows = record, h.rows+1
	_, err := h.buffer.Write(record)
	return err
}

func (h *heldRows) each(visit func(places []int, values []value.Value) error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(&h.buffer, 0, h.buffer.Size()), 256<<10)
	var places []int
	var values []value.Value
	var length [8]byte
	for range h.rows {
		if _, err := io.ReadFull(in, length[:]); err != nil {
			return err
		}
		size := int(min(binary.LittleEndian.Uint64(length[:]), uint64(h.buffer.Size())))
		h.record = slices.Grow(h.record[:0], size)[:size]
		if _, err := io.ReadFull(in, h.record); err != nil {
			return err
		}
		places, values = places[:0], values[:0]
		for d := wire.NewDecoder(h.record); d.Len() > 0 && d.Err() == nil; {
			places = append(places, int(d.Uvarint()))
			values = append(values, readValue(d))
		}
		if err := visit(places, values); err != nil {
			return err
		}
	}
	return nil
}

func appendValue(dst []byte, v value.Value) []byte {
	switch dst = append(dst, byte(v.Kind())); v.Kind() {
	case value.Null:
		return dst
	case value.Bool, value.Int, value.Uint, value.Float32, value.Float64, value.Date, value.Time:
		return binary.AppendVarint(dst, v.Int())
	case value.Timestamp:
		seconds, nanos := v.Instant()
		return binary.AppendVarint(binary.AppendVarint(dst, seconds), int64(nanos))
	case value.List, value.Struct, value.Map:
		dst = binary.AppendUvarint(dst, uint64(len(v.Items())))
		for _, item := range v.Items() {
			dst = appendValue(dst, item)
		}
		for _, name := range v.Names() {
			dst = wire.AppendBytes(dst, name)
		}
		return dst
	}
	return wire.AppendBytes(dst, v.Bytes())
}

func readValue(d *wire.Decoder) value.Value {
	kind := value.Kind(d.Byte())
	switch kind {
	case value.Null:
		return value.Value{}
	case value.Bool:
		return value.OfBool(d.Varint() != 0)
	case value.Int:
		return value.OfInt(d.Varint())
	case value.Uint:
		return value.OfUint(uint64(d.Varint()))
	case value.Float32:
		return value.OfFloat32(float32(math.Float64frombits(uint64(d.Varint()))))
	case value.Float64:
		return value.OfFloat64(math.Float64frombits(uint64(d.Varint())))
	case value.Date:
		return value.OfDate(d.Varint())
	case value.Time:
		return value.OfTime(d.Varint())
	case value.Timestamp:
		return value.OfTimestamp(d.Varint(), d.Varint())
	case value.List, value.Struct, value.Map:
		return readNested(d, kind)
	}
	return value.OfBytes(kind, d.Bytes())
}

func readNested(d *wire.Decoder, kind value.Kind) value.Value {
	items := make([]value.Value, d.Count())
	for i := range items {
		items[i] = readValue(d)
	}
	switch kind {
	case value.List:
		return value.OfList(items)
	case value.Map:
		return value.OfMap(items)
	}
	names := make([]string, len(items))
	for i := range names {
		names[i] = string(d.Bytes())
	}
	return value.OfStruct(names, items)
}
