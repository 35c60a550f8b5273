// Package tabletest writes small Delta and Iceberg tables, and Avro files, with
// the features that no writer at hand has. It shares no code with the readers.
package tabletest

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go"
)

// Put stores one of a table's files.
type Put func(name, content string)

// A Row has the columns of the tables that are written here, with their field ids.
type Row struct {
	ID   int32  `parquet:"id,id(1)"`
	Name string `parquet:"name,id(2)"`
}

// Parquet returns a file of rows.
func Parquet[T any](rows ...T) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.PageBufferSize(4<<10), parquet.WriteBufferSize(0)); err != nil {
		panic(err)
	}
	return file.String()
}

// Vector returns a deletion vector as a file holds it: with its length and its checksum.
func Vector(rows ...uint64) string {
	bitmap, err := roaring64.BitmapOf(rows...).ToBytes()
	if err != nil {
		panic(err)
	}
	content := append(binary.LittleEndian.AppendUint32(nil, 1681511377), bitmap...)
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)
	return string(binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(content)))
}

// Long returns a number in Avro's encoding.
func Long[N int | int32 | int64](n N) string { return string(binary.AppendVarint(nil, int64(n))) }

// Bytes returns bytes or a string in Avro's encoding.
func Bytes(content string) string { return Long(len(content)) + content }

// Sync is the marker that ends the header and each block of an Avro file.
const Sync = "0123456789abcdef"

// Avro returns a file with a block for each list of encoded records.
func Avro(schema string, blocks ...[]string) string {
	var file strings.Builder
	file.WriteString("Obj\x01" + Long(1) + Bytes("avro.schema") + Bytes(schema) + Long(0) + Sync)
	for _, records := range blocks {
		file.WriteString(Long(len(records)) + Bytes(strings.Join(records, "")) + Sync)
	}
	return file.String()
}
