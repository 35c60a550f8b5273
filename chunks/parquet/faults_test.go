package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/wire"
)

func wantFault(t *testing.T, content []byte, cause string) *chunktest.Sink {
	t.Helper()
	sink, err := chunktest.Scan(Format, content, chunks.Options{})
	if _, ok := errors.AsType[*chunks.FormatError](err); !ok || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got the error %v, want a fault with %q", err, cause)
	}
	return sink
}

func detect(content []byte) bool {
	return Format.Detect(content[:min(64, len(content))], content[max(0, len(content)-64):])
}

func TestRefusals(t *testing.T) {
	x := func(repetition format.FieldRepetitionType) tree { return scalar(repetition, format.Int32, "x") }
	one := func() *testFile { return oneColumn(x(required), 1, dataPage(1, "", "", plain(7))) }
	claiming := func(size int32, codec format.CompressionCodec, body []byte) *testFile {
		p := dataPage(1, "", "", body)
		p.UncompressedPageSize = size
		return oneColumn(x(required), 1, p).codec(codec)
	}
	signed := one()
	signed.EncryptionAlgorithm.Value = &format.AesGcmV1{}
	deep := x(required)
	for range maxSchemaDepth {
		deep = group(required, "g", deep)
	}
	huge := dictionaryPage(1)
	huge.DictionaryPageHeader.V.NumValues = 1 << 30
	zeros := newPage(format.DictionaryPage, make([]byte, 2<<20))
	zeros.DictionaryPageHeader.V.NumValues, zeros.DictionaryPageHeader.Valid = 2<<20, true
	encoder, _ := zstd.NewWriter(nil)
	for _, c := range []struct {
		cause string
		file  *testFile
	}{
		{"encrypted", signed},
		{"encrypted", one().with(func(c *format.ColumnChunk) { c.EncryptedColumnMetadata = []byte{1} })},
		{"LZO", one().codec(format.LZO)},
		{"codec 99", one().codec(99)},
		{"encoding 99", oneColumn(x(required), 1, dataPage(1, "", "", plain(7)).encoded(99))},
		{"summary file", one().with(func(c *format.ColumnChunk) { c.FilePath, c.MetaData.DataPageOffset = "part-0", 1000 })},
		{"lies outside", one().with(func(c *format.ColumnChunk) { c.MetaData.TotalCompressedSize = 1 << 62 })},
		{"but the schema has 2", newFile(x(required), x(required)).rows(1, pages{dataPage(1, "", "", plain(7))})},
		{"has 2 rows", oneColumn(x(required), 2, dataPage(1, "", "", plain(7)))},
		{"wrong number of rows", oneColumn(x(required), 0, dataPage(1, "", "", plain(7)))},
		{"more rows than", oneColumn(x(required), 1, dataPage(2, "", "", plain(7, 8)))},
		{"more rows than", oneColumn(x(repeated), 1, dataPage(2, "00", "11", plain(7, 8)))},
		{"ends before", oneColumn(x(repeated), 2, dataPage(2, "01", "11", plain(7, 8)))},
		{"fewer values", oneColumn(x(required), 2, dataPage(2, "", "", plain(7)))},
		{"levels", oneColumn(x(optional), 1, dataPage(1, "", "2", plain(7)))},
		{"levels", oneColumn(x(repeated), 1, dataPage(1, "1", "1", plain(7)))},
		{"levels", newFile(group(optional, "g", x(required), x(required))).rows(1, pages{dataPage(1, "", "0", nil)}, pages{dataPage(1, "", "1", plain(7))})},
		{"dictionary lacks", oneColumn(x(required), 1, dictionaryPage(7), codesPage("", "1"))},
		{"dictionary lacks", oneColumn(scalar(required, format.ByteArray, "x"), 1, dictionaryPage("a"), codesPage("", "1"))},
		{"dictionary lacks", oneColumn(scalar(required, format.ByteArray, "x"), 2, dictionaryPage("a"), codesPage("", "01"))},
		{"dictionary lacks", oneColumn(scalar(required, format.Int64, "x"), 1, dictionaryPage(int64(7)), codesPage("", "1"))},
		{"dictionary lacks", oneColumn(x(required), 1, codesPage("", "0"))},
		{"fewer values", oneColumn(x(required), 1, huge, codesPage("", "0"))},
		{"entries decode to more", oneColumn(scalar(required, format.FixedLenByteArray, "x").sized(1).logical(&format.DecimalType{Scale: 999}), 1, zeros, codesPage("", "0"))},
		{"the limit is 1073741824", claiming(maxPageBytes+1, format.Snappy, plain(7))},
		{"decompress", claiming(maxPageBytes, format.Snappy, plain(7))},
		{"decompress", claiming(maxPageBytes, format.Zstd, encoder.EncodeAll(plain(7), nil))},
		{"decompress", claiming(4, format.Zstd, encoder.EncodeAll(make([]byte, 1<<20), nil))},
		{"limit of 128 levels", newFile(deep)},
		{"limit of 100000 columns", newFile(slices.Repeat([]tree{x(required)}, maxSchemaFields+1)...)},
		{"the limit is 1000", newFile(x(required).logical(&format.DecimalType{Scale: 1 << 30}))},
		{"the limit is 1024", oneColumn(scalar(required, format.ByteArray, "x").logical(&format.DecimalType{Precision: 9}), 1,
			dataPage(1, "", "", plain(strings.Repeat("a", maxDecimalBytes+1))))},
	} {
		t.Run(c.cause, func(t *testing.T) {
			content := c.file.bytes()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			wantFault(t, content, c.cause)
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 100<<20 {
				t.Errorf("refusing it allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
			}
		})
	}
	wantFault(t, []byte("PARE\x20\x00\x00\x00\x00\x00\x00\x00PARE"), "encrypted")
}

func TestAnEndlessRowIsRefused(t *testing.T) {
	const entries = 1 << 30
	ones := func(n uint64) string { return string(binary.AppendUvarint(nil, n<<1)) + "\x01" }
	endless := dataPage(entries, "", "", plain(string(runs("0"))+ones(entries-1), ones(entries)))
	list := group(repeated, "x", scalar(optional, format.Int32, "n"))
	wantFault(t, oneColumn(list, 1, endless).bytes(), "nested values")
}

func TestCorpusEncryptedFile(t *testing.T) {
	content := chunktest.ReadFile(t, chunktest.Corpus(t, "parquet/*.encrypted")[0])
	if wantFault(t, content, "encrypted"); !detect(content) {
		t.Error("it is not detected")
	}
}

func TestTruncatedFilesSaySo(t *testing.T) {
	content := pageSamples()[0].file.bytes()
	for size := len(magic); size < len(content); size++ {
		if wantFault(t, content[:size], "truncated"); !detect(content[:size]) {
			t.Fatalf("the first %d bytes are not detected", size)
		}
	}
}

func TestTextIsNotDetected(t *testing.T) {
	for _, text := range []string{"", "PAR", "PAR1,PAR2\n1,2\n", "PAR1\tx\n1\tPAR1", "PAR1\nvalue\nPAR1", "PAR1\x01PAR2\n", "PARENT,CHILD\n"} {
		if detect([]byte(text)) {
			t.Errorf("%q is detected", text)
		}
	}
}

func TestRowsBeforeAFaultMakeAChunk(t *testing.T) {
	good, bad := dataPage(2, "", "", plain(1, 2)), dataPage(1, "", "", plain(3))
	good.CRC, bad.CRC = int32(crc32.ChecksumIEEE(good.body)), 1
	content := oneColumn(scalar(required, format.Int32, "x"), 3, good, bad).bytes()
	sink := wantFault(t, content, "checksum")
	rows, err := chunktest.Read(Format, chunktest.NewFile(content), sink.Chunks, nil)
	if got := chunktest.JSON(rows); err != nil || !slices.Equal(got, rowsOf("1 2")) {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestDamagedDescriptions(t *testing.T) {
	good := scanAll(t, pageSamples()[0].file.bytes(), 0).Chunks[0]
	for _, c := range []chunks.Chunk{
		{Locator: good.Locator}, {Layout: good.Layout},
		{Layout: append([]byte{layoutVersion + 1}, good.Layout[1:]...), Locator: good.Locator},
		{Layout: good.Layout, Locator: append(slices.Clone(good.Locator), 0)},
	} {
		if _, _, err := Format.Ranges(c, nil); !errors.Is(err, wire.ErrCorrupt) {
			t.Errorf("%x and %x gave %v", c.Layout, c.Locator, err)
		}
	}
}
