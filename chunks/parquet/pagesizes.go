package parquet

import (
	"context"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// usualPage is the size that most writers aim at, for a page and for a dictionary.
const usualPage = 1 << 20

// pageSizes has the decompressed size of one page of some leaves. The footer does not
// tell it, and some writers, DuckDB among them, put all of a row group's values in one page.
type pageSizes map[int]int64

// measurePages reads the first page headers of the largest row group's long columns, some
// hundreds in a round trip. It reads nothing if every group fits however it is paged.
func measurePages(ctx context.Context, f chunks.File, groups []rowGroup, columns []column, limits passes.Limits) (pageSizes, error) {
	const headerBytes = 16 << 10 // with its statistics
	var largest rowGroup
	var most int64
	for _, group := range groups {
		if whole := sumOverLeaves(columns, func(leaf int) int64 { return group.columns[leaf].Length + group.columns[leaf].size }); whole > most {
			largest, most = group, whole
		}
	}
	if limits.Fits(most) {
		return nil, nil
	}
	var leaves []int
	var ranges []wire.Range
	for _, column := range columns {
		for leaf := column.shape.first; leaf < column.shape.end; leaf++ {
			if c := largest.columns[leaf]; max(c.size, c.Length) > 2*usualPage {
				leaves, ranges = append(leaves, leaf), append(ranges, wire.Range{Offset: c.Offset, Length: min(c.Length, headerBytes)})
			}
		}
	}
	sizes := pageSizes{}
	for from := 0; from < len(ranges); from += windowBytes / headerBytes {
		headers, err := f.ReadRanges(ctx, ranges[from:min(from+windowBytes/headerBytes, len(ranges))])
		if err != nil {
			return nil, err
		}
		for i, header := range headers {
			var t thriftReader
			t.reset(header)
			sizes[leaves[from+i]] = min(parsePageHeader(&t).size, maxPageBytes) // the scan reports a damaged header
		}
	}
	return sizes, nil
}

// workingBytes returns a guess of what a scan holds at most of a leaf: a page as
// it is stored, and a page and a dictionary decompressed.
func (s pageSizes) workingBytes(group rowGroup) func(leaf int) int64 {
	const overhead = 16 << 10
	return func(leaf int) int64 {
		c, page := group.columns[leaf], max(s[leaf], usualPage)
		return min(c.Length, page) + min(max(c.size, c.Length), page+usualPage) + overhead
	}
}
