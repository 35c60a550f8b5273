package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	trailerBytes = 8        // the footer's length and the magic
	footerGuess  = 64 << 10 // most footers fit, which saves a round trip
)

// A footer is the little of a file's metadata that is used. The numbers in the
// functions below are the field ids of parquet.thrift.
type footer struct {
	elements  []element
	groups    []rowGroup
	dataEnd   int64 // where the footer starts
	encrypted bool
	external  bool // some column chunk names another file
}

type rowGroup struct {
	rows    int64
	columns []columnChunk
}

type columnChunk struct {
	wire.Range
	size    int64 // once decompressed, as the writer says
	entries int64 // values, NULLs and empty lists
	codec   format.CompressionCodec
}

func readFooter(ctx context.Context, f chunks.File) (*footer, error) {
	size := f.Size()
	guess := min(size, footerGuess)
	parts, err := f.ReadRanges(ctx, []wire.Range{{Offset: size - guess, Length: guess}})
	if err != nil {
		return nil, err
	}
	tail := parts[0]
	closing := string(tail[max(0, len(tail)-len(magic)):])
	if size < int64(len(magic))+trailerBytes || closing != magic && closing != encryptedMagic {
		return nil, chunks.Faultf("the Parquet file is truncated or still being written: it does not end with %s", magic)
	}
	if closing == encryptedMagic {
		return nil, errEncrypted()
	}
	tail, trailer := tail[:len(tail)-trailerBytes], tail[len(tail)-trailerBytes:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	start := size - trailerBytes - length
	switch missing := length - int64(len(tail)); {
	case start < int64(len(magic)):
		return nil, chunks.Faultf("the Parquet file is truncated or damaged: it has %d bytes and claims a footer of %d", size, length)
	case length > maxFooterBytes:
		return nil, chunks.Faultf("the Parquet footer has %d bytes; the limit is %d", length, maxFooterBytes)
	case missing > 0:
		if parts, err = f.ReadRanges(ctx, []wire.Range{{Offset: start, Length: missing}}); err != nil {
			return nil, err
		}
		tail = slices.Concat(parts[0], tail)
	}
	return parseFooter(tail[int64(len(tail))-length:], start)
}

func errEncrypted() error {
	return chunks.Faultf("the Parquet file is encrypted (Parquet modular encryption), which is not supported")
}

func parseFooter(data []byte, start int64) (*footer, error) {
	var t thriftReader
	t.reset(data)
	foot, hasGroups := &footer{dataEnd: start}, false
	for f := range t.fields(message) {
		switch f.ID {
		case 2:
			for item := range t.elements(f) {
				if len(foot.elements) > maxSchemaFields {
					return nil, chunks.Faultf("the Parquet schema has more than the limit of %d columns and groups", maxSchemaFields)
				}
				foot.elements = append(foot.elements, parseElement(&t, item))
			}
		case 4:
			hasGroups = f.Type == thrift.LIST
			for item := range t.elements(f) {
				foot.parseRowGroup(&t, item)
			}
		case 8:
			foot.encrypted = true
		}
	}
	switch {
	case foot.encrypted:
		return nil, errEncrypted()
	case t.err != nil:
		return nil, chunks.Faultf("the Parquet footer is damaged: %v", t.err)
	case len(foot.elements) == 0 || !hasGroups:
		return nil, chunks.Faultf("the Parquet footer is damaged: it lacks the schema or the list of row groups")
	}
	return foot, nil
}

// parseRowGroup adds a row group, unless it is empty.
func (foot *footer) parseRowGroup(t *thriftReader, of thrift.Field) {
	group, entries := rowGroup{rows: -1}, false
	for f := range t.fields(of) {
		switch f.ID {
		case 1:
			for item := range t.elements(f) {
				column := foot.parseColumnChunk(t, item)
				group.columns, entries = append(group.columns, column), entries || column.entries != 0
				if len(group.columns) > maxSchemaFields {
					t.ok(errors.New("a row group has more columns than a schema may"))
				}
			}
		case 3:
			group.rows = t.int(f)
		}
	}
	if group.rows < 0 || group.rows == 0 && entries {
		t.ok(errors.New("a row group has a wrong number of rows"))
	}
	if group.rows > 0 {
		foot.groups = append(foot.groups, group)
	}
}

func (foot *footer) parseColumnChunk(t *thriftReader, of thrift.Field) (c columnChunk) {
	var dictionary int64
	described := false
	for f := range t.fields(of) {
		switch f.ID {
		case 1:
			foot.external = len(t.bytes(f)) > 0 || foot.external
		case 3:
			for f := range t.fields(f) {
				switch f.ID {
				case 4:
					c.codec = format.CompressionCodec(t.int(f))
				case 5:
					c.entries = t.int(f)
				case 6:
					c.size = t.int(f)
				case 7:
					c.Length = t.int(f)
				case 9:
					c.Offset, described = t.int(f), true
				case 11:
					dictionary = t.int(f)
				}
			}
		case 8, 9:
			foot.encrypted = true
		}
	}
	if !described {
		t.ok(errors.New("a column chunk has no offset"))
	}
	// Writers leave either offset at zero, or count the dictionary as a data
	// page. The pages start at the lower one, and their headers say what they are.
	if dictionary >= int64(len(magic)) && (dictionary < c.Offset || c.Offset == 0) {
		c.Offset = dictionary
	}
	return c
}

// check refuses row groups that do not fit the schema or the file.
func (foot *footer) check(s *schema) error {
	for g, group := range foot.groups {
		if len(group.columns) != len(s.leaves) {
			return chunks.Faultf("Parquet row group %d has %d columns, but the schema has %d", g, len(group.columns), len(s.leaves))
		}
		for i, c := range group.columns {
			inside := c.Offset >= int64(len(magic)) && c.Length > 0 && c.Length <= foot.dataEnd-c.Offset
			switch {
			case !inside && foot.external:
				return chunks.Faultf("it is a Parquet summary file, whose rows are in other files")
			case !inside:
				return chunks.Faultf("the Parquet file is truncated or damaged: column %q of row group %d lies outside it", s.leaves[i].path(), g)
			case c.entries < group.rows:
				return chunks.Faultf("Parquet row group %d has %d rows, but column %q has %d values", g, group.rows, s.leaves[i].path(), c.entries)
			}
		}
	}
	return nil
}
