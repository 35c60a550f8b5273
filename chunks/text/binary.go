package text

import (
	"bytes"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
)

// headBytes is how much of a file its container and its encoding are told by.
const headBytes = 1024

const (
	recompress = "store its text plain, or in gzip or zstd"
	unwrap     = "store it with nothing around it"
	unpackIt   = "unpack it"
	upgrade    = "the dataset's rules for reading are too old for it"
	skip       = "it holds no rows"
	convert    = "convert it to Parquet, CSV or JSON"
)

// containers are kinds of file that are not read. A magic number that text
// could begin with counts only if the file also has control characters.
var containers = []struct {
	at           int
	magic        string
	what, remedy string
}{
	{0, "PK\x03\x04", "a zip archive", upgrade},
	{0, "PK\x05\x06", "a zip archive", upgrade},
	{0, "\xd0\xcf\x11\xe0", "an Excel (xls) or other Office file", "save it as CSV"},
	{4, "1AY&SY", "compressed with bzip2", upgrade},
	{0, "BZh", "compressed with bzip2", upgrade},
	{0, "\xfd7zXZ\x00", "compressed with xz", upgrade},
	{0, "\xff\x06\x00\x00sNaPpY", "compressed with snappy", upgrade},
	{0, "\x82SNAPPY\x00", "compressed with snappy", upgrade},
	{0, "\x04\x22\x4d\x18", "compressed with lz4", upgrade},
	{0, "\x02\x21\x4c\x18", "compressed with lz4", upgrade},
	{0, "\x89LZO\x00", "compressed with LZO", recompress},
	{0, "\x1f\x9d", "compressed with compress (.Z)", recompress},
	{0, "\x78\x9c", "compressed with zlib", upgrade},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive", unpackIt},
	{0, "Rar!\x1a\x07", "a RAR archive", unpackIt},
	{257, "ustar", "a tar archive", upgrade},
	{0, "Obj\x01", "an Avro file", upgrade},
	{0, "ARROW1", "an Arrow file", convert},
	{0, "SEQ\x06", "a Hadoop sequence file", convert},
	{0, "SQLite format 3\x00", "an SQLite database", convert},
	{0, "%PDF-", "a PDF document", convert},
	{0, "\x89PNG\r\n", "a PNG image", skip},
	{0, "\xff\xd8\xff", "a JPEG image", skip},
	{0, "PAR1", "a Parquet file", unwrap},
	{0, "PARE", "an encrypted Parquet file", "decrypt it"},
	{0, "ORC", "an ORC file", unwrap},
}

// refuseContainer names the kind of a file that is not text.
func refuseContainer(head []byte, compressed, inArchive, newRules bool) error {
	for _, c := range containers {
		if len(head) < c.at || !bytes.HasPrefix(head[c.at:], []byte(c.magic)) {
			continue
		}
		switch controls, zeros := countControls(head); {
		case controls+zeros == 0 && len(c.magic) <= 6 && c.magic != "%PDF-" && c.magic != "1AY&SY" && !bytes.ContainsFunc([]byte(c.magic), isOdd):
			continue
		case c.magic == "PK\x03\x04" && (bytes.Contains(head, []byte("xl/")) && !newRules || bytes.Contains(head, []byte("[Content_Types].xml"))):
			c.what, c.remedy = "an Excel (xlsx) or other Office file", "save it as CSV"
		case c.remedy == skip:
			return advice.With(advice.SkipFile, chunks.Faultf("it is %s, which is not read", c.what))
		case c.remedy == upgrade && !newRules:
			return advice.With(advice.UpgradeRules, chunks.Faultf("it is %s, and %s", c.what, upgrade))
		case c.remedy == upgrade && c.magic == "ustar" && !isTar(head), c.magic == "BZh", c.magic == "1AY&SY":
			return chunks.Faultf("it is %s, but its header is damaged or cut short", c.what)
		case inArchive && (c.remedy == upgrade || c.remedy == unwrap):
			c.what, c.remedy = c.what+" inside an archive", unpackIt
		case c.remedy == upgrade:
			c.what, c.remedy = c.what+" inside a compressed file", unwrap
		case c.remedy == unwrap && !compressed:
			return chunks.Faultf("it begins as %s but does not end as one, so it may be truncated", c.what)
		case c.remedy == unwrap:
			c.what += " inside a compressed one"
		}
		return chunks.Faultf("it is %s, which is not read: %s", c.what, c.remedy)
	}
	return nil
}

func isOdd(r rune) bool { return r < ' ' || r > '~' }

// countControls counts the bytes that text does not have. It does have Hive's
// delimiters, terminals' escapes and separators of records.
func countControls(text []byte) (controls, zeros int) {
	const usual = 1<<1 | 1<<2 | 1<<3 | 1<<'\b' | 1<<'\t' | 1<<'\n' | 1<<'\f' | 1<<'\r' | 1<<0x1a | 1<<0x1b | 1<<0x1e | 1<<0x1f
	for _, c := range text {
		if c == 0 {
			zeros++
		} else if c < ' ' && uint32(usual)>>c&1 == 0 {
			controls++
		}
	}
	return controls, zeros
}

// isBinary reports whether a sample has too many such bytes to be text with a
// stray one. NULs alone may be the padding of fixed-width fields.
func isBinary(sample []byte) bool {
	text := sample[:min(len(sample), 8<<10)]
	controls, zeros := countControls(text)
	if zeros > 0 && !bytes.ContainsAny(sample, "\r\n") && bytes.IndexByte(bytes.TrimRight(text, "\x00"), 0) >= 0 {
		return true
	}
	return controls > 1 && controls*40 > len(text)-zeros
}
