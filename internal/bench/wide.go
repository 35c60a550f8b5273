package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"google.golang.org/protobuf/encoding/protowire"
)

// wideSuite indexes single files in which every column has a full dictionary, of a megabyte.
// Its -files are the columns, and its -rows those of doubles; four times fewer GUIDs fill a dictionary.
func wideSuite(t *testing.T, c config) {
	program := c.program(t)
	lines := []string{"file\tcolumns\tMB\tcommand\tpeak memory\tCPU time"}
	for _, file := range []struct {
		name, format string
		rows         int
		write        func(w io.Writer, columns, rows int) error
	}{
		{"Parquet of doubles", "parquet", c.rows, writeWideDoubles},
		{"Parquet of GUIDs", "parquet", max(c.rows/4, 1), writeWideGUIDs},
		{"ORC of GUIDs", "orc", max(c.rows/4, 1), writeWideORC},
	} {
		folder := c.scratch(t, "wide")
		var size byteCounter
		writeFile(t, filepath.Join(folder, partName(0, file.format)), func(w io.Writer) error {
			return file.write(io.MultiWriter(w, &size), c.files, file.rows)
		})
		id := guid(file.rows / 2)
		for _, args := range [][]string{{"create", folder, "--key", "request_id"}, {"verify", folder, "--data"}, {"lookup", folder, id}} {
			var output bytes.Buffer
			cmd := exec.Command(program, args...)
			cmd.Stdout = &output
			peak := runWatched(t, cmd)
			if args[0] == "lookup" && (strings.Count(output.String(), "\n") != 1 || strings.Count(output.String(), `":`) != c.files || !strings.Contains(output.String(), id)) {
				t.Errorf("%s: looking up %s gave %.200s", file.name, id, &output)
			}
			cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			lines = append(lines, fmt.Sprintf("%s\t%d\t%.0f\t%s\t%v\t%.1f s", file.name, c.files, float64(size)/1e6, args[0], peak, cpu.Seconds()))
			atMost(t, file.name+", "+args[0]+": peak memory in MiB", int(peak), 512)
		}
	}
	c.table(lines...)
}

type byteCounter int64

func (n *byteCounter) Write(p []byte) (int, error) {
	*n += byteCounter(len(p))
	return len(p), nil
}

func writeWideDoubles(out io.Writer, columns, rows int) error {
	random := rand.New(rand.NewPCG(1, 2))
	return writeRepeatedColumn(out, columns, rows, parquet.Leaf(parquet.DoubleType), func(int) parquet.Value { return parquet.DoubleValue(random.Float64()) })
}

func writeWideGUIDs(out io.Writer, columns, rows int) error {
	return writeRepeatedColumn(out, columns, rows, parquet.String(), func(row int) parquet.Value { return parquet.ByteArrayValue(appendGUID(nil, rows+row)) })
}

// writeRepeatedColumn writes request_id and copies of one other column, in one row group.
// A real writer would need gigabytes to hold so many dictionaries.
func writeRepeatedColumn(out io.Writer, columns, rows int, node parquet.Node, cell func(row int) parquet.Value) error {
	var narrow bytes.Buffer
	schema := parquet.NewSchema("wide", parquet.Group{"metric": parquet.Encoded(node, &parquet.RLEDictionary), "request_id": parquet.String()})
	w := parquet.NewWriter(&narrow, schema, parquet.Compression(&parquet.Snappy))
	for row := range rows {
		if _, err := w.WriteRows([]parquet.Row{{cell(row).Level(0, 0, 0), parquet.ByteArrayValue(appendGUID(nil, row)).Level(0, 0, 1)}}); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	file, err := parquet.OpenFile(bytes.NewReader(narrow.Bytes()), int64(narrow.Len()))
	if err != nil {
		return err
	}
	footer := file.Metadata()
	group, element := &footer.RowGroups[0], footer.Schema[1]
	metric := group.Columns[0].MetaData
	pages := narrow.Bytes()[metric.DictionaryPageOffset:][:metric.TotalCompressedSize]
	parts := [][]byte{narrow.Bytes()}
	for column := range columns - 2 {
		copied, shift := metric, int64(narrow.Len()+column*len(pages))-metric.DictionaryPageOffset
		element.Name, copied.PathInSchema = wideName(column), []string{wideName(column)}
		copied.DictionaryPageOffset += shift
		copied.DataPageOffset += shift
		footer.Schema, group.Columns = append(footer.Schema, element), append(group.Columns, format.ColumnChunk{MetaData: copied})
		parts = append(parts, pages)
	}
	footer.Schema[0].NumChildren, footer.ColumnOrders = thrift.New(int32(columns)), nil
	stored, err := thrift.Marshal(new(thrift.CompactProtocol), footer)
	if err != nil {
		return err
	}
	return writeAll(out, append(parts, stored, binary.LittleEndian.AppendUint32(nil, uint32(len(stored))), []byte("PAR1")))
}

// writeWideORC writes one uncompressed stripe, in which row n of every column is entry n of its dictionary.
func writeWideORC(out io.Writer, columns, rows int) error {
	const (
		magic                             = "ORC"
		dataStream, lengthStream, entries = 1, 2, 3
		stringKind, structKind            = 7, 12
		runLength                         = 128
	)
	var codes, lengths, keys, others []byte
	for row := range rows {
		if row%runLength == 0 { // a run is its length less 3, its step and its first value
			codes = binary.AppendUvarint(append(codes, runLength-3, 1), uint64(row))
			lengths = append(lengths, runLength-3, 0, byte(len(guid(row))))
		}
		keys, others = appendGUID(keys, row), appendGUID(others, rows+row)
	}
	parts, dataBytes := [][]byte{[]byte(magic)}, 0
	stripeFooter, root, types := protobuf(2, protobuf(1, 0)), protobuf(1, structKind), []byte(nil)
	for column := 1; column <= columns; column++ {
		name, dictionary := wideName(column), others
		if column == columns {
			name, dictionary = "request_id", keys
		}
		for _, stream := range []struct {
			kind    int
			content []byte
		}{{dataStream, codes}, {lengthStream, lengths}, {entries, dictionary}} {
			parts, dataBytes = append(parts, stream.content), dataBytes+len(stream.content)
			stripeFooter = append(stripeFooter, protobuf(1, protobuf(1, stream.kind, 2, column, 3, len(stream.content)))...)
		}
		stripeFooter = append(stripeFooter, protobuf(2, protobuf(1, 1, 2, rows))...)
		root, types = append(root, protobuf(2, column, 3, []byte(name))...), append(types, protobuf(4, protobuf(1, stringKind))...)
	}
	stripe := protobuf(1, len(magic), 2, 0, 3, dataBytes, 4, len(stripeFooter), 5, rows)
	footer := slices.Concat(protobuf(3, stripe, 4, root), types, protobuf(6, rows))
	postscript := protobuf(1, len(footer), 8000, []byte(magic))
	return writeAll(out, append(parts, stripeFooter, footer, postscript, []byte{byte(len(postscript))}))
}

// protobuf encodes field numbers and values, each an int or bytes, that alternate.
func protobuf(fields ...any) (message []byte) {
	for field := range slices.Chunk(fields, 2) {
		switch number := protowire.Number(field[0].(int)); v := field[1].(type) {
		case int:
			message = protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), uint64(v))
		case []byte:
			message = protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), v)
		}
	}
	return message
}

func writeAll(out io.Writer, parts [][]byte) error {
	for _, part := range parts {
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	return nil
}
