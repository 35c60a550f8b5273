package kinds

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/ids"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// hashesAtOnce bounds what a file holds before the sorter takes it.
const hashesAtOnce = 1 << 17

var hashBuffers = sync.Pool{New: func() any { return new([]uint64) }}

type keyBuilder struct {
	index  *manifest.Index
	env    Env
	sorter *postings.Sorter
	traits atomic.Uint64
}

func newKeyBuilder(index *manifest.Index, env Env) (Builder, error) {
	return &keyBuilder{index: index, env: env, sorter: postings.NewSorter(env.Memory, "")}, nil
}

func (b *keyBuilder) File() FileBuilder {
	return &keyFile{builder: b, hasher: ids.NewHasher(b.index.Columns[0], b.index.Kind == Tokens, b.env.Seed)}
}

func (b *keyBuilder) Held() int64 { return 0 }
func (b *keyBuilder) Close()      { _ = b.sorter.Close() }

func (b *keyBuilder) Write(ctx context.Context, w *invindex.Writer, renumber []uint32) error {
	return w.WriteKeys(ctx, b.index.Number, b.env.KeyBits, b.traits.Load(), b.sorter, renumber)
}

func mergeKeys(ctx context.Context, index *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error {
	return w.MergeKeys(ctx, index.Number, inputs)
}

type keyFile struct {
	builder *keyBuilder
	hasher  *ids.Hasher
	hashes  *[]uint64
}

func (f *keyFile) Add(chunk uint32, b *value.Batch) error {
	if f.hashes == nil {
		f.hashes = hashBuffers.Get().(*[]uint64)
	}
	if *f.hashes = f.hasher.Append(*f.hashes, b); len(*f.hashes) >= hashesAtOnce {
		return f.EndChunk(chunk)
	}
	return nil
}

func (f *keyFile) EndChunk(chunk uint32) error {
	if f.hashes == nil {
		return nil
	}
	err := f.builder.sorter.Add(chunk, *f.hashes)
	*f.hashes = (*f.hashes)[:0]
	hashBuffers.Put(f.hashes)
	f.hashes = nil
	return err
}

func (f *keyFile) Finish([]uint32) { f.builder.traits.Or(uint64(f.hasher.Traits())) }
