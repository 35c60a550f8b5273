package chunkdex_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex"
)

type only[T any] struct {
	X T `parquet:"x"`
}

func rowsOfOne[T any](values ...T) (rows []only[T]) {
	for _, v := range values {
		rows = append(rows, only[T]{v})
	}
	return rows
}

// withLastColumn changes the description of a Parquet file's last column chunk, or the bytes that it points to.
func withLastColumn(file string, change func(meta *format.ColumnMetaData, body []byte)) string {
	content, protocol := []byte(file), new(thrift.CompactProtocol)
	end := len(content) - 8
	start := end - int(binary.LittleEndian.Uint32(content[end:]))
	var footer format.FileMetaData
	ok(0, thrift.Unmarshal(protocol, content[start:end], &footer))
	columns := footer.RowGroups[len(footer.RowGroups)-1].Columns
	change(&columns[len(columns)-1].MetaData, content[:start])
	changed := ok(thrift.Marshal(protocol, &footer))
	return string(binary.LittleEndian.AppendUint32(slices.Concat(content[:start], changed), uint32(len(changed)))) + "PAR1"
}

func withStatistics(file string, statistics format.Statistics) string {
	return withLastColumn(file, func(meta *format.ColumnMetaData, _ []byte) { meta.Statistics = statistics })
}

// TestMisleadingFootersLoseNoRow holds statistics and filters by which other
// readers have skipped rows. Each case is asked of a scan and of an index.
func TestMisleadingFootersLoseNoRow(t *testing.T) {
	double := func(f float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)) }
	int96 := func(day uint32, hour uint64) deprecated.Int96 {
		nanos := hour * 3600e9
		return deprecated.Int96{uint32(nanos), uint32(nanos >> 32), 2460370 + day}
	}
	midnight, noon := int96(1, 0), int96(1, 12)
	long := strings.Repeat("z", 10_000)
	type answers = map[string][]string
	for name, c := range map[string]struct {
		file    string
		answers answers
	}{
		"NaN as both bounds": {
			withStatistics(parquetOf(rowsOfOne(math.NaN(), 4.5, 9)), format.Statistics{MinValue: double(math.NaN()), MaxValue: double(math.NaN())}),
			answers{"x > 5 AND x < 10": {"9"}},
		},
		"NaN outside the bounds": {
			withStatistics(parquetOf(rowsOfOne(6, math.NaN(), 6)), format.Statistics{MinValue: double(6), MaxValue: double(6)}),
			answers{"x != 6": {`"NaN"`}, "x <= 6": {"6", "6"}, "x > 100": {`"NaN"`}},
		},
		"unsigned integers ordered as signed": {
			withStatistics(parquetOf(rowsOfOne[uint32](12, 3e9)), format.Statistics{Min: binary.LittleEndian.AppendUint32(nil, 3e9), Max: []byte{12, 0, 0, 0}}),
			answers{"x = 3000000000": {"3000000000"}, "x > 100": {"3000000000"}, "x < 0": nil},
		},
		"text ordered as signed bytes": {
			withStatistics(parquetOf(rowsOfOne("mango", "mü", "n")), format.Statistics{Min: []byte("mü"), Max: []byte("n")}),
			answers{"x = 'mango'": {`"mango"`}},
		},
		"INT96 ordered as bytes": {
			withStatistics(parquetOf(rowsOfOne(midnight, noon, int96(2, 0))),
				format.Statistics{MinValue: parquet.Int96Value(midnight).Bytes(), MaxValue: parquet.Int96Value(noon).Bytes()}),
			answers{
				"x = '2024-03-01 00:00'": {`"2024-03-01T00:00:00Z"`}, "x = '2024-03-01 12:00'": {`"2024-03-01T12:00:00Z"`},
				"x = '2024-03-02 00:00'": {`"2024-03-02T00:00:00Z"`},
			},
		},
		"no statistics": {
			withStatistics(parquetOf(rowsOfOne("k1", long)), format.Statistics{}),
			answers{"x = 'k1'": {`"k1"`}, "x IS NULL": nil},
		},
		"a wrong count of NULLs": {
			withStatistics(parquetOf(rowsOfOne(new("k1"), nil)), format.Statistics{NullCount: 2}),
			answers{"x IS NOT NULL": {`"k1"`}, "x IS NULL": {"null"}},
		},
		"one row group without statistics": {
			withStatistics(parquetOf(rowsOfOne("m", "z"), parquet.MaxRowsPerRowGroup(1)), format.Statistics{}),
			answers{"x = 'z'": {`"z"`}, "x > 'm'": {`"z"`}},
		},
		"bounds from a reused buffer": {
			withStatistics(parquetOf(rowsOfOne("aa", "zz", "mm")), format.Statistics{MinValue: []byte("mm"), MaxValue: []byte("mm")}),
			answers{"x <= 'aa'": {`"aa"`}, "x >= 'zz'": {`"zz"`}, "x = 'mm'": {`"mm"`}},
		},
		"an empty Bloom filter": {
			withLastColumn(parquetOf(rowsOfOne("k1"), parquet.BloomFilters(parquet.SplitBlockFilter(10, "x"))), func(meta *format.ColumnMetaData, body []byte) {
				const block = 32
				clear(body[meta.BloomFilterOffset+int64(meta.BloomFilterLength)-block:][:block])
			}),
			answers{"x = 'k1'": {`"k1"`}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, def := range []chunkdex.Definition{{}, {Keys: []string{"x"}, ChunkRows: 1}} {
				l := newTestLake(t, nil)
				ds := l.create(def)
				l.put("000000_0", c.file)
				for range 2 {
					for where, values := range c.answers {
						var want []string
						for _, v := range values {
							want = append(want, fmt.Sprintf(`{"x":%s}`, v))
						}
						wantRows(t, ds, byWhere(where), want...)
					}
					ok(ds.Refresh(t.Context(), nil))
				}
			}
		})
	}
}
