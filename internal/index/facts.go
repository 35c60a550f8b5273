package index

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Facts is the part of a Kind that is common to those whose section is a facts
// table: a few bytes for each column and chunk.
type Facts struct {
	Summaries    invindex.Summaries
	NewFile      func(def *manifest.Index, into FactSink) FileBuilder
	DescribeFact func(column string, fact []byte) (any, error)
}

// A FactSink takes facts, as an invindex.FactBuffer does.
type FactSink interface {
	Add(column string, chunk uint32, fact []byte)
	MarkUnknown(chunk uint32)
}

func (Facts) Info() Info { return Info{Rules: 1} }

// Define names the index after its kind, since a dataset has at most one.
func (Facts) Define(def *manifest.Index) error {
	def.Name = def.Kind
	return nil
}

func (k Facts) NewBuilder(def *manifest.Index, _ Env) (Builder, error) {
	return &factsBuilder{kind: k, def: def}, nil
}

func (k Facts) Merge(ctx context.Context, def *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error {
	return w.MergeFacts(ctx, def.Number, k.Summaries, inputs)
}

type factsBuilder struct {
	kind  Facts
	def   *manifest.Index
	facts invindex.FactBuffer
}

func (b *factsBuilder) File() FileBuilder { return b.kind.NewFile(b.def, &b.facts) }
func (b *factsBuilder) Held() int64       { return b.facts.Size() }
func (b *factsBuilder) Close()            {}

func (b *factsBuilder) Write(_ context.Context, w *invindex.Writer, renumber []uint32) error {
	return w.WriteFacts(b.def.Number, b.kind.Summaries, &b.facts, renumber)
}

// eachFact visits every fact of a section.
func eachFact(ctx context.Context, facts *invindex.Facts, visit func(column string, fact invindex.Fact) error) error {
	for _, column := range facts.Columns() {
		for fact, err := range facts.Column(ctx, column) {
			if err == nil {
				err = visit(column, fact)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (k Facts) Verify(ctx context.Context, s Section) (*Audit, error) {
	facts, err := s.Facts(ctx, s.Def.Number)
	if err != nil || !facts.Complete() { // which columns were left out is not recorded
		return nil, err
	}
	balance := make(factBalance, s.Counts.Chunks)
	err = eachFact(ctx, facts, func(column string, fact invindex.Fact) error {
		balance[fact.Chunk] += factChecksum(column, fact.Data)
		return nil
	})
	return &Audit{Balance: balance, File: func() FileBuilder { return k.NewFile(s.Def, balance) }}, err
}

// A factBalance is a FactSink that subtracts each fact's checksum from its chunk's.
type factBalance []uint64

func (b factBalance) Add(column string, chunk uint32, fact []byte) {
	b[chunk] -= factChecksum(column, fact)
}

func (factBalance) MarkUnknown(uint32) {}

func factChecksum(column string, fact []byte) uint64 {
	return xxh3.HashSeed(fact, xxh3.HashString(column))
}

func (k Facts) Describe(ctx context.Context, s Section) (any, error) {
	facts, err := s.Facts(ctx, s.Def.Number)
	if err != nil {
		return nil, err
	}
	byColumn := map[string][]map[string]any{}
	err = eachFact(ctx, facts, func(column string, fact invindex.Fact) error {
		described, err := k.DescribeFact(column, fact.Data)
		byColumn[column] = append(byColumn[column], map[string]any{"chunk": fact.Chunk, "fact": described})
		return s.Blame(err)
	})
	if err != nil {
		return nil, err
	}
	table, err := s.Tables(ctx, s.Def.Number)
	return map[string]any{"table": table, "facts": byColumn}, err
}
