// Package folder is the source of a plain folder: every file in it that engines
// would take for data, with the columns of its key=value folders.
package folder

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/value"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

var cellType = &value.Type{Kind: value.Cell}

// A folder lists and stats files as its store does.
type folder struct{ *blobstore.Store }

// Open returns the source of a folder.
func Open(data *blobstore.Store) source.Source { return folder{data} }

func (folder) Deletions(context.Context) (string, error) { return "", nil }

// NotData returns why engines would not take a file for data, or "".
func (folder) NotData(name string) string {
	folders, base := path.Split(name)
	for part := range strings.SplitSeq(folders, "/") {
		switch {
		case part == "_delta_log":
			return source.DeltaLog
		case part == ".hoodie":
			return source.HudiLog
		case part == "." || part == "..": // mere characters in a bucket
		case strings.HasPrefix(part, "."), strings.HasPrefix(part, "_") && !strings.Contains(part, "="):
			return source.Staging
		}
	}
	hasSuffix := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(base, suffix) })
	}
	switch {
	case hasSuffix(".crc"):
		return source.Checksum
	case base == "", base[0] == '_', base[0] == '.', hasSuffix("_$folder$", ".csv.metadata", ".txt.metadata"):
		return source.Marker
	case path.Base(folders) == "metadata" && hasSuffix(".metadata.json", ".metadata.json.gz", ".avro", ".puffin", ".stats", "version-hint.text"):
		return source.IcebergLog
	}
	return ""
}

func (folder) Overlay(_ context.Context, name string) (datafile.Overlay, error) {
	var columns []value.Vector
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		key, text, ok := strings.Cut(part, "=")
		if !ok || key == "" {
			continue
		}
		data := []byte(unescape(text))
		column := value.Vector{
			Name: unescape(key), Type: cellType, Locale: value.DecimalPoint,
			Nulls: []bool{text == hiveNull}, Data: data, Offsets: []uint32{0, uint32(len(data))},
		}
		columns = append(columns, column)
	}
	// The innermost folder of a key has its name. Those around it get KEY_2, KEY_3 and so on, outwards.
	var overlay datafile.Overlay
	for i, column := range columns {
		place := 1
		for _, inner := range columns[i+1:] {
			if inner.Name == column.Name {
				place++
			}
		}
		if place == 1 {
			overlay.Partitions = append(overlay.Partitions, column)
			continue
		}
		column.Name += "_" + strconv.Itoa(place)
		overlay.Outer = append(overlay.Outer, column)
	}
	return overlay, nil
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
