package chunkdex

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/output"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// WriteOptions say how rows are written.
type WriteOptions struct {
	// Format is "table", "jsonl", "csv" or "parquet". The default is a table on
	// a terminal, and otherwise jsonl.
	Format string
	// Origin adds the columns _file, _version and _row. A row's own column of
	// such a name is kept, as _file_2 and so on.
	Origin bool
	// Raw leaves out the apostrophe that csv puts before text that a spreadsheet would take for a formula.
	Raw bool
	// Highlight colours the query's Values where a table shows them, with a terminal's escape sequences.
	Highlight bool
}

// Write writes the matching rows as the command line does, and returns their
// number. The output has every column that any row has, so parquet, and csv
// without [Query.Columns], go through a temporary file. With an
// [*IncompleteError] the output is whole and holds the rows that could be read.
// opts may be nil.
func (r *Result) Write(w io.Writer, opts *WriteOptions) (rows int64, err error) {
	o := orDefault(opts)
	names, added := r.outputColumns(o.Origin)
	if o.Origin && len(r.query.CountBy) > 0 {
		return 0, errors.New("counts have no origin")
	}
	layout := output.Options{Format: o.Format, Raw: o.Raw, Declared: func() ([]value.Field, error) { return r.declared(o.Origin) }}
	if o.Highlight && r.query.Values != nil && len(r.query.CountBy) == 0 {
		layout.Highlight = r.highlighter(added)
	}
	if names != nil {
		names = added.after(names)
		for _, name := range names {
			layout.Fields = append(layout.Fields, value.Field{Name: name})
		}
	}
	out, err := output.New(contextWriter{r.ctx, w}, layout)
	if err != nil {
		return 0, err
	}
	defer out.Abort()
	if out.TakesLines() && len(added) == 0 && len(r.query.OrderBy) == 0 {
		rows, err = r.writeLines(out.WriteLine)
	} else {
		rows, err = r.writeRows(out, o.Origin)
	}
	if err != nil && !errors.As(err, new(*IncompleteError)) {
		return rows, err
	}
	return rows, cmp.Or(out.Close(), err)
}

// writeRows returns how many rows it wrote before the first error.
func (r *Result) writeRows(out *output.Writer, origin bool) (written int64, err error) {
	for row, err := range r.Rows() {
		if err == nil {
			err = out.Write(row.record(origin))
		}
		if err != nil {
			return written, err
		}
		written++
	}
	return written, nil
}

// highlighter returns what finds the query's values in the text of a column, if that was searched.
func (r *Result) highlighter(added addedFields) func(column, text string) [][2]int {
	return func(column, text string) (spans [][2]int) {
		for _, search := range *r.searches.Load() {
			if !added.has(column) && search.MayReach(column) {
				spans = append(spans, search.Spans(text)...)
			}
		}
		return ids.Apart(spans)
	}
}

// outputColumns returns the chosen columns, or nil for all, and those that come after them.
func (r *Result) outputColumns(origin bool) (names []string, added addedFields) {
	if len(r.query.CountBy) > 0 {
		return newProjection(r.query.CountBy).names, countFields
	}
	if r.query.Matches {
		added = matchFields
	}
	if origin {
		added = slices.Concat(added, originFields)
	}
	return newProjection(r.columns()).names, added
}

// A contextWriter stops the writing of held rows when its context ends.
type contextWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c contextWriter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}

// Unwrap shows the output whether it is a terminal.
func (c contextWriter) Unwrap() io.Writer { return c.w }

// declared returns the output's columns, with the types that the indexed files give them.
func (r *Result) declared(origin bool) ([]value.Field, error) {
	known, err := r.schema(r.ctx)
	if err != nil {
		return nil, err
	}
	names, added := r.outputColumns(origin)
	all := names == nil
	types := make([][]*value.Type, len(names))
	for _, column := range known.Columns {
		if all {
			names, types = append(names, column.Name), append(types, column.Types)
			continue
		}
		for i, name := range names {
			for _, t := range column.Types {
				types[i] = append(types[i], typesAt(value.Field{Name: column.Name, Type: t}, value.Fold(name))...)
			}
		}
	}
	names = added.after(names)
	for _, field := range added {
		types = append(types, []*value.Type{field.Type})
	}
	var fields []value.Field
	for i, name := range names {
		fields = append(fields, value.Field{Name: name})
		for _, t := range types[i] {
			fields = append(fields, value.Field{Name: name, Type: t})
		}
	}
	return fields, nil
}

// typesAt returns the types that a folded path reaches in a field, through structs and lists.
func typesAt(field value.Field, path string) (types []*value.Type) {
	rest, ok := strings.CutPrefix(path, value.Fold(field.Name))
	if ok && rest == "" {
		return []*value.Type{field.Type}
	}
	if !ok || rest[0] != '.' {
		return nil
	}
	t := field.Type
	for t.Kind == value.List && len(t.Fields) == 1 {
		t = t.Fields[0].Type
	}
	for _, member := range t.Fields {
		types = append(types, typesAt(member, rest[1:])...)
	}
	return types
}

// schema returns the columns of the indexed files or, where the answer did without an index, of some others.
func (r *Result) schema(ctx context.Context) (*schema.Schema, error) {
	if !r.summary.NoIndex {
		return dataset.WithLatest(ctx, r.ds.d, func(s *dataset.Snapshot) (*schema.Schema, error) { return s.Schema(ctx) })
	}
	columns, _, err := r.ds.survey(ctx)
	return columns.Schema, err
}
