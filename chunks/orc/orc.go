// Package orc cuts Apache ORC files into chunks and reads them back.
//
// A file's row index, statistics and Bloom filters are never read. Scan notes
// where each stream stands as it decodes, and Read starts from there.
// docs/spec/orc.md describes what is stored.
package orc

import (
	"bytes"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
)

// Format reads ORC versions 0.11 and 0.12.
var Format chunks.Format = format{}

// Limits on what a file may ask for.
const (
	maxColumns     = 100_000 // nested ones included
	maxDepth       = 100
	maxFooterBytes = 64 << 20  // of the file or of a stripe, decompressed
	maxBlockBytes  = 16 << 20  // one compression block, decompressed
	maxRowBytes    = 256 << 20 // one row, decoded
	maxStripeBytes = 1 << 30   // a stripe's dictionaries and one block of each stream
	maxDigits      = 1000      // of a decimal, and its scale
	maxRowsPerByte = 1 << 20   // of a stripe, since rows without columns take no room
)

const magic = "ORC"

type format struct {
	label  func(name string, id int32, top bool) string // may be nil
	limits passes.Limits
}

// Labelled returns the format with each field of a struct named as label says.
// id is the one that Iceberg gave it, or -1.
func (o format) Labelled(label func(name string, id int32, top bool) string) chunks.Format {
	o.label = label
	return o
}

func (format) Name() string { return "orc" }

// Detect also accepts a file that has lost its end, so that Scan can say so,
// but not text that happens to begin with the same letters.
func (format) Detect(head, tail []byte) bool {
	if !bytes.HasPrefix(head, []byte(magic)) || len(tail) == 0 {
		return false
	}
	const footerLengthTag = 0x08 // opens every postscript, and is a backspace in text
	if start := len(tail) - 1 - int(tail[len(tail)-1]); start >= 0 && tail[start] == footerLengthTag {
		return true
	}
	return slices.ContainsFunc(head, func(b byte) bool { return b < '\t' || b > '\r' && b < 0x1a })
}
