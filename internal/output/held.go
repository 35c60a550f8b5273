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
	h.record, h.rows = h.record[:0], h.rows+1
	for i, v := range values {
		h.record = packed.Append(wire.AppendSizes(h.record, places[i]), v)
	}
	h.buffer.Append(wire.AppendSizes(nil, len(h.record)))
	h.buffer.Append(h.record)
	return h.buffer.Err()
}

func (h *heldRows) each(visit func(places []int, values []value.Value) error) error {
	in := bufio.NewReaderSize(h.buffer.Reader(), 256<<10)
	var places []int
	var values []value.Value
	for range h.rows {
		size, err := binary.ReadUvarint(in)
		if err != nil {
			return err
		}
		h.record = slices.Grow(h.record[:0], int(size))[:size]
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
