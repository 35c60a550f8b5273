package output

import (
	"fmt"
	"io"
	"slices"

	"github.com/chunkdex/chunkdex/internal/output/parquetout"
	"github.com/chunkdex/chunkdex/internal/value"
)

// noColumns names the one column of a file that would have none, which most readers refuse.
const noColumns = "_empty"

// A parquetSink streams rows whose types are given. It holds others until it has seen them all.
type parquetSink struct {
	out      io.Writer
	columns  *columns
	declared func() ([]value.Field, error)
	file     *parquetout.Writer

	held   *heldRows
	shapes []shape
	row    []value.Value
}

func newParquet(out io.Writer, c *columns, held *heldRows, opts Options) (p *parquetSink, err error) {
	p = &parquetSink{out: out, columns: c, held: held, declared: opts.Declared}
	fields := slices.Clone(opts.Fields)
	if c.fixed && !slices.ContainsFunc(fields, func(f value.Field) bool { return f.Type == nil }) {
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
	p.shapes = grown(p.shapes, len(p.columns.names))
	for i, v := range values {
		if err := p.shapes[places[i]].observe(asNumber(v)); err != nil {
			return fmt.Errorf("in the column %q, %w", p.columns.names[places[i]], err)
		}
	}
	return p.held.add(places, values)
}

func (p *parquetSink) finish() error {
	if p.file != nil {
		return p.file.Close()
	}
	declared, err := p.declared()
	if err != nil {
		return err
	}
	p.columns.declare(declared)
	if len(p.columns.names) == 0 {
		p.columns.share(noColumns)
	}
	p.shapes = grown(p.shapes, len(p.columns.names))
	fields := make([]value.Field, len(p.shapes))
	for i, types := range p.columns.types(declared) {
		fields[i] = value.Field{Name: p.columns.names[i], Type: p.shapes[i].resolve(types)}
	}
	if p.file, err = parquetout.NewWriter(p.out, fields); err != nil {
		return err
	}
	err = p.held.each(func(places []int, values []value.Value) error {
		for i, place := range places {
			if numbers.Has(fields[place].Type.Kind) {
				values[i] = asNumber(values[i])
			} else {
				values[i] = p.shapes[place].arrange(values[i], fields[place].Type)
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
