package chunkdex

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/output"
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
}

var originFields = []value.Field{
	{Name: "_file", Type: &value.Type{Kind: value.Text}},
	{Name: "_version", Type: &value.Type{Kind: value.Text}},
	{Name: "_row", Type: &value.Type{Kind: value.Int, Bits: 64}},
}

// Write writes the matching rows as the command line does, and returns their
// number. The output has every column that any row has, so parquet, and csv
// without [Query.Columns], go through a temporary file. With an
// [*IncompleteError] the output is whole and holds the rows that could be read.
// opts may be nil.
func (r *Result) Write(w io.Writer, opts *WriteOptions) (rows int64, err error) {
	o := orDefault(opts)
	layout := output.Options{Format: o.Format, Raw: o.Raw, Declared: func() ([]value.Field, error) { return r.declared(o.Origin) }}
	if names := newProjection(r.columns()).names; names != nil {
		if o.Origin {
			names = withOriginNames(names)
		}
		for _, name := range names {
			layout.Fields = append(layout.Fields, value.Field{Name: name})
		}
	}
	out, err := output.New(contextWriter{r.ctx, w}, layout)
	if err != nil {
		return 0, err
	}
	defer out.Abort()
	var incomplete error
	for row, err := range r.Rows() {
		if errors.As(err, new(*IncompleteError)) {
			incomplete = err
			break
		}
		if err != nil {
			return rows, err
		}
		if o.Origin {
			row.value = withOrigin(row)
		}
		if err := out.Write(row.value); err != nil {
			return rows, err
		}
		rows++
	}
	if err := out.Close(); err != nil {
		return rows, err
	}
	return rows, incomplete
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

func isOriginName(name string) bool {
	return strings.HasPrefix(name, "_") && slices.ContainsFunc(originFields, func(f value.Field) bool { return f.Name == name })
}

// withOriginNames returns a row's names, moved out of the way, and then the origin's.
func withOriginNames(own []string) []string {
	names := slices.Clone(own)
	for i, name := range names {
		if isOriginName(name) {
			names[i] = output.FreeName(name, func(free string) bool { return slices.Contains(names, free) })
		}
	}
	for _, field := range originFields {
		names = append(names, field.Name)
	}
	return names
}

func withOrigin(row Row) value.Value {
	origin := []value.Value{value.OfText(row.origin.File), value.OfText(row.origin.Version), value.OfInt(row.origin.Row)}
	var names []string
	var items []value.Value
	for name, member := range row.value.Members {
		names, items = append(names, name), append(items, member)
	}
	if row.value.Kind() != value.JSON || slices.ContainsFunc(names, isOriginName) {
		return value.OfStruct(withOriginNames(names), append(items, origin...))
	}
	record := row.value // stays as it was written
	for i, field := range originFields {
		record = value.WithMember(record, field.Name, origin[i])
	}
	return record
}

// declared returns the output's columns, with the types that the indexed files give them.
func (r *Result) declared(origin bool) ([]value.Field, error) {
	known, err := r.schema(r.ctx)
	if err != nil {
		return nil, err
	}
	names := newProjection(r.columns()).names
	types := make([][]*value.Type, len(names))
	for _, column := range known.Columns {
		if r.columns() == nil {
			names, types = append(names, column.Name), append(types, column.Types)
			continue
		}
		for i, name := range names {
			for _, t := range column.Types {
				types[i] = append(types[i], typesAt(value.Field{Name: column.Name, Type: t}, value.Fold(name))...)
			}
		}
	}
	if origin {
		names = withOriginNames(names)
		for _, field := range originFields {
			types = append(types, []*value.Type{field.Type})
		}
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

func (r *Result) schema(ctx context.Context) (*schema.Schema, error) {
	return dataset.WithLatest(ctx, r.ds.d, func(s *dataset.Snapshot) (*schema.Schema, error) { return s.Schema(ctx) })
}
