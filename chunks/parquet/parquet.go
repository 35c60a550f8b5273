// Package parquet cuts Parquet files into chunks and reads them back.
//
// A scan walks every page and notes which ones hold each chunk's rows, so a
// chunk is read again with no footer and no page index. Pages are decoded a
// batch at a time, straight into vectors. A file's statistics, Bloom filters
// and page index are never looked at.
package parquet

import (
	"bytes"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
)

// Format reads Parquet.
var Format chunks.Format = parquetFormat{}

// Limits, set well above real use. A file that passes one is refused.
const (
	maxFooterBytes  = 256 << 20
	maxSchemaFields = 100_000 // columns and the groups around them
	maxSchemaDepth  = 128
	maxHeaderBytes  = 16 << 20 // of a page; statistics can make one long
	maxPageBytes    = 1 << 30  // stored, decompressed, or decoded as a dictionary
	maxHeldBytes    = 2 << 30  // the decompressed pages and dictionaries that all columns need at once
	maxRowValues    = 4 << 20  // nested values in one row
	maxRowBytes     = 1 << 30  // text and binary in those values
	maxDecimalScale = 1000
	maxDecimalBytes = 1024
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

type parquetFormat struct {
	label  func(name string, id int32, top bool) string // may be nil
	limits passes.Limits
}

// Labelled returns the format with each field named as label says. id is -1 if it has none.
func (p parquetFormat) Labelled(label func(name string, id int32, top bool) string) chunks.Format {
	p.label = label
	return p
}

func (parquetFormat) Name() string { return "parquet" }

// Detect does not need the closing magic, so that a truncated file is reported
// as one. Text can begin with the same letters, so it asks for one more sign.
func (parquetFormat) Detect(head, tail []byte) bool {
	if !bytes.HasPrefix(head, []byte(magic)) && !bytes.HasPrefix(head, []byte(encryptedMagic)) {
		return false
	}
	const thriftStart = 0x15 // both a page header and a footer open with this byte
	rest := head[len(magic):]
	switch {
	case len(rest) == 0 || rest[0] == thriftStart:
		return true
	case len(rest) >= 4 && rest[2] == 0 && rest[3] == 0: // the length of an encrypted header
		return true
	}
	return len(tail) >= trailerBytes && bytes.HasSuffix(tail, head[:len(magic)]) && tail[len(tail)-5] < '\t'
}

// recoverFault keeps a panic over one file's bytes from ending the process.
func recoverFault(err *error) {
	if cause := recover(); cause != nil {
		*err = chunks.Faultf("the Parquet decoder failed unexpectedly: %v", cause)
	}
}

// resize returns n slots of unspecified content, in s if they fit.
func resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n)
}
