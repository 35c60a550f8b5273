package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

type sample struct {
	name string
	file *testFile
	want string // the values of its column x
}

func unhex(s string) []byte {
	b, err := hex.DecodeString(s)
	if err != nil {
		panic(err)
	}
	return b
}

func typeSamples() []sample {
	x := func(physical format.Type) tree { return scalar(required, physical, "x") }
	of := func(name string, field tree, want string, values ...any) sample {
		n := len(rowsOf(want))
		return sample{name, oneColumn(field, int64(n), dataPage(n, "", "", plain(values...))), want}
	}
	cents := &format.DecimalType{Precision: 30, Scale: 2}
	const fixed, hour = format.FixedLenByteArray, int64(3600e9)
	return []sample{
		of("uint32", x(format.Int32).as(deprecated.Uint32), "12 3000000000", 12, uint32(3e9)),
		of("uint8 with its sign extended", x(format.Int32).as(deprecated.Uint8), "200", -56),
		of("uint64", x(format.Int64).as(deprecated.Uint64), "9223372036854775809", uint64(1<<63+1)),
		of("int32", x(format.Int32), "-77 501", -77, 501),
		of("decimal in int32", x(format.Int32).logical(cents), "-0.77 5.01", -77, 501),
		of("decimal in 2 bytes", x(fixed).sized(2).logical(cents), "-0.77 5.01", unhex("ffb301f5")),
		of("decimal in 9 bytes", x(fixed).sized(9).logical(cents), "-0.77 92233720368547758.08 -92233720368547758.09",
			unhex("ffffffffffffffffb3"+"008000000000000000"+"ff7fffffffffffffff")),
		of("decimal in byte arrays", x(format.ByteArray).logical(cents), "-0.77 5.01 0.00", "\xb3", "\x01\xf5", ""),
		of("float16", x(fixed).sized(2).logical(&format.Float16Type{}), `-1.5 65504 5.9604645e-08 "-Infinity" "NaN"`, unhex("00beff7b010000fc017c")),
		of("int96", x(format.Int96), `"2024-03-01T00:00:00Z" "2024-03-01T12:00:00Z" "0001-01-01T00:00:00.000000001Z" "9999-12-31T23:00:00Z"`,
			int64(0), 2460371, 12*hour, 2460371, int64(1), 1721426, 23*hour, 5373484),
		of("old milliseconds", x(format.Int64).as(deprecated.TimestampMillis), `"1969-12-31T23:59:59.999Z"`, int64(-1)),
		of("old time", x(format.Int32).as(deprecated.TimeMillis), `"00:00:01.5"`, 1500),
		of("date", x(format.Int32).as(deprecated.Date), `"1969-12-31"`, -1),
		of("uuid", x(fixed).sized(16).logical(&format.UUIDType{}), `"e0000000-0000-4000-8000-000000000009"`, unhex("e0000000000040008000000000000009")),
		of("binary", x(format.ByteArray), `"9f00ff41"`, "\x9f\x00\xff\x41"),
		of("enum", x(format.ByteArray).as(deprecated.Enum), `"RED"`, "RED"),
		of("json", x(format.ByteArray).as(deprecated.Json), `"[1]"`, "[1]"),
		of("an annotation that does not suit", x(format.Int32).logical(&format.UUIDType{}), "7", 7),
	}
}

func shapeSamples() []sample {
	n := func(repetition format.FieldRepetitionType) tree { return scalar(repetition, format.Int32, "n") }
	list := func(inner tree) tree { return group(optional, "x", inner).as(deprecated.List) }
	twoLevels := dataPage(4, "0100", "2210", plain(1, 2))
	const structs = `[{"n":1},{"n":2}] [] null`
	return []sample{
		{"three levels", oneColumn(list(group(repeated, "bag", n(optional))), 3, dataPage(4, "0100", "3210", plain(1))), "[1,null] [] null"},
		{"two levels", oneColumn(list(n(repeated)), 3, twoLevels), "[1,2] [] null"},
		{"array", oneColumn(list(group(repeated, "array", n(required))), 3, twoLevels), structs},
		{"tuple", oneColumn(list(group(repeated, "x_tuple", n(required))), 3, twoLevels), structs},
		{"two fields", newFile(list(group(repeated, "e", n(required), scalar(required, format.Int32, "m")))).rows(3, pages{twoLevels}, pages{twoLevels}),
			`[{"n":1,"m":1},{"n":2,"m":2}] [] null`},
		{"two levels twice", oneColumn(list(group(repeated, "array", n(repeated)).as(deprecated.List)), 1, dataPage(3, "021", "332", plain(1, 2))), "[[1,2],[]]"},
		{"repeated with no list", oneColumn(scalar(repeated, format.Int32, "x"), 2, dataPage(3, "010", "110", plain(1, 2))), "[1,2] []"},
		{"old map", newFile(group(optional, "x", group(repeated, "map", n(required), n(optional))).as(deprecated.MapKeyValue)).
			rows(3, pages{twoLevels}, pages{dataPage(4, "0100", "3210", plain(9))}), `{"1":9,"2":null} {} null`},
		{"an empty group", oneColumn(group(required, "x", group(optional, "none"), n(optional)), 2, dataPage(2, "", "10", plain(1))), `{"n":1} {"n":null}`},
		{"pages that split rows", newFile(group(required, "x", n(required), scalar(repeated, format.ByteArray, "tags").as(deprecated.UTF8))).rows(2,
			pages{dataPage(2, "", "", plain(1, 2))},
			pages{dataPage(2, "01", "11", plain("a", "b")), dataPage(2, "10", "11", plain("c", "d")), dataPage(2, "11", "11", plain("e", "f"))}),
			`{"n":1,"tags":["a","b","c"]} {"n":2,"tags":["d","e","f"]}`},
	}
}

func pageSamples() []sample {
	word := func() tree { return scalar(optional, format.ByteArray, "x").as(deprecated.UTF8) }
	fallback := func() *testFile {
		return oneColumn(word(), 7, dictionaryPage("a", "b"), codesPage("101", "10"), newPage(format.IndexPage, []byte{1}),
			dataPage(0, "", "", nil), dataPage(2, "", "01", plain("c")), codesPage("01", "1"))
	}
	const words = `"b" null "a" null "c" null "b"`
	bitPacked := dataPage(3, "", "", append([]byte{0b110_00000}, plain("a", "b")...))
	bitPacked.DataPageHeader.V.DefinitionLevelEncoding = format.BitPacked

	booleans := dictionaryPage([]byte{0b10})
	booleans.DictionaryPageHeader.V.NumValues = 2

	compressed := func(body []byte) *testFile {
		p := dataPage(1, "", "", body)
		p.UncompressedPageSize = 4
		return oneColumn(scalar(required, format.Int32, "x"), 1, p).codec(format.Lz4)
	}
	var frame bytes.Buffer
	w := lz4.NewWriter(&frame)
	if _, err := w.Write(plain(7)); err != nil || w.Close() != nil {
		panic(err)
	}
	return []sample{
		{"dictionary and plain pages", fallback(), words},
		{"a wrong dictionary offset", fallback().with(func(c *format.ColumnChunk) { c.MetaData.DictionaryPageOffset = 30 }), words},
		{"a length without the dictionary's header", fallback().with(func(c *format.ColumnChunk) { c.MetaData.TotalCompressedSize -= 13 }), words},
		{"a second dictionary", oneColumn(word(), 3, dictionaryPage("a"), codesPage("1", "0"), dictionaryPage("b"), codesPage("11", "00")), `"a" "b" "b"`},
		{"entries used in order, and then again", oneColumn(word(), 7, dictionaryPage("a", "b", "c", "d"), codesPage("101", "01"), codesPage("1111", "2132")), `"a" null "b" "c" "b" "d" "c"`},
		{"a dictionary of int32", oneColumn(scalar(required, format.Int32, "x"), 3, dictionaryPage(-5, 6), codesPage("", "101")), "6 -5 6"},
		{"a dictionary of uint32", oneColumn(scalar(required, format.Int32, "x").as(deprecated.Uint32), 2, dictionaryPage(uint32(3e9)), codesPage("", "00")), "3000000000 3000000000"},
		{"a dictionary of booleans", oneColumn(scalar(required, format.Boolean, "x"), 3, booleans, codesPage("", "101")), "true false true"},
		{"an empty dictionary", oneColumn(word(), 2, dictionaryPage(), codesPage("00", "")), "null null"},
		{"an empty row group", fallback().rows(0, pages{}).rows(1, pages{dictionaryPage("z"), codesPage("1", "0")}), words + ` "z"`},
		{"bit-packed levels", oneColumn(word(), 3, bitPacked), `"a" "b" null`},
		{"an LZ4 block", compressed(unhex("4007000000")), "7"},
		{"an LZ4 frame", compressed(frame.Bytes()), "7"},
		{"Hadoop's LZ4 in two blocks", compressed(unhex("00000004" + "00000003200700" + "00000003200000")), "7"},
		{"codecs that differ by row group", compressed(unhex("4007000000")).rows(1, pages{dataPage(1, "", "", plain(8))}), "7 8"},
	}
}

func samples() []sample { return slices.Concat(typeSamples(), shapeSamples(), pageSamples()) }

func TestSamples(t *testing.T) {
	for _, s := range samples() {
		t.Run(s.name, func(t *testing.T) { wantRows(t, s.file.bytes(), rowsOf(s.want)...) })
	}
}

// wantRows checks a file's rows, as JSON, in chunks of every size.
func wantRows(t *testing.T, content []byte, want ...string) {
	t.Helper()
	for rows := range int64(len(want) + 1) {
		if got := chunktest.JSON(chunktest.Check(t, Format, content, chunks.Options{ChunkRows: rows})); !slices.Equal(got, want) {
			t.Fatalf("in chunks of %d rows\n got %s\nwant %s", rows, got, want)
		}
	}
}

func scanAll(t testing.TB, content []byte, chunkRows int64) *chunktest.Sink {
	t.Helper()
	sink, err := chunktest.Scan(Format, content, chunks.Options{ChunkRows: chunkRows})
	if err != nil {
		t.Fatal(err)
	}
	return sink
}

func TestFilesWithoutRows(t *testing.T) {
	got := scanAll(t, newFile(scalar(optional, format.Double, "x")).bytes(), 0)
	if len(got.Chunks) > 0 || len(got.Fields) != 1 || got.Fields[0].Type.Kind != value.Float64 {
		t.Errorf("no rows gave %+v", got)
	}
	if got := scanAll(t, newFile().rows(1<<50).bytes(), 0); len(got.Chunks) > 0 {
		t.Errorf("no columns gave %+v", got)
	}
}

func TestAFooterLongerThanTheFirstRead(t *testing.T) {
	name := strings.Repeat("x", footerGuess)
	wantRows(t, oneColumn(scalar(required, format.Int32, name), 1, dataPage(1, "", "", plain(7))).bytes(), `{"`+name+`":7}`)
}

// batchSink passes batches to a function.
type batchSink func(*value.Batch) error

func (s batchSink) Batch(b *value.Batch) error { return s(b) }
func (batchSink) EndChunk(chunks.Chunk) error  { return nil }

func TestADictNeverChanges(t *testing.T) {
	file := newFile(scalar(required, format.FixedLenByteArray, "x").sized(4))
	for i := range 3 {
		p := dictionaryPage(i)
		p.body, p.CompressedPageSize = append([]byte{0x40}, p.body...), 5
		codes := codesPage("", "00")
		codes.body = append([]byte{byte(len(codes.body) << 4)}, codes.body...)
		codes.CompressedPageSize = int32(len(codes.body))
		file.rows(2, pages{p, codes}).codec(format.Lz4Raw)
	}
	var dicts []*value.Vector
	err := Format.Scan(t.Context(), chunks.InMemory("", file.bytes()), chunks.Options{}, nil, batchSink(func(b *value.Batch) error {
		if b.Rows > 0 {
			dicts = append(dicts, b.Columns[0].Dict)
		}
		return nil
	}))
	if err != nil || len(dicts) != 3 {
		t.Fatalf("got %d batches and %v", len(dicts), err)
	}
	for i, dict := range dicts {
		if got := binary.LittleEndian.Uint32(dict.At(0).Bytes()); got != uint32(i) {
			t.Errorf("dictionary %d now holds %d", i, got)
		}
	}
}

func TestAFaultInAnUnusedEntryOfADictionaryFailsTheScan(t *testing.T) {
	cut := dictionaryPage("a", "b")
	cut.body[5] = 9 // the second entry's length
	cents := &format.DecimalType{Precision: 30, Scale: 2}
	for name, file := range map[string]*testFile{
		"cut short":      oneColumn(scalar(required, format.ByteArray, "x"), 1, cut, codesPage("", "0")),
		"a long decimal": oneColumn(scalar(required, format.ByteArray, "x").logical(cents), 1, dictionaryPage("a", strings.Repeat("b", 2000)), codesPage("", "0")),
	} {
		if got, err := chunktest.Scan(Format, file.bytes(), chunks.Options{}); err == nil || !strings.Contains(err.Error(), "page at byte 4:") || len(got.Rows) > 0 {
			t.Errorf("%s: %d rows, and %v", name, len(got.Rows), err)
		}
	}
}

// keepingSink keeps all that a sink may: chunks, names, types and Dicts.
type keepingSink struct{ kept []any }

func (s *keepingSink) Batch(b *value.Batch) error {
	for _, v := range b.Columns {
		s.kept = append(s.kept, v.Name, v.Type, v.Dict)
	}
	return nil
}

func (s *keepingSink) EndChunk(c chunks.Chunk) error {
	s.kept = append(s.kept, c)
	return nil
}

// The memory that holds a file is reused as soon as its scan has ended.
func TestAScanHandsOutNoneOfTheFilesBytesToKeep(t *testing.T) {
	for _, s := range samples() {
		var intact, overwritten keepingSink
		content := s.file.bytes()
		for sink, content := range map[*keepingSink][]byte{&intact: bytes.Clone(content), &overwritten: content} {
			if err := Format.Scan(t.Context(), chunks.InMemory("", content), chunks.Options{}, nil, sink); err != nil {
				t.Fatal(err)
			}
		}
		if clear(content); !reflect.DeepEqual(intact, overwritten) {
			t.Errorf("%s: what was kept has changed with the file's memory", s.name)
		}
	}
}

func TestStoredBytesAreAsDocumented(t *testing.T) {
	file := newFile(scalar(required, format.Int32, "n"), scalar(optional, format.ByteArray, "s").as(deprecated.UTF8)).
		rows(3, pages{dataPage(3, "", "", plain(1, 2, 3))}, pages{dictionaryPage("a", "b"), codesPage("1", "0"), codesPage("01", "1")})
	doc, err := os.ReadFile("../../docs/spec/parquet.md")
	if err != nil {
		t.Fatal(err)
	}
	stored, name := map[string][]byte{}, ""
	for line := range strings.Lines(strings.Split(string(doc), "```")[1]) {
		if digits, _, commented := strings.Cut(line, "   "); commented {
			stored[name] = append(stored[name], unhex(strings.ReplaceAll(digits, " ", ""))...)
		} else {
			name = strings.TrimSpace(line)
		}
	}
	got := scanAll(t, file.bytes(), 2).Chunks[1]
	if !bytes.Equal(got.Layout, stored["layout"]) || !bytes.Equal(got.Locator, stored["locator"]) {
		t.Errorf("the layout is % x and the locator % x", got.Layout, got.Locator)
	}
}
