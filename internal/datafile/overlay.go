package datafile

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/chunkdex/chunkdex/internal/value"
)

// An Overlay is what a source knows of a file's rows beyond the file's bytes.
type Overlay struct {
	// Partitions are columns of one slot each, which holds the value of every row. A column
	// of the file's own hides one of the same name, so that none of its values is lost.
	Partitions []value.Vector
	// Outer are further partitions, which the first reading rules leave out: those
	// of folders whose key a folder inside them has too.
	Outer []value.Vector
	// Deleted, if not nil, holds the numbers of the rows that are no longer part of the dataset.
	Deleted *roaring64.Bitmap
}

// Deletes reports whether a row, counted in the file from 0, is deleted.
func (o *Overlay) Deletes(row int64) bool { return o.Deleted != nil && o.Deleted.Contains(uint64(row)) }

// completed returns a visitor that passes each batch on as the dataset's rules have it.
func (f *File) completed(visit func(*value.Batch) error) func(*value.Batch) error {
	if f.Options.Rules > 0 {
		return withPartitions(slices.Concat(f.Partitions, f.Outer), visit)
	}
	return withPartitions(f.Partitions, func(b *value.Batch) error {
		b.OpaqueText = true
		return visit(b)
	})
}

// withPartitions returns a visitor that passes each batch on with the partition columns after its own.
func withPartitions(partitions []value.Vector, visit func(*value.Batch) error) func(*value.Batch) error {
	if len(partitions) == 0 {
		return visit
	}
	var wider value.Batch
	var repeater repeater
	return func(b *value.Batch) error {
		columns := append(wider.Columns[:0], b.Columns...)
		for i := range partitions {
			one := &partitions[i]
			if slices.ContainsFunc(b.Columns, func(own value.Vector) bool { return value.SameName(own.Name, one.Name) }) {
				continue
			}
			columns = append(columns, repeater.repeat(one, b.Rows))
		}
		wider = *b
		wider.Columns = columns
		return visit(&wider)
	}
}
