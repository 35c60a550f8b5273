package datafile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/value"
)

// ErrUnavailable marks a file that a table has, and that cannot be read for a
// reason outside its content. Unlike one that has moved, it is still part of the table.
var ErrUnavailable = errors.New("the table's log names it")

// Dropped begins the name of a column that a table no longer has.
const Dropped = labelMark

// A Schema is a table's columns.
type Schema struct {
	Columns []Column
	// ByID finds columns by their field ids, in files that have them.
	ByID bool
}

// A Projection makes a file's rows into a table's.
type Projection struct {
	Schema
	// Key is the file's name in its store.
	Key string
	// Partition is a Struct of what the table's log has for all the file's rows.
	Partition value.Value
	// KeyColumns has the columns of each key by which rows of the file are deleted. One
	// that the table has dropped has a name that begins with Dropped.
	KeyColumns [][]Column
	// Deletes, if not nil, fetches what the table has deleted from the file. The caller may change Positions.
	Deletes func(context.Context) (*Deletes, error)
	// Added are the columns that the table did not have at the file's version.
	Added []Column
}

// StrayNames returns the names that tell of a file which had the column before the table did. When a
// file is indexed, its first batch, which has no rows, gains a column of such a name for each stray.
func StrayNames(c *Column) []string {
	names := []string{labelOf("", c.ID)}
	for _, stored := range c.Stored {
		names = append(names, labelOf(value.Fold(stored), noID))
	}
	return names
}

// A projector applies a projection to one pass over a file.
type projector struct {
	*Projection
	file    *File
	chosen  []*Column
	visit   func(*value.Batch) error
	failure error // of visit, or of fetching the deletes

	taken              map[string]bool // the table's columns that have been given to a field
	strays             []string
	tellStrays         bool
	fields, identified int // of the file's top level

	deletes *pendingDeletes // may be nil
	binding *binding
}

// scanProjected is Scan for a table's file.
func (f *File) scanProjected(ctx context.Context, s Scan) error {
	indexing := s.Gate != nil && s.EndChunk != nil
	if indexing {
		f = f.WithoutDeletes()
	}
	return f.project(ctx, s.Columns, s.Batch, func(p *projector, needed chunks.Columns) error {
		p.tellStrays = indexing
		var content buffers.Loan
		file, format, err := f.open(content.Enter(ctx), needed)
		if err == nil {
			format, err = p.labelled(format)
		}
		if err != nil {
			return err
		}
		s.Columns, s.Batch = needed, p.batch
		return f.scanOpened(ctx, file, &content, format, s)
	})
}

// project calls read with the file's columns that are needed, and a visitor for its batches.
func (f *File) project(ctx context.Context, columns chunks.Columns, visit func(*value.Batch) error, read func(*projector, chunks.Columns) error) error {
	p := &projector{Projection: f.Projection, file: f, visit: visit, taken: map[string]bool{}}
	for i := range p.Columns {
		if columns == nil || columns(p.Columns[i].Name) {
			p.chosen = append(p.chosen, &p.Columns[i])
		}
	}
	if p.Deletes != nil {
		p.deletes = startDeletes(ctx, p.Projection)
		defer p.deletes.stop()
	}
	needed := columns
	if columns != nil {
		wanted := slices.Concat(p.chosen, addresses(slices.Concat(p.KeyColumns...)))
		needed = func(label string) bool {
			return slices.ContainsFunc(wanted, func(c *Column) bool {
				return c.Name == label || strings.Contains(label, labelMark) && c.among([]value.Field{{Name: label}}) >= 0
			})
		}
	}
	err := read(p, needed)
	if p.failure == nil && Moved(err) {
		return fmt.Errorf("%w, but it is missing or is shorter than the log says", ErrUnavailable)
	}
	return err
}

// Content returns the file's bytes. A table's files are never replaced, so they are not pinned.
func (f *File) Content() chunks.File {
	if f.Projection != nil {
		return pinned{f.Store, blobstore.Object{Name: f.Projection.Key, Size: f.Size}}
	}
	return pinned{f.Store, f.Object}
}

// labelled returns the format that gives the file's fields their labels.
func (p *projector) labelled(format chunks.Format) (chunks.Format, error) {
	typed, can := format.(interface {
		Labelled(func(name string, id int32, top bool) string) chunks.Format
	})
	if !can {
		return nil, chunks.Faultf("it is part of a table, but is not a Parquet, ORC or Avro file")
	}
	return typed.Labelled(p.label), nil
}

func (p *projector) label(name string, id int32, top bool) string {
	if !p.ByID {
		id = noID
	}
	if !top && id == noID {
		return name
	}
	if !top {
		return labelOf(name, id)
	}
	if p.fields++; id != noID {
		p.identified++
	}
	for _, same := range spellings {
		if i := slices.IndexFunc(p.Columns, func(c Column) bool { return c.isField(name, id, same) }); i >= 0 && !p.taken[p.Columns[i].Name] {
			p.taken[p.Columns[i].Name] = true
			if slices.ContainsFunc(p.Added, func(c Column) bool { return c.Name == p.Columns[i].Name }) {
				p.strays = append(p.strays, labelOf("", p.Columns[i].ID))
			}
			return p.Columns[i].Name
		}
	}
	if id == noID {
		p.strays = append(p.strays, labelOf(value.Fold(name), noID))
	} else {
		p.strays = append(p.strays, labelOf("", id))
	}
	return labelOf(name, id)
}

// batch takes a batch of the file's own columns.
func (p *projector) batch(b *value.Batch) (err error) {
	if p.binding == nil {
		if p.ByID && p.fields > 0 && p.identified == 0 && !slices.ContainsFunc(p.Columns, func(c Column) bool { return len(c.Stored) > 0 }) {
			return chunks.Faultf("its columns have no field ids, and the table does not map their names to any")
		}
		if p.binding, err = bind(p.chosen, p.Partition, b); err != nil {
			return err
		}
	}
	if p.deletes != nil && b.Rows > 0 {
		if p.file.Deleted, p.failure = p.deletes.apply(b); p.failure != nil {
			return p.failure
		}
	}
	projected, err := p.binding.apply(b)
	if err != nil {
		return err
	}
	if p.tellStrays && b.Rows == 0 {
		for _, stray := range p.strays {
			projected.Columns = append(projected.Columns, value.Vector{Name: stray, Type: &value.Type{Kind: value.Bool}})
		}
	}
	p.failure = p.visit(projected)
	return p.failure
}

// A binding says where in a file's batches each of some columns comes from.
type binding struct {
	places     []int // -1 for a constant
	converters []*vectorConverter
	constants  []value.Vector
	repeater   repeater
	batch      value.Batch
}

func bind(columns []*Column, partition value.Value, b *value.Batch) (*binding, error) {
	n := len(columns)
	bound := &binding{places: make([]int, n), converters: make([]*vectorConverter, n), constants: make([]value.Vector, n)}
	strays := make([]value.Field, len(b.Columns))
	places := make(map[string]int, len(b.Columns))
	for i := range b.Columns {
		if places[b.Columns[i].Name] = i; strings.Contains(b.Columns[i].Name, labelMark) {
			strays[i].Name = b.Columns[i].Name
		}
	}
	for i, c := range columns {
		place, found := places[c.Name]
		if !found {
			place = c.among(strays)
		}
		var constant value.Value
		if member := slices.Index(partition.Names(), c.Partition); c.Partition != "" && member >= 0 {
			place, constant = -1, partition.Items()[member]
		} else if place >= 0 {
			bound.converters[i] = newVectorConverter(c, b.Columns[place].Type)
		} else if absent, err := c.absent(); err == nil {
			constant = absent
		} else {
			return nil, err
		}
		bound.places[i], bound.constants[i] = place, value.Vector{Name: c.Name, Type: c.Type, Values: []value.Value{constant}}
	}
	return bound, nil
}

func (bound *binding) apply(b *value.Batch) (*value.Batch, error) {
	columns := bound.batch.Columns[:0]
	for i, place := range bound.places {
		if place < 0 {
			columns = append(columns, bound.repeater.repeat(&bound.constants[i], b.Rows))
			continue
		}
		column, err := bound.converters[i].apply(&b.Columns[place], b.Rows)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	bound.batch = *b
	bound.batch.Columns = columns
	return &bound.batch, nil
}

// A repeater makes columns that have one value in every row.
type repeater struct {
	zeros []int32
	nulls []bool
	none  []value.Value
}

func (r *repeater) repeat(one *value.Vector, rows int) value.Vector {
	column := value.Vector{Name: one.Name, Type: one.Type, Locale: one.Locale}
	switch v := one.At(0); {
	case v.IsNull():
		if len(r.nulls) < rows {
			r.nulls, r.none = slices.Repeat([]bool{true}, rows), make([]value.Value, rows)
		}
		column.Nulls, column.Values = r.nulls[:rows], r.none[:rows]
	case v.Kind().Nested():
		column.Values = slices.Repeat([]value.Value{v}, rows)
	default:
		if len(r.zeros) < rows {
			r.zeros = make([]int32, rows)
		}
		column.Dict, column.Codes = one, r.zeros[:rows]
	}
	return column
}
