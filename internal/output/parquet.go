package output

import (
	"io"
	"slices"

	"github.com/chunkdex/chunkdex/internal/output/parquetout"
	"github.com/chunkdex/chunkdex/internal/value"
)

// noColumns names the one column of a file that would have none, which most readers refuse.
const noColumns = "_empty"

// A parquetSink streams rows whose types are given. It holds others until it has seen them all.
type parquetSink struct {
	out     io.Writer
	columns *columns
	file    *parquetout.Writer

	held   *heldRows
	shapes []shape
	row    []value.Value
}

func newParquet(out io.Writer, c *columns, held *heldRows, fields []value.Field) (p *parquetSink, err error) {
	p = &parquetSink{out: out, columns: c, held: held}
	if c.fixed && !slices.ContainsFunc(fields, func(f value.Field) bool { return f.Type == nil }) {
		fields = slices.Clone(fields)
		for i := range fields {
			fields[i].Name = c.names[i]
		}
		p.file, err = parquetout.NewWriter(out, fields)
	}
	return p, err
}

func (p *parquetSink) write(places []int, values []value.Value) error {
	if p.file != nil {
		p.row = p.columns.spread(p.row, places, values)
		return p.file.Write(p.row)
	}
	p.grow()
	for i, v := range values {
		p.shapes[places[i]].observe(asNumber(v))
	}
	return p.held.add(places, values)
}

func (p *parquetSink) grow() {
	p.shapes = append(p.shapes, make([]shape, len(p.columns.names)-len(p.shapes))...)
}

func (p *parquetSink) finish() error {
	if p.file != nil {
		return p.file.Close()
	}
	declared, err := p.columns.settle()
	if err != nil {
		return err
	}
	if len(p.columns.names) == 0 {
		p.columns.add(noColumns)
	}
	p.grow()
	fields := make([]value.Field, len(p.shapes))
	for i, name := range p.columns.names {
		fields[i] = value.Field{Name: name, Type: p.shapes[i].resolve(declared[name])}
	}
	if p.file, err = parquetout.NewWriter(p.out, fields); err != nil {
		return err
	}
	err = p.held.each(func(places []int, values []value.Value) error {
		for i, place := range places {
			if numbers.Has(fields[place].Type.Kind) {
				values[i] = asNumber(values[i])
			}
		}
		return p.write(places, values)
	})
	if err != nil {
		return err
	}
	return p.file.Close()
}

func (p *parquetSink) flush() error { return nil }
