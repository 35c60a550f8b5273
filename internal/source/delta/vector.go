package delta

import (
	"encoding/binary"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	uuidChars = 20
)

// parseVector reads a deletion vector's descriptor. A fault in it concerns only its data file.
func parseVector(place *table.Place, descriptor value.Value) (id string, d table.Delete) {
	storage, where := table.Text(table.Member(descriptor, "storageType")), table.Text(table.Member(descriptor, "pathOrInlineDv"))
	size, offset := table.Int(table.Member(descriptor, "sizeInBytes")), table.Member(descriptor, "offset")
	id = storage + where + "@"
	d = table.Delete{Rows: table.Int(table.Member(descriptor, "cardinality")), Size: size + table.VectorFrame, Offset: 1} // after the file's version
	if !offset.IsNull() && storage != "i" {
		d.Offset = table.Int(offset)
		id += strconv.FormatInt(d.Offset, 10)
	}
	switch storage {
	case "p":
		d.Name = place.Name("", unescape(where))
	case "u":
		prefix := max(len(where)-uuidChars, 0)
		name, err := uuid.FromBytes(decodeZ85(where[prefix:]))
		if err != nil {
			d.Fault = "the vector's file has a malformed name"
			break
		}
		d.Name = place.Name("", path.Join(where[:prefix], "deletion_vector_"+name.String()+".bin"))
	case "i":
		d.Inline = decodeZ85(where)
		d.Inline = d.Inline[:min(max(size, 0), int64(len(d.Inline)))]
	default:
		d.Fault = fmt.Sprintf("the vector has the unknown storage type %q", storage)
	}
	return id, d
}

// decodeZ85 returns nil for text that is not Z85. Spark pads the last word with zero
// bytes. Writers in Rust begin it with a # for each byte that it lacks, as no whole word can.
func decodeZ85(text string) (decoded []byte) {
	if len(text)%5 != 0 {
		return nil
	}
	for ; text != ""; text = text[5:] {
		digits := strings.TrimLeft(text[:5], "#")
		var word int64
		for _, letter := range digits {
			digit := strings.IndexRune(z85Digits, letter)
			if word = 85*word + int64(digit); digit < 0 || word > math.MaxUint32 {
				return nil
			}
		}
		decoded = append(decoded, binary.BigEndian.AppendUint32(nil, uint32(word))[min(5-len(digits), 4):]...)
	}
	return decoded
}
