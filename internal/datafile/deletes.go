package datafile

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
)

// Deletes are the rows that a table has deleted from one file.
type Deletes struct {
	Positions *roaring64.Bitmap
	// Keys has, for each of the projection's KeyColumns, the sets of keys whose rows are deleted.
	Keys [][]KeySet
}

// A KeySet holds the hashes of keys, in order. They are long enough that none is ever mistaken for another.
type KeySet []xxh3.Uint128

func compareHashes(a, b xxh3.Uint128) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}

// eachKey visits the hash of each row. A struct in a key has only the one field that counts.
func eachKey(b *value.Batch, visit func(row int, hash xxh3.Uint128)) {
	var key []byte
	for row := range b.Rows {
		key = key[:0]
		for i := range b.Columns {
			v := b.Columns[i].At(row)
			for v.Kind() == value.Struct {
				v = v.Items()[0]
			}
			key = packed.Append(key, v)
		}
		visit(row, xxh3.Hash128(key))
	}
}

// Keys returns the keys in a file whose projection has the key's columns and no others.
func (f *File) Keys(ctx context.Context) (keys KeySet, err error) {
	err = f.Scan(ctx, Scan{Batch: func(b *value.Batch) error {
		eachKey(b, func(_ int, hash xxh3.Uint128) { keys = append(keys, hash) })
		return nil
	}})
	slices.SortFunc(keys, compareHashes)
	return keys, err
}

// HasDeletes reports whether some of the file's rows may be deleted.
func (f *File) HasDeletes() bool {
	return f.Deleted != nil || f.Projection != nil && f.Projection.Deletes != nil
}

// WithoutDeletes returns the file for a caller that does not mind which rows a table has deleted.
func (f *File) WithoutDeletes() *File {
	if f.Projection == nil {
		return f
	}
	file, projection := *f, *f.Projection
	file.Projection, projection.Deletes, projection.KeyColumns = &projection, nil, nil
	return &file
}

// AllDeleted returns Deleted as it would be once the whole file had been read. If rows
// are deleted by key, that takes a scan of the key's columns.
func (f *File) AllDeleted(ctx context.Context) (*roaring64.Bitmap, error) {
	switch p := f.Projection; {
	case p == nil || p.Deletes == nil:
		return f.Deleted, nil
	case len(p.KeyColumns) > 0:
		own := *f
		err := own.Scan(ctx, Scan{Columns: func(string) bool { return false }, Batch: func(*value.Batch) error { return nil }})
		return own.Deleted, err
	}
	deletes, err := f.Projection.Deletes(ctx)
	if err != nil {
		return nil, err
	}
	return deletes.Positions, nil
}

// pendingDeletes are fetched beside the file's rows, to save a round trip.
type pendingDeletes struct {
	projection *Projection
	cancel     context.CancelFunc
	done       chan struct{}
	deletes    *Deletes
	err        error
	keys       []*binding
}

func startDeletes(ctx context.Context, p *Projection) *pendingDeletes {
	ctx, cancel := context.WithCancel(ctx)
	d := &pendingDeletes{projection: p, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(d.done)
		d.deletes, d.err = p.Deletes(ctx)
	}()
	return d
}

func (d *pendingDeletes) stop() {
	d.cancel()
	<-d.done
}

// apply returns the rows that are deleted, among them all those of a batch of the file's own columns.
func (d *pendingDeletes) apply(b *value.Batch) (*roaring64.Bitmap, error) {
	if <-d.done; d.err != nil {
		return nil, d.err
	}
	deleted := d.deletes.Positions
	for i, sets := range d.deletes.Keys {
		if i == len(d.keys) {
			bound, err := bind(addresses(d.projection.KeyColumns[i]), d.projection.Partition, b)
			if err != nil {
				return nil, err
			}
			d.keys = append(d.keys, bound)
		}
		keys, err := d.keys[i].apply(b)
		if err != nil {
			return nil, err
		}
		eachKey(keys, func(row int, hash xxh3.Uint128) {
			for _, set := range sets {
				if _, found := slices.BinarySearchFunc(set, hash, compareHashes); found {
					deleted.Add(uint64(b.FirstRow) + uint64(row))
					break
				}
			}
		})
	}
	return deleted, nil
}

func addresses(columns []Column) (all []*Column) {
	for i := range columns {
		all = append(all, &columns[i])
	}
	return all
}
