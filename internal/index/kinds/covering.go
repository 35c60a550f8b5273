package kinds

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A coveringBuilder keeps nothing for each file, so it is its own FileBuilder.
type coveringBuilder struct {
	*covering.Builder
	number int
}

func newCoveringBuilder(index *manifest.Index, env Env) (Builder, error) {
	definition, err := covering.Of(index)
	if err != nil {
		return nil, err
	}
	return coveringBuilder{covering.NewBuilder(definition, env.Memory), index.Number}, nil
}

func (b coveringBuilder) File() FileBuilder   { return b }
func (coveringBuilder) EndChunk(uint32) error { return nil }
func (coveringBuilder) Finish([]uint32)       {}

func (b coveringBuilder) Write(ctx context.Context, w *invindex.Writer, renumber []uint32) error {
	return b.Builder.Write(ctx, w, b.number, renumber)
}

func mergeCovering(ctx context.Context, index *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error {
	definition, err := covering.Of(index)
	if err != nil {
		return err
	}
	return covering.Merge(ctx, w, index.Number, definition, inputs)
}
