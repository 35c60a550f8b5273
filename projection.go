package chunkdex

import (
	"net/url"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/output"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
)

// rowsAtOnce is how many rows are handed to the caller's goroutine together.
const rowsAtOnce = 256

// A rowBuffer sends rows a few at a time.
type rowBuffer struct {
	send func([]Row) error
	rows []Row
}

func (b *rowBuffer) add(row Row) error {
	if b.rows = append(b.rows, row); len(b.rows) < rowsAtOnce {
		return nil
	}
	return b.flush()
}

func (b *rowBuffer) flush() error {
	rows := b.rows
	if b.rows = nil; len(rows) == 0 {
		return nil
	}
	return b.send(rows)
}

// A projection is some columns, each once.
type projection struct {
	names []string
	paths []value.Path
}

func newProjection(columns []string) (p projection) {
	for _, name := range columns {
		if !slices.Contains(p.names, name) {
			p.names, p.paths = append(p.names, name), append(p.paths, value.NewPath(name))
		}
	}
	return p
}

// bind returns what gives the value of one of the columns in a row of a batch. The value shares the batch's memory.
func (p projection) bind(b *value.Batch) func(row, column int) value.Value {
	bindings := make([]value.Binding, len(p.paths))
	for i, path := range p.paths {
		bindings[i] = path.Bind(b)
	}
	return func(row, column int) value.Value {
		if flat := bindings[column].Flat; flat != nil {
			return flat.At(row)
		}
		return gather(func(visit func(value.Value)) bool { return bindings[column].Each(row, visit) })
	}
}

// gather returns what a path reaches: NULL for nothing, and a list for several values.
func gather(each func(visit func(value.Value)) bool) value.Value {
	var found []value.Value
	each(func(v value.Value) { found = append(found, v) })
	switch len(found) {
	case 0:
		return value.Value{}
	case 1:
		return found[0]
	}
	return value.OfList(found)
}

// A rowMaker makes rows of the chosen columns, or of all. It is for one goroutine.
type rowMaker struct {
	projection
	data     *blobstore.Store
	values   []string
	matchers []*ids.Matcher // if the rows are to say what they matched
}

func (r *Result) newRowMaker(x *query.Execution) *rowMaker {
	r.searches.Store(&x.Plan.Searches)
	maker := &rowMaker{projection: newProjection(r.columns()), data: x.Engine.Data, values: r.query.Values}
	for i := 0; r.query.Matches && i < len(x.Plan.Searches); i++ {
		maker.matchers = append(maker.matchers, x.Plan.Searches[i].NewMatcher())
	}
	return maker
}

// each calls visit with each kept row of a match, and its place in the batch.
func (maker *rowMaker) each(m *query.Match, visit func(i int, row Row) error) error {
	cell := maker.bind(m.Batch)
	var name, uri string
	for i, keep := range m.Keep {
		if !keep {
			continue
		}
		file, number := m.Origin(i)
		if file.Name != name {
			if name, uri = file.Name, table.URL(maker.data, file.Name); m.Batch.Member != "" {
				uri += "#member=" + (&url.URL{Path: m.Batch.Member}).EscapedPath()
			}
		}
		row := Row{origin: Origin{File: uri, Version: file.Version, Row: number}}
		if maker.names == nil {
			row.value = m.Batch.Row(i)
		} else {
			items := make([]value.Value, len(maker.names))
			for c := range items {
				items[c] = cell(i, c).Clone()
			}
			row.value = value.OfStruct(maker.names, items)
		}
		if maker.matchers != nil {
			row.value = matchFields.addTo(row.value, maker.matches(m.Batch, i)...)
		}
		if err := visit(i, row); err != nil {
			return err
		}
	}
	return nil
}

// matches returns the values of matchFields for a row: its Values in the query's order, and their columns.
func (maker *rowMaker) matches(b *value.Batch, row int) []value.Value {
	var found []int
	var paths []string
	for _, matcher := range maker.matchers {
		matcher.Places(b, row, func(id int, path string) {
			if found = append(found, id); !slices.Contains(paths, path) {
				paths = append(paths, strings.Clone(path))
			}
		})
	}
	slices.Sort(found)
	var values, columns []value.Value
	given := map[string]bool{}
	for _, id := range found {
		if text := maker.values[id]; !given[text] {
			values, given[text] = append(values, value.OfText(text)), true
		}
	}
	for _, path := range paths {
		columns = append(columns, value.OfText(path))
	}
	return []value.Value{value.OfList(values), value.OfList(columns)}
}

// addedFields are columns that chunkdex puts after a row's own. One of the row's that has such a name is kept, as _file_2 and so on.
type addedFields []value.Field

var (
	textType     = &value.Type{Kind: value.Text}
	intType      = &value.Type{Kind: value.Int, Bits: 64}
	textListType = &value.Type{Kind: value.List, Fields: []value.Field{{Name: "element", Type: textType}}}

	originFields = addedFields{{Name: "_file", Type: textType}, {Name: "_version", Type: textType}, {Name: "_row", Type: intType}}
	matchFields  = addedFields{{Name: "_values", Type: textListType}, {Name: "_columns", Type: textListType}}
	countFields  = addedFields{{Name: "rows", Type: intType}}
)

func (fields addedFields) has(name string) bool {
	return slices.ContainsFunc(fields, func(f value.Field) bool { return value.SameName(f.Name, name) })
}

// after returns a row's names, moved out of the way, and then the added ones.
func (fields addedFields) after(own []string) []string {
	names := slices.Clone(own)
	for i, name := range names {
		if fields.has(name) {
			names[i] = output.FreeName(name, func(free string) bool { return slices.Contains(names, free) })
		}
	}
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func (fields addedFields) addTo(row value.Value, added ...value.Value) value.Value {
	var names []string
	var items []value.Value
	for name, member := range row.Members {
		names, items = append(names, name), append(items, member)
	}
	if row.Kind() != value.JSON || slices.ContainsFunc(names, fields.has) {
		return value.OfStruct(fields.after(names), append(items, added...))
	}
	for i, field := range fields { // the record stays as it was written
		row = value.WithMember(row, field.Name, added[i])
	}
	return row
}
