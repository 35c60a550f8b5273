package cluster

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/index"
)

// Verify compares each chunk's sort keys, and which files are said to be unsorted.
func (kind) Verify(ctx context.Context, s index.Section) (*index.Audit, error) {
	facts, err := s.Facts(ctx, s.Def.Number)
	if err != nil {
		return nil, err
	}
	sums := make(balance, s.Counts.Chunks)
	for _, column := range facts.Columns() {
		for fact, err := range facts.Column(ctx, column) {
			if err != nil {
				return nil, err
			}
			sums[fact.Chunk] += checksum(column, fact.Data)
		}
	}
	return &index.Audit{Balance: sums, File: func() index.FileBuilder { return newTracker(s.Def, sums) }}, nil
}

// checksum leaves out why a file is unsorted, which is prose that differs between releases.
func checksum(column string, fact []byte) uint64 {
	if column == Unsorted {
		fact = nil
	}
	return xxh3.HashSeed(fact, xxh3.HashString(column))
}

// A balance is an index.FactSink that subtracts each fact's checksum from its chunk's.
type balance []uint64

func (b balance) Add(column string, chunk uint32, fact []byte) { b[chunk] -= checksum(column, fact) }
func (balance) MarkUnknown(uint32)                             {}
