package covering

import (
	"bytes"
	"context"
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Verify sums the stored rows of each chunk. On the way it checks that nothing
// by which row groups are chosen would hide one of their rows.
func (kind) Verify(ctx context.Context, s index.Section) (*index.Audit, error) {
	d, err := Of(s.Def)
	if err != nil {
		return nil, err
	}
	section, err := Open(ctx, s.Reader, s.Def.Number, d)
	if err != nil {
		return nil, err
	}
	balance := make([]uint64, s.Counts.Chunks)
	all, summer := section.Project(nil, true), newRowSummer(d)
	for task := range all.Tasks(section.groups) {
		filters, err := section.readFilters(ctx, s.Reader, task)
		if err != nil {
			return nil, err
		}
		err = all.Read(ctx, s.Reader, task, func(rows *Rows) error {
			for i, chunk := range rows.Chunks {
				balance[chunk] += summer.checksum(&rows.Batch, i, rows.Numbers[i])
			}
			if wrong := section.misdescribed(rows, filters[slices.Index(task, rows.Group)]); wrong != "" {
				return s.Blame(wire.Corrupt("a row group of %s has rows that do not fit its %s", s.Def.Name, wrong))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return &index.Audit{Balance: balance, File: func() index.FileBuilder { return &fileAudit{newRowSummer(d), balance} }}, nil
}

// misdescribed names what is stored about a row group and is not true of its rows, or returns "".
func (s *Section) misdescribed(rows *Rows, filter bloom.SplitBlockFilter) string {
	bucketer := Bucketer{keys: newKeys(s.Keys(), true), buckets: s.Buckets}
	bucketer.load(&rows.Batch)
	row := 0
	for _, r := range rows.Group.runs {
		for end := row + r.rows; row < end; row++ {
			if bucketer.stored(row) != r.bucket {
				return "buckets"
			}
		}
	}
	// As in writing, other columns must not use up the zone map's room.
	keys := withColumns(&rows.Batch, copier(s.Keys()))
	for i, actual := range boundsOf(keys, s.Keys()) {
		if stored := rows.Group.bounds[i]; stored.known && (!actual.known || !bytes.Equal(stored.fact, actual.fact)) {
			return "bounds"
		}
		hasher := ids.NewHasher(s.Keys()[i], false, Seed)
		if slices.ContainsFunc(hasher.Append(nil, keys), func(hash uint64) bool { return !filter.Check(hash) }) {
			return "Bloom filter"
		}
		if hasher.Traits()&^s.traits[i] != 0 {
			return "kinds of keys"
		}
	}
	return ""
}

// withColumns returns a batch that has only the chosen columns, and any records.
func withColumns(b *value.Batch, chosen func(name string) bool) *value.Batch {
	narrow := *b
	narrow.Columns = slices.DeleteFunc(slices.Clone(b.Columns), func(v value.Vector) bool { return !chosen(v.Name) })
	return &narrow
}

// A rowSummer gives a row the same checksum in a file and in its copy.
type rowSummer struct {
	copied  func(name string) bool
	spelled []byte
}

func newRowSummer(d *Definition) *rowSummer { return &rowSummer{copied: copier(d.Columns)} }

// checksum covers the number of a batch's i'th row, its columns, and the members of its record that are copied.
func (s *rowSummer) checksum(b *value.Batch, i int, number int64) uint64 {
	s.spelled = s.spelled[:0]
	for c := range b.Columns {
		if v := b.Columns[c].At(i); !v.IsNull() {
			s.spelled = packed.Append(wire.AppendBytes(s.spelled, b.Columns[c].Name), v)
		}
	}
	if b.Records != nil {
		s.spelled = appendMembers(s.spelled, b.Records[i].Bytes(), s.copied)
	}
	return xxh3.HashSeed(s.spelled, uint64(number))
}

// A fileAudit subtracts each row's checksum from its chunk's balance.
type fileAudit struct {
	*rowSummer
	balance []uint64
}

func (f *fileAudit) Add(chunk uint32, b *value.Batch) error {
	b = withColumns(b, f.copied)
	for i := range b.Rows {
		f.balance[chunk] -= f.checksum(b, i, b.FirstRow+int64(i))
	}
	return nil
}

func (*fileAudit) EndChunk(uint32) error { return nil }
func (*fileAudit) Finish([]uint32)       {}
