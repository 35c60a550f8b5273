package indexer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/invindex"
)

// A hit in a chunk is costly if it passes both of these. What writers do by default stays below one of them.
const (
	// costlyRange is the length of one range that it reads. A Parquet page with its dictionary,
	// and gzip from a checkpoint, are shorter.
	costlyRange = 4 << 20
	// costlyShares is how many times the chunk's share of the file it reads in all. A
	// row group of DuckDB's, which is read whole, has seven chunks.
	costlyShares = 8
)

// remedies say why hits are costly and how to write the files better, by format or codec.
var remedies = map[string]string{
	"parquet": "Parquet pages and dictionaries are read whole, so write pages of about 1 MB, or smaller row groups",
	"orc":     "ORC dictionaries of random ids are read whole, so write such columns without one (orc.column.encoding.direct), or write smaller stripes",
	"avro":    "Avro blocks are read whole, so write smaller ones (the sync interval)",
	"zstd":    "zstd is read from the start of a frame, so write many frames, as `pzstd -3` does, or use gzip",
	"xz":      "xz is read from the start of a block, so write smaller ones, as `xz --block-size=4MiB` does",
	"lz4":     "lz4 is read from the start of a block, or of a frame if its blocks are linked, so write independent blocks of 1 MiB, as `lz4 -B6` does",
	"snappy":  "snappy is read from the start of a block, so write the framed format, or use gzip",
}

const usualRemedy = "write smaller files, or compress them in smaller blocks"

// costly gathers the files in which one hit reads far more than the rows of its chunk.
type costly struct {
	mu       sync.Mutex
	byRemedy map[string]*costlyFiles
}

type costlyFiles struct {
	files int64
	worst []costlyHit // in the few costliest files
}

type costlyHit struct {
	file   string
	bytes  int64
	remedy string
}

// add does nothing on a nil receiver.
func (c *costly) add(file invindex.File, entries []invindex.Entry) {
	if c == nil || file.Size < costlyRange {
		return
	}
	hit, found := costliestHit(file, entries)
	if !found {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byRemedy == nil {
		c.byRemedy = map[string]*costlyFiles{}
	}
	group := cmp.Or(c.byRemedy[hit.remedy], new(costlyFiles))
	c.byRemedy[hit.remedy] = group
	if slices.ContainsFunc(group.worst, func(other costlyHit) bool { return other.file == hit.file }) {
		return // it has been scanned again
	}
	group.files, group.worst = group.files+1, append(group.worst, hit)
	slices.SortFunc(group.worst, func(a, b costlyHit) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.file, b.file)) })
	group.worst = group.worst[:min(len(group.worst), advice.MostNamed)]
}

// costliestHit finds nothing if only one chunk is costly, which a single long record can cause.
func costliestHit(file invindex.File, entries []invindex.Entry) (worst costlyHit, found bool) {
	costlyChunks := 0
	for _, entry := range entries {
		format, known := datafile.FormatNamed(entry.Format)
		if !known {
			continue
		}
		chunk := chunks.Chunk{FirstRow: entry.FirstRow, Rows: entry.Rows, Layout: entry.Layout, Locator: entry.Locator}
		ranges, alone, err := format.Ranges(chunk, nil)
		if err != nil || alone { // plain records are read exactly
			continue
		}
		var total, longest int64
		for _, r := range ranges {
			total, longest = total+r.Length, max(longest, r.Length)
		}
		share := float64(file.Size) * max(float64(entry.Rows)/float64(file.Rows), 1/float64(len(entries)))
		if longest < costlyRange || float64(total) < costlyShares*share {
			continue
		}
		if costlyChunks++; total > worst.bytes {
			worst = costlyHit{file.Name, total, remedyFor(format, chunk)}
		}
	}
	return worst, costlyChunks > 1
}

func remedyFor(format chunks.Format, c chunks.Chunk) string {
	cause := format.Name()
	if text, is := format.(interface{ Compression(chunks.Chunk) string }); is {
		cause = text.Compression(c)
	}
	return cmp.Or(remedies[cause], usualRemedy)
}

func (c *costly) warnings(d *dataset.Dataset) (warnings []string) {
	for _, remedy := range slices.Sorted(maps.Keys(c.byRemedy)) {
		group := c.byRemedy[remedy]
		var named []string
		for _, hit := range group.worst {
			named = append(named, fmt.Sprintf("%s (up to %s)", d.Data.URL(hit.file), humanize.Bytes(uint64(hit.bytes))))
		}
		warnings = append(warnings, "in some files one hit reads far more than its own chunk: "+strings.Join(advice.FirstFew(named, group.files), ", ")+"; "+remedy)
	}
	return warnings
}
