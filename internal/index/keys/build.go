package keys

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// hashesAtOnce bounds what a file holds before the sorter takes it.
const hashesAtOnce = 1 << 17

var hashBuffers = sync.Pool{New: func() any { return new([]uint64) }}

type builder struct {
	kind   Kind
	def    *manifest.Index
	env    index.Env
	sorter *postings.Sorter
	traits atomic.Uint64
}

func (k Kind) NewBuilder(def *manifest.Index, env index.Env) (index.Builder, error) {
	return &builder{kind: k, def: def, env: env, sorter: postings.NewSorter(env.KeyBits, env.Memory)}, nil
}

func (k Kind) newHasher(def *manifest.Index, seed uint64) *ids.Hasher {
	return k.Rule.NewHasher(Column(def), seed)
}

func (b *builder) File() index.FileBuilder {
	return &fileBuilder{builder: b, hasher: b.kind.newHasher(b.def, b.env.Seed)}
}

func (b *builder) Held() int64 { return 0 }
func (b *builder) Close()      { b.sorter.Close() }

func (b *builder) Write(ctx context.Context, w *invindex.Writer, renumber []uint32) error {
	return w.WriteKeys(ctx, b.def.Number, b.env.KeyBits, b.traits.Load(), b.sorter, renumber)
}

type fileBuilder struct {
	builder *builder
	hasher  *ids.Hasher
	hashes  *[]uint64
}

func (f *fileBuilder) Add(chunk uint32, b *value.Batch) error {
	if f.hashes == nil {
		f.hashes = hashBuffers.Get().(*[]uint64)
	}
	*f.hashes = f.hasher.Append(*f.hashes, b)
	if len(*f.hashes) >= hashesAtOnce {
		return f.EndChunk(chunk)
	}
	return nil
}

func (f *fileBuilder) EndChunk(chunk uint32) error {
	if f.hashes == nil {
		return nil
	}
	err := f.builder.sorter.Add(chunk, *f.hashes)
	*f.hashes = (*f.hashes)[:0]
	hashBuffers.Put(f.hashes)
	f.hashes = nil
	return err
}

func (f *fileBuilder) Finish([]uint32) { f.builder.traits.Or(uint64(f.hasher.Traits())) }

func (k Kind) Verify(ctx context.Context, s index.Section) (*index.Audit, error) {
	balance := make([]uint64, s.Counts.Chunks)
	err := s.AllKeys(ctx, s.Def.Number, func(hash uint64, chunks []uint32) error {
		for _, chunk := range chunks {
			balance[chunk] += hash
		}
		return nil
	})
	return &index.Audit{Balance: balance, File: func() index.FileBuilder {
		return &fileAudit{hasher: k.newHasher(s.Def, s.Seed), keyBits: s.KeyBits(s.Def.Number), balance: balance}
	}}, err
}

// A fileAudit subtracts each chunk's distinct hashes, cut to the stored width, from its balance.
type fileAudit struct {
	hasher  *ids.Hasher
	keyBits int
	balance []uint64
	hashes  []uint64
}

func (f *fileAudit) Add(_ uint32, b *value.Batch) error {
	f.hashes = f.hasher.Append(f.hashes, b)
	return nil
}

func (f *fileAudit) EndChunk(chunk uint32) error {
	for i := range f.hashes {
		f.hashes[i] &^= 1<<(64-f.keyBits) - 1
	}
	slices.Sort(f.hashes)
	for _, hash := range slices.Compact(f.hashes) {
		f.balance[chunk] -= hash
	}
	f.hashes = f.hashes[:0]
	return nil
}

func (f *fileAudit) Finish([]uint32) {}
