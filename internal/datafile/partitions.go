package datafile

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

var cellType = &value.Type{Kind: value.Cell}

// partitions are the columns that a file's key=value folders give it. A column
// of the file's own hides one of the same name, so that none of its values is lost.
type partitions struct {
	columns []value.Vector
	batch   value.Batch
	zeros   []int32
	nulls   []bool
}

func partitionsOf(name string) *partitions {
	p := &partitions{}
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		key, text, ok := strings.Cut(folder, "=")
		if !ok || key == "" {
			continue
		}
		column := value.Vector{Name: unescape(key), Type: cellType, Locale: value.DecimalPoint}
		if text != hiveNull {
			data := []byte(unescape(text))
			column.Dict = &value.Vector{Type: cellType, Locale: value.DecimalPoint, Data: data, Offsets: []uint32{0, uint32(len(data))}}
		}
		// The innermost folder of a name counts.
		p.columns = append(slices.DeleteFunc(p.columns, func(c value.Vector) bool { return c.Name == column.Name }), column)
	}
	return p
}

// unescape undoes %XX, and keeps a % that begins no escape.
func unescape(s string) string {
	var out []byte
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if b, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				out, i = append(out, byte(b)), i+2
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}

// addTo returns the batch with the partition columns after its own.
func (p *partitions) addTo(b *value.Batch) *value.Batch {
	if len(p.columns) == 0 {
		return b
	}
	if len(p.zeros) < b.Rows {
		p.zeros, p.nulls = make([]int32, b.Rows), slices.Repeat([]bool{true}, b.Rows)
	}
	columns := append(p.batch.Columns[:0], b.Columns...)
	for _, column := range p.columns {
		folded := value.Fold(column.Name)
		if slices.ContainsFunc(b.Columns, func(own value.Vector) bool { return value.Fold(own.Name) == folded }) {
			continue
		}
		if column.Dict != nil {
			column.Codes = p.zeros[:b.Rows]
		} else {
			column.Nulls, column.Values = p.nulls[:b.Rows], make([]value.Value, b.Rows)
		}
		columns = append(columns, column)
	}
	p.batch = *b
	p.batch.Columns = columns
	return &p.batch
}

// Folders returns a batch of one row that holds only a file's partition columns.
func Folders(name string) *value.Batch { return partitionsOf(name).addTo(&value.Batch{Rows: 1}) }
