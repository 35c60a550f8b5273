// Package table stores sorted rows by column, in stripes of row groups, so
// that one request reads any one group. docs/spec/table.md gives
// the format.
package table

import (
	"fmt"
	"slices"
	"strings"
)

const (
	formatVersion = 1

	// These limits bound what damaged bytes can make a reader allocate.
	maxGroupRows = 1 << 20
	maxDecoded   = 256 << 20 // one stream, one footer or the metadata
)

// A Kind is the type of a column's cells.
type Kind uint8

// The kinds of column. The numbers are stored.
const (
	Int Kind = iota
	Bytes
)

func (k Kind) String() string { return [...]string{"int", "bytes"}[k] }

// Auto, as an Encoding or a Codec, leaves the choice to the writer, which
// makes it anew for each stream.
const Auto = 0

// An Encoding turns one group's cells of one column into bytes.
type Encoding uint8

// The encodings. The numbers are stored.
const (
	Varint Encoding = iota + 1
	Fixed
	Delta // Int only
	RunLength
	Dictionary // Bytes only
	Prefix     // Bytes only
)

var encodingNames = []string{"auto", "varint", "fixed", "delta", "runlength", "dictionary", "prefix"}

func (e Encoding) String() string { return encodingNames[e] }

// ParseEncoding reads the name of an encoding.
func ParseEncoding(name string) (Encoding, error) {
	return parseName[Encoding]("encoding", name, encodingNames)
}

var suitable = map[Kind][]Encoding{
	Int:   {Varint, Fixed, Delta, RunLength},
	Bytes: {Varint, Fixed, RunLength, Dictionary, Prefix},
}

func (e Encoding) suits(k Kind) bool { return slices.Contains(suitable[k], e) }

// A Codec compresses an encoded stream.
type Codec uint8

// The codecs. The numbers are stored.
const (
	None Codec = iota + 1
	S2
	Zstd
)

var codecNames = []string{"auto", "none", "s2", "zstd"}

func (c Codec) String() string { return codecNames[c] }

// ParseCodec reads the name of a codec.
func ParseCodec(name string) (Codec, error) { return parseName[Codec]("codec", name, codecNames) }

func parseName[T ~uint8](what, name string, names []string) (T, error) {
	plain := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	if i := slices.Index(names, plain); i >= 0 {
		return T(i), nil
	}
	return Auto, fmt.Errorf("unknown %s %q: choose from %s", what, name, strings.Join(names, ", "))
}

// A Column describes one column. An encoding that does not suit the kind
// means Auto.
type Column struct {
	Name     string
	Kind     Kind
	Encoding Encoding
	Codec    Codec
}

// A Cell is one value. The column's kind says which field counts.
type Cell struct {
	Int   int64
	Bytes []byte
}

// Options describe a table to write.
type Options struct {
	// Columns are the table's columns. The first is the sort key and must be
	// of kind Bytes. Keys may repeat.
	Columns []Column
	// A group ends once it has GroupRows rows (default 128) or GroupBytes bytes
	// of cells (default 32 KiB). A cell equal to the one above is not counted.
	GroupRows, GroupBytes int
	// ManualGroups makes groups end only at Writer.EndGroup.
	ManualGroups bool
	// StripeGroups is the number of groups in a stripe (default 64).
	StripeGroups int
	// FootersAfterStripes keeps footers out of the metadata, at the price of a
	// round trip in Open.
	FootersAfterStripes bool
	// Salt is mixed into checksums. Open must be given the same.
	Salt uint64
}

// saltAt ties a checksum to an offset as well as to a salt.
func saltAt(salt uint64, offset int64) uint64 {
	return salt + uint64(offset)*0x9E3779B97F4A7C15
}
