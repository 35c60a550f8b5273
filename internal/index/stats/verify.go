package stats

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Verify sums each file's sketches, and checks that a column's summary is of those sketches.
func (kind) Verify(ctx context.Context, s index.Section) (*index.Audit, error) {
	facts, err := s.Facts(ctx, s.Def.Number)
	if err != nil {
		return nil, err
	}
	if !facts.Complete() { // which columns were left out is not recorded
		return nil, nil
	}
	balance := make([]uint64, s.Counts.Chunks)
	for _, column := range facts.Columns() {
		var all state
		for fact, err := range facts.Column(ctx, column) {
			if err != nil {
				return nil, err
			}
			sketch, err := decode(fact.Data)
			if err == nil {
				balance[fact.Chunk] += sketch.checksum(column)
				err = all.merge(sketch)
			}
			if err != nil {
				return nil, s.Blame(err)
			}
		}
		summary, err := decode(facts.Summary(column))
		if err == nil && !summary.agrees(&all) {
			err = wire.Corrupt("its statistics of %q are not those of its files together", column)
		}
		if err != nil {
			return nil, s.Blame(err)
		}
	}
	return &index.Audit{Balance: balance, File: func() index.FileBuilder {
		sink := &auditSink{balance: balance}
		return fileAudit{newFileBuilder(s.Def, sink), sink}
	}}, nil
}

// checksum covers all of a file's sketch but its samples. Which of those are kept
// depends on how equal values fall in a sort, and that may differ between programs.
func (s *state) checksum(column string) uint64 {
	spelled := wire.AppendSizes(wire.AppendBytes(nil, column), s.rows, s.nulls, s.values)
	counted := &s.exact
	if r := s.rough; r != nil {
		counted, spelled = &r.frequent, wire.AppendSizes(spelled, int64(r.distinct.Estimate()), r.frequent.slack)
		for _, ranks := range r.ranks {
			spelled = wire.AppendSizes(spelled, ranks.count)
			spelled = wire.AppendBytes(wire.AppendBytes(spelled, string(ranks.min.key)), string(ranks.max.key))
		}
	}
	for _, c := range counted.counters {
		spelled = wire.AppendSizes(wire.AppendBytes(spelled, string(c.key)), c.seen)
	}
	return xxh3.Hash(spelled)
}

// agrees compares what does not depend on the order in which sketches were merged. It uses o up.
func (s *state) agrees(o *state) bool {
	if s.rows != o.rows || s.nulls != o.nulls || s.values != o.values {
		return false
	}
	if s.rough == nil {
		return o.rough == nil && slices.Equal(s.exact.byKey(), o.exact.byKey())
	}
	o.flush()
	for by := range orders {
		a, b := &s.rough.ranks[by], &o.rough.ranks[by]
		if a.count != b.count || a.count > 0 && (by.compare(&a.min, &b.min) != 0 || by.compare(&a.max, &b.max) != 0) {
			return false
		}
	}
	return true
}

func (t *tally) byKey() []counter {
	return slices.SortedFunc(slices.Values(t.counters), func(a, b counter) int { return cmp.Compare(a.key, b.key) })
}

// A fileAudit sketches a file again, and subtracts the sketches' checksums from the balance.
type fileAudit struct {
	index.FileBuilder
	sink *auditSink
}

// Unchecked says what of the file's sketches was not compared.
func (f fileAudit) Unchecked() string {
	if f.sink.sampled {
		return fmt.Sprintf("the histograms of columns with over %d distinct values, which are samples", maxExact)
	}
	return ""
}

type auditSink struct {
	balance []uint64
	sampled bool
}

func (a *auditSink) Add(column string, chunk uint32, fact []byte) {
	if sketch, err := decode(fact); err == nil { // otherwise the balance tells
		a.balance[chunk] -= sketch.checksum(column)
		a.sampled = a.sampled || sketch.rough != nil
	}
}

func (*auditSink) MarkUnknown(uint32) {}
