package text

import (
	"cmp"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/unpack"
)

// Compression names the codec in which reading a chunk passes over the most text
// before it reaches the chunk's own. It is empty for a chunk that is not compressed.
func (format) Compression(c chunks.Chunk) string {
	parts, err := partsOf(c)
	if err != nil || len(parts[0].at.steps) == 0 {
		return ""
	}
	return slices.MaxFunc(parts[0].at.steps, func(a, b unpack.Step) int { return cmp.Compare(a.Skip, b.Skip) }).Codec.String()
}
