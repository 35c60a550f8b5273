//go:build cgo

package duck

import (
	"cmp"
	"sync"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// heapBytes is how much text gathers before DuckDB takes it.
const heapBytes = 1 << 20

var heaps = sync.Pool{New: func() any { return new([]byte) }}

func (v *Vector) putString(row int, text []byte) {
	if v.t.Kind != value.Binary {
		text = validText(text)
	}
	entry := slot[stringEntry](v.data, row)
	*entry = stringEntry{length: uint32(len(text))}
	if len(text) <= inlineBytes {
		copy(entry.inline()[:], text)
		return
	}
	if v.heap == nil {
		v.heap, v.pending = heaps.Get().(*[]byte), row
	}
	entry.prefix, entry.rest = [4]byte(text), uint64(len(*v.heap))
	if *v.heap = append(*v.heap, text...); len(*v.heap) > heapBytes {
		v.handOver(row + 1)
	}
}

// handOver gives DuckDB the heap as one string, which the vector then owns, and
// points the entries before row end into that.
func (v *Vector) handOver(end int) {
	if len(*v.heap) == 0 {
		return
	}
	entries := unsafe.Slice(slot[stringEntry](v.data, v.pending), end-v.pending)
	first := entries[0]
	capi.UnsafeVectorAssignStringElementLen(v.vector, capi.IdxT(v.pending), *v.heap)
	address := entries[0].rest
	entries[0] = first
	for i := range entries {
		if entries[i].length > inlineBytes {
			entries[i].rest += address
		}
	}
	*v.heap, v.pending = (*v.heap)[:0], end
}

// AppendRows appends some rows of a column whose storage needs no converting
// for the vector's type. Otherwise it does nothing and reports false.
func (v *Vector) AppendRows(from *value.Vector, rows []int32) bool {
	stored := cmp.Or(from.Dict, from)
	source, t := stored.Type, v.t
	switch {
	case len(stored.Ints) > 0 && v.width > 0 && source.Kind == t.Kind && source.Scale == t.Scale:
		v.copyInts(from, stored.Ints, rows)
	case len(stored.Floats) > 0 && t.Kind == value.Float64:
		gather(unsafe.Slice(slot[float64](v.data, v.rows), len(rows)), stored.Floats, from, rows)
	case len(stored.Floats) > 0 && t.Kind == value.Float32:
		gather(unsafe.Slice(slot[float32](v.data, v.rows), len(rows)), stored.Floats, from, rows)
	case len(stored.Offsets) > 0 && (t.Kind == value.Text && source.Kind == value.Cell || source.Kind == t.Kind && (t.Kind == value.Text || t.Kind == value.Binary)):
		v.copyStrings(from, stored, rows)
	default:
		return false
	}
	if from.Nulls != nil {
		for i, row := range rows {
			if from.Nulls[row] {
				v.markNull(v.rows + i)
			}
		}
	}
	v.rows += len(rows)
	return true
}

func (v *Vector) copyInts(from *value.Vector, ints []int64, rows []int32) {
	switch v.width {
	case 1:
		gather(unsafe.Slice(slot[int8](v.data, v.rows), len(rows)), ints, from, rows)
	case 2:
		gather(unsafe.Slice(slot[int16](v.data, v.rows), len(rows)), ints, from, rows)
	case 4:
		gather(unsafe.Slice(slot[int32](v.data, v.rows), len(rows)), ints, from, rows)
	case 8:
		gather(unsafe.Slice(slot[int64](v.data, v.rows), len(rows)), ints, from, rows)
	default:
		narrow := make([]int64, len(rows))
		gather(narrow, ints, from, rows)
		for i, n := range narrow {
			*slot[hugeint](v.data, v.rows+i) = hugeint{uint64(n), n >> 63}
		}
	}
}

type number interface {
	int8 | int16 | int32 | int64 | float32 | float64
}

// gather copies rows from stored, which is the storage of from or of its dictionary.
func gather[To, From number](to []To, stored []From, from *value.Vector, rows []int32) {
	to = to[:len(rows)]
	switch codes := from.Codes; {
	case from.Dict == nil:
		for i, row := range rows {
			to[i] = To(stored[row])
		}
	case from.Nulls == nil:
		for i, row := range rows {
			to[i] = To(stored[codes[row]])
		}
	default:
		for i, row := range rows {
			if to[i] = 0; !from.Nulls[row] {
				to[i] = To(stored[codes[row]])
			}
		}
	}
}

// fewEntries is the size up to which a dictionary's entries are each made once in a call.
const fewEntries = 256

func (v *Vector) copyStrings(from, stored *value.Vector, rows []int32) {
	entries := unsafe.Slice(slot[stringEntry](v.data, v.rows), len(rows))
	var made [fewEntries]int32 // for each code, one more than the place of an entry to copy
	few := from.Dict != nil && len(stored.Offsets) <= fewEntries
	for i, row := range rows {
		if from.Nulls != nil && from.Nulls[row] {
			entries[i] = stringEntry{}
			continue
		}
		if from.Dict != nil {
			row = from.Codes[row]
		}
		// An entry from before the last hand-over already holds an address.
		if few && made[row] > 0 && v.rows+int(made[row]) > v.pending {
			entries[i] = entries[made[row]-1]
			continue
		}
		v.putString(v.rows+i, stored.Data[stored.Offsets[row]:stored.Offsets[row+1]])
		if few {
			made[row] = int32(i + 1)
		}
	}
}
