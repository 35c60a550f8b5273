package covering

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

// TaskBytes is about how much is fetched at a time.
const TaskBytes = 2 << 20

// A Projection reads some columns of a section.
type Projection struct {
	section *Section
	fields  [][]int // of each shape
}

// Project chooses top-level columns, and whether rows come with their numbers.
func (s *Section) Project(columns chunks.Columns, numbered bool) *Projection {
	p := &Projection{section: s, fields: make([][]int, len(s.shapes))}
	for i, shape := range s.shapes {
		for c, f := range shape.fields {
			if c == chunkField || c == rowField && numbered || c >= originFields && (columns == nil || f.storage == asRecords || columns(f.name)) {
				p.fields[i] = append(p.fields[i], c)
			}
		}
	}
	return p
}

func (p *Projection) size(g *Group) (bytes int64) {
	for _, c := range p.fields[g.shape] {
		bytes += g.columns[c].span().Length
	}
	return bytes
}

// batches cuts row groups into runs that lie in one object and weigh about limit.
func batches(groups []*Group, limit int64, weight func(*Group) int64) iter.Seq[[]*Group] {
	return func(yield func([]*Group) bool) {
		for rest := groups; len(rest) > 0; {
			n := 0
			for size := int64(0); n < len(rest) && size < limit && rest[n].object == rest[0].object; n++ {
				size += weight(rest[n])
			}
			if !yield(rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Tasks cuts row groups into what Read takes at once.
func (p *Projection) Tasks(groups []*Group) iter.Seq[[]*Group] {
	return batches(groups, TaskBytes, p.size)
}

// Ranges returns what Read fetches for a task.
func (p *Projection) Ranges(task []*Group) (ranges []wire.Range) {
	for _, g := range task {
		for _, c := range p.fields[g.shape] {
			ranges = append(ranges, g.columns[c].span())
		}
	}
	return ranges
}

// Rows are one row group's rows, valid only during the call that they are passed to.
type Rows struct {
	Group   *Group
	Batch   value.Batch
	Chunks  []int64 // the segment's chunk that each row came from
	Numbers []int64 // each row's number in its file, if the projection is numbered

	codec   codec
	columns []column
}

var rowBuffers = sync.Pool{New: func() any { return new(Rows) }}

// Read gives the rows of a task's groups, dead or not, in one round trip.
func (p *Projection) Read(ctx context.Context, r *invindex.Reader, task []*Group, visit func(*Rows) error) error {
	f, err := p.fetch(ctx, r, task)
	for err == nil && len(f.groups) > 0 {
		if err = ctx.Err(); err == nil {
			err = f.next(visit)
		}
	}
	return err
}

// fetched is row groups that are still to be decoded.
type fetched struct {
	*Projection
	url    string
	chunks int64 // in the segment
	groups []*Group
	stored [][]byte
}

func (p *Projection) fetch(ctx context.Context, r *invindex.Reader, task []*Group) (*fetched, error) {
	fetch, url := r.Object(p.section.index, task[0].object)
	stored, err := fetch(ctx, p.Ranges(task))
	return &fetched{p, url, r.Counts.Chunks, task, stored}, err
}

func (f *fetched) next(visit func(*Rows) error) error {
	rows := rowBuffers.Get().(*Rows)
	defer rowBuffers.Put(rows)
	g := f.groups[0]
	if err := f.decode(rows, g); err != nil {
		return &invindex.ObjectError{URL: f.url, Err: err}
	}
	f.groups, f.stored = f.groups[1:], f.stored[len(f.fields[g.shape]):]
	return visit(rows)
}

func (f *fetched) decode(rows *Rows, g *Group) error {
	wanted, fields := f.fields[g.shape], f.section.shapes[g.shape].fields
	rows.Group, rows.Numbers = g, nil
	rows.Batch = value.Batch{Rows: g.rows, Columns: rows.Batch.Columns[:0], OpaqueText: f.section.opaqueText}
	rows.columns = slices.Grow(rows.columns[:0], len(wanted))[:len(wanted)]
	for i, c := range wanted {
		column := &rows.columns[i]
		err := rows.codec.decode(column, fields[c].storage, g.rows, &g.columns[c], f.stored[i])
		switch {
		case err != nil:
		case c >= originFields:
			err = column.addTo(&rows.Batch, &fields[c])
		case len(column.ints) != g.rows || slices.Min(column.ints) < 0 || c == chunkField && slices.Max(column.ints) >= f.chunks:
			err = wire.Corrupt("a row has no origin")
		case c == chunkField:
			rows.Chunks = column.ints
		default:
			rows.Numbers = column.ints
		}
		if err != nil {
			return err
		}
	}
	return nil
}
