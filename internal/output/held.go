package output

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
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
		record = packed.Append(binary.AppendUvarint(record, uint64(places[i])), v)
	}
	binary.LittleEndian.PutUint64(record, uint64(len(record)-8))
	h.record, h.rows = record, h.rows+1
	_, err := h.buffer.Write(record)
	return err
}

func (h *heldRows) each(visit func(places []int, values []value.Value) error) error {
	in := bufio.NewReaderSize(h.buffer.Reader(), 256<<10)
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
			values = append(values, packed.Read(d))
		}
		if err := visit(places, values); err != nil {
			return err
		}
	}
	return nil
}
