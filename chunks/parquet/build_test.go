package parquet

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// This file makes Parquet files page by page, for shapes and faults that no
// writer at hand produces.

const (
	required = format.Required
	optional = format.Optional
	repeated = format.Repeated
)

type tree []format.SchemaElement

func scalar(repetition format.FieldRepetitionType, physical format.Type, name string) tree {
	return tree{{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(physical)}}
}

func group(repetition format.FieldRepetitionType, name string, fields ...tree) tree {
	head := tree{{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(len(fields)))}}
	return append(head, slices.Concat(fields...)...)
}

func (t tree) as(converted deprecated.ConvertedType) tree {
	t[0].ConvertedType = thrift.New(converted)
	return t
}

func (t tree) logical(logical format.LogicalTypeValue) tree {
	t[0].LogicalType.Value = logical
	return t
}

func (t tree) sized(length int32) tree {
	t[0].TypeLength = thrift.New(length)
	return t
}

func marshal(v any) []byte {
	out, err := thrift.Marshal(new(thrift.CompactProtocol), v)
	if err != nil {
		panic(err)
	}
	return out
}

func plain(values ...any) (out []byte) {
	for _, v := range values {
		switch v := v.(type) {
		case int:
			out = binary.LittleEndian.AppendUint32(out, uint32(v))
		case string:
			out = append(append(out, plain(len(v))...), v...)
		default:
			out, _ = binary.Append(out, binary.LittleEndian, v)
		}
	}
	return out
}

// runs encodes each digit as a run of one.
func runs(digits string) (out []byte) {
	for _, digit := range []byte(digits) {
		out = append(out, 2, digit-'0')
	}
	return out
}

type testPage struct {
	format.PageHeader
	body []byte
}

func newPage(kind format.PageType, body []byte) testPage {
	return testPage{format.PageHeader{Type: kind, UncompressedPageSize: int32(len(body)), CompressedPageSize: int32(len(body))}, body}
}

// dataPage makes a version 1 page. reps and defs have a digit for each entry, or are empty.
func dataPage(entries int, reps, defs string, values []byte) testPage {
	var body []byte
	for _, levels := range []string{reps, defs} {
		if levels != "" {
			body = append(body, plain(string(runs(levels)))...)
		}
	}
	p := newPage(format.DataPage, append(body, values...))
	p.DataPageHeader = thrift.New(format.DataPageHeader{
		NumValues: int32(entries), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})
	return p
}

func (p testPage) encoded(encoding format.Encoding) testPage {
	p.DataPageHeader.V.Encoding = encoding
	return p
}

func dictionaryPage(values ...any) testPage {
	p := newPage(format.DictionaryPage, plain(values...))
	p.DictionaryPageHeader = thrift.New(format.DictionaryPageHeader{NumValues: int32(len(values))})
	return p
}

func codesPage(defs, codes string) testPage {
	return dataPage(max(len(defs), len(codes)), "", defs, append([]byte{4}, runs(codes)...)).encoded(format.RLEDictionary)
}

type testFile struct {
	data []byte
	format.FileMetaData
}

func newFile(fields ...tree) *testFile {
	f := &testFile{data: []byte(magic)}
	f.Version, f.Schema = 1, thrift.Slice[format.SchemaElement](group(required, "root", fields...))
	f.RowGroups = thrift.Slice[format.RowGroup]{}
	return f
}

type pages []testPage

// rows adds a row group with the pages of each leaf.
func (f *testFile) rows(rows int64, leaves ...pages) *testFile {
	group := format.RowGroup{NumRows: rows}
	for _, leaf := range leaves {
		meta := format.ColumnMetaData{DataPageOffset: int64(len(f.data))}
		for _, p := range leaf {
			f.data = append(append(f.data, marshal(&p.PageHeader)...), p.body...)
			meta.NumValues += int64(p.DataPageHeader.V.NumValues)
		}
		meta.TotalCompressedSize = int64(len(f.data)) - meta.DataPageOffset
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
	}
	f.RowGroups, f.NumRows = append(f.RowGroups, group), f.NumRows+rows
	return f
}

// with changes the first column chunk of the last row group.
func (f *testFile) with(change func(*format.ColumnChunk)) *testFile {
	change(&f.RowGroups[len(f.RowGroups)-1].Columns[0])
	return f
}

func (f *testFile) codec(codec format.CompressionCodec) *testFile {
	return f.with(func(c *format.ColumnChunk) { c.MetaData.Codec = codec })
}

func (f *testFile) bytes() []byte {
	footer := marshal(&f.FileMetaData)
	return slices.Concat(f.data, footer, plain(len(footer)), []byte(magic))
}

// oneColumn is a file with one leaf and one row group.
func oneColumn(field tree, rows int64, leaf ...testPage) *testFile {
	return newFile(field).rows(rows, leaf)
}

// rowsOf returns the rows of a file with the one column x.
func rowsOf(values string) (rows []string) {
	for v := range strings.FieldsSeq(values) {
		rows = append(rows, `{"x":`+v+`}`)
	}
	return rows
}
