package covering

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	parquetMagic = "PAR1"
	// A stripe is row groups laid out column by column, so that a scan of a few
	// columns takes few requests and reads no others.
	stripeBytes    = 8 << 20
	maxObjectBytes = 256 << 20
	// maxNarrow is the largest number whose differences are spelt alike in 32 bits and in 64.
	maxNarrow = 1 << 28
)

// An objectWriter writes one Parquet file. Its columns are those of all its
// row groups' shapes, and a row group is NULL in the ones that its shape lacks.
type objectWriter struct {
	out    spool.Buffer
	groups []placed
	leaves []leaf
	byID   map[string]int

	stripe     []*draft // the last of groups, not yet written
	stripeSize int
}

// A leaf is a column of the file.
type leaf struct {
	field
	wide bool
}

type placed struct {
	*Group
	leaves []int // of each field
}

func (o *objectWriter) add(group *Group, g *draft) error {
	if o.byID == nil {
		o.byID = map[string]int{}
		o.out.Append([]byte(parquetMagic))
	}
	p := placed{Group: group}
	for i, f := range g.fields {
		id := string(f.append(nil))
		at, known := o.byID[id]
		for known && slices.Contains(p.leaves, at) { // a file may have two columns of one name
			id += "+"
			at, known = o.byID[id]
		}
		if !known {
			at, o.byID[id], o.leaves = len(o.leaves), len(o.leaves), append(o.leaves, leaf{field: f})
		}
		o.leaves[at].wide = o.leaves[at].wide || g.wide[i]
		p.leaves, o.stripeSize = append(p.leaves, at), o.stripeSize+len(g.chunks[i])
	}
	o.groups, o.stripe = append(o.groups, p), append(o.stripe, g)
	if o.stripeSize >= stripeBytes {
		o.flush()
	}
	return o.out.Err()
}

// put appends data to the file, and returns where it begins.
func (o *objectWriter) put(data []byte) int64 {
	o.out.Append(data)
	return o.out.Size() - int64(len(data))
}

func (o *objectWriter) flush() {
	groups, widest := o.groups[len(o.groups)-len(o.stripe):], 0
	for i, g := range o.stripe {
		groups[i].filter.Offset, widest = o.put(g.keys), max(widest, len(g.chunks))
	}
	// Row numbers go last, since SQL does not read them.
	order := []int{chunkField}
	for c := originFields; c < widest; c++ {
		order = append(order, c)
	}
	for _, c := range append(order, rowField) {
		for i, g := range o.stripe {
			if c < len(g.chunks) {
				groups[i].columns[c].offset = o.put(g.chunks[c])
			}
		}
	}
	o.stripe, o.stripeSize = nil, 0
}

// finish writes what only other programs read: the columns of NULLs, and the footer.
func (o *objectWriter) finish() error {
	o.flush()
	footer := format.FileMetaData{Version: 2, CreatedBy: "chunkdex"}
	footer.Schema = append(footer.Schema, format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(o.leaves)))})
	taken := map[string]bool{}
	for _, l := range o.leaves {
		element := l.element()
		for name, n := element.Name, 2; taken[strings.ToLower(element.Name)]; n++ {
			element.Name = fmt.Sprintf("%s#%d", name, n)
		}
		footer.Schema, taken[strings.ToLower(element.Name)] = append(footer.Schema, element), true
	}
	var e codec
	for _, g := range o.groups {
		group := format.RowGroup{NumRows: int64(g.rows), Ordinal: int16(len(footer.RowGroups))}
		for at := range o.leaves {
			var l locator
			if c := slices.Index(g.leaves, at); c >= 0 {
				l = g.columns[c]
			} else {
				var chunk []byte
				chunk, l = e.encode(&column{rows: g.rows, nulls: slices.Repeat([]bool{true}, g.rows), offsets: []uint32{0}}, &o.leaves[at].field)
				l.offset = o.put(chunk)
			}
			metadata := l.metadata(&footer.Schema[1+at], o.leaves[at].storage, g.rows)
			group.Columns = append(group.Columns, format.ColumnChunk{MetaData: metadata})
			group.TotalByteSize += metadata.TotalUncompressedSize
		}
		footer.RowGroups, footer.NumRows = append(footer.RowGroups, group), footer.NumRows+group.NumRows
	}
	data := marshal(&footer)
	o.out.Append(append(binary.LittleEndian.AppendUint32(data, uint32(len(data))), parquetMagic...))
	return o.out.Err()
}

func (l *locator) metadata(element *format.SchemaElement, as storage, rows int) format.ColumnMetaData {
	m := format.ColumnMetaData{
		Type: element.Type.V, Encoding: []format.Encoding{format.RLE, l.encoding(as)}, PathInSchema: []string{element.Name},
		Codec: format.Zstd, NumValues: int64(rows), DataPageOffset: l.offset + l.dictionary.length(),
		TotalCompressedSize: l.span().Length, TotalUncompressedSize: l.dictionary.header + l.dictionary.size + l.data.header + l.data.size,
	}
	switch l.encoding(as) {
	case format.DeltaBinaryPacked:
		m.Codec = format.Uncompressed
	case format.RLEDictionary:
		m.DictionaryPageOffset, m.Encoding = l.offset, append(m.Encoding, format.Plain)
	}
	return m
}

var timeUnits = map[int]format.TimeUnitValue{3: &format.MilliSeconds{}, 6: &format.MicroSeconds{}, 9: &format.NanoSeconds{}}

// element returns the nearest Parquet type that the leaf's storage allows.
func (l *leaf) element() format.SchemaElement {
	const int64Digits = 18
	physical, t := format.Int64, l.typ
	var logical format.LogicalTypeValue
	switch unit := (format.TimeUnit{Value: timeUnits[t.Scale]}); {
	case l.storage == asFloats:
		physical = format.Double
	case l.storage != asInts:
		if physical = format.ByteArray; l.storage != asValues && t.Kind != value.Binary && t.Kind != value.UUID {
			logical = &format.StringType{}
		}
	case !l.wide:
		physical, logical = format.Int32, &format.DateType{}
	case t.Kind == value.Uint:
		logical = &format.IntType{BitWidth: 64}
	case t.Kind == value.Decimal && t.Scale >= 0 && t.Scale <= int64Digits:
		logical = &format.DecimalType{Scale: int32(t.Scale), Precision: int32(min(max(cmp.Or(t.Precision, int64Digits), t.Scale), int64Digits))}
	case t.Kind == value.Timestamp && unit.Value != nil:
		logical = &format.TimestampType{IsAdjustedToUTC: t.Zoned, Unit: unit}
	case t.Kind == value.Time && t.Scale > 3 && unit.Value != nil:
		logical = &format.TimeType{Unit: unit}
	}
	return format.SchemaElement{
		Name: strings.ToValidUTF8(l.name, "?"), Type: thrift.New(physical), RepetitionType: thrift.New(format.Optional),
		LogicalType: format.LogicalType{Value: logical},
	}
}
