package covering

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/bloom"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

const (
	// A row group ends at the first of these, or with its bucket once it has
	// minGroupRows. Below that, buckets share a row group.
	maxGroupRows  = 16 << 10
	maxGroupBytes = 1 << 20
	minGroupRows  = 1 << 10

	maxWorkers = 4

	filterBlock      = bloom.BlockSize
	filterBitsPerKey = 10
)

// A draft is a row group between its records and its object.
type draft struct {
	Group
	fields []field
	cells  []byte

	chunks [][]byte // of each column
	keys   []byte   // the filter
	traits []ids.Traits
	wide   []bool // the column has numbers that need 64 bits
}

// write fills an empty section from records, which are in order, and stores it.
func (s *Section) write(ctx context.Context, w *invindex.Writer, shapes []*shape, records iter.Seq2[record, error]) error {
	s.traits = make([]ids.Traits, s.Indexed)
	object := &objectWriter{}
	defer func() { object.out.Close() }()
	objects := 0
	put := func() error {
		err := object.finish()
		if err == nil {
			_, err = w.PutObject(ctx, s.index, &object.out, object.out.Size())
		}
		object.out.Close()
		object, objects = &objectWriter{}, objects+1
		return err
	}
	workers := sync.Pool{New: func() any { return &groupEncoder{definition: s.Definition, opaqueText: s.opaqueText} }}
	encode := func(_ context.Context, g *draft) (*draft, error) {
		e := workers.Get().(*groupEncoder)
		defer workers.Put(e)
		return g, e.encode(g)
	}
	drafts := func(context.Context) iter.Seq2[*draft, error] { return cut(shapes, records) }
	for g, err := range syncx.MapInOrder(ctx, min(runtime.GOMAXPROCS(0), maxWorkers)+1, drafts, encode) {
		if err == nil {
			err = cmp.Or(ctx.Err(), object.add(s.add(g, shapes[g.shape], objects), g))
		}
		if err == nil && object.out.Size() >= maxObjectBytes {
			err = put()
		}
		if err != nil {
			return err
		}
	}
	if len(object.groups) > 0 {
		if err := put(); err != nil {
			return err
		}
	}
	w.SetMetadata(s.index, s.marshal())
	return nil
}

// add takes in a row group. A section has only the shapes and traits of the rows that it holds.
func (s *Section) add(g *draft, shape *shape, object int) *Group {
	if len(s.shapes) == 0 || s.shapes[len(s.shapes)-1] != shape {
		s.shapes = append(s.shapes, shape)
	}
	for i, traits := range g.traits {
		s.traits[i] |= traits
	}
	group := g.Group
	group.shape, group.object = len(s.shapes)-1, object
	s.groups = append(s.groups, &group)
	return &group
}

// cut gathers records into row groups.
func cut(shapes []*shape, records iter.Seq2[record, error]) iter.Seq2[*draft, error] {
	return func(yield func(*draft, error) bool) {
		g := &draft{}
		for r, err := range records {
			if err != nil {
				yield(nil, err)
				return
			}
			sameBucket := g.rows > 0 && g.runs[len(g.runs)-1].bucket == bucketNumberOf(r)
			if g.rows > 0 && (g.shape != shapeNumberOf(r) || g.rows == maxGroupRows || len(g.cells) >= maxGroupBytes || !sameBucket && g.rows >= minGroupRows) {
				room := min(len(g.cells)+len(g.cells)/16, 2*maxGroupBytes)
				if !yield(g, nil) {
					return
				}
				g, sameBucket = &draft{cells: make([]byte, 0, room)}, false
			}
			if !sameBucket {
				g.shape, g.fields, g.runs = shapeNumberOf(r), shapes[shapeNumberOf(r)].fields, append(g.runs, run{bucket: bucketNumberOf(r)})
			}
			g.cells = append(g.cells, r.Body()...)
			g.rows++
			g.runs[len(g.runs)-1].rows++
		}
		if g.rows > 0 {
			yield(g, nil)
		}
	}
}

// A groupEncoder finishes drafts, one at a time.
type groupEncoder struct {
	definition *Definition
	opaqueText bool
	codec      codec
	columns    []column
	hashes     []uint64
}

func (e *groupEncoder) encode(g *draft) error {
	e.columns = slices.Grow(e.columns[:0], len(g.fields))[:len(g.fields)]
	splitCells(e.columns, g.fields, g.cells, g.rows)
	g.cells = nil
	keys, indexed := value.Batch{Rows: g.rows, OpaqueText: e.opaqueText}, copier(e.definition.Keys())
	for i := range g.fields {
		f, c := &g.fields[i], &e.columns[i]
		chunk, l := e.codec.encode(c, f)
		wide := f.typ.Kind != value.Date || slices.ContainsFunc(c.ints, func(n int64) bool { return n > maxNarrow || n < -maxNarrow })
		g.chunks, g.columns, g.wide = append(g.chunks, chunk), append(g.columns, l), append(g.wide, wide)
		if i >= originFields && (f.storage == asRecords || indexed(f.name)) {
			if err := c.addTo(&keys, f); err != nil {
				return err
			}
		}
	}
	e.describe(g, &keys)
	return nil
}

// describe finds the bounds, the traits and the filter of the indexed columns.
func (e *groupEncoder) describe(g *draft, keys *value.Batch) {
	g.bounds, e.hashes = boundsOf(keys, e.definition.Keys()), e.hashes[:0]
	for _, column := range e.definition.Keys() {
		hasher := ids.NewHasher(column, false, Seed)
		e.hashes = slices.Compact(hasher.Append(e.hashes, keys))
		g.traits = append(g.traits, hasher.Traits())
	}
	if e.definition.Unsorted || e.definition.Indexed > 1 {
		slices.Sort(e.hashes)
		e.hashes = slices.Compact(e.hashes)
	}
	filter := make(bloom.SplitBlockFilter, max(bloom.NumSplitBlocksOf(int64(len(e.hashes)), filterBitsPerKey), 1))
	filter.InsertBulk(e.hashes)
	g.keys = filter.Bytes()
	g.filter, g.filterChecksum = wire.Range{Length: int64(len(g.keys))}, wire.Checksum(g.keys, 0)
}
