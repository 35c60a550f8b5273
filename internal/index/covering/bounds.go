package covering

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A bound is a zone map's fact, if the column has one that can be trusted.
type bound struct {
	known bool
	fact  []byte
}

// boundsOf returns a row group's bounds in some columns.
func boundsOf(b *value.Batch, columns []string) []bound {
	collector := zone.NewCollector()
	collector.Add(b)
	facts, complete := collector.EndChunk()
	bounds := make([]bound, len(columns))
	for i, column := range columns {
		path := value.Fold(column)
		if entersText(b, path) { // a zone map has nothing of what lies there
			continue
		}
		bounds[i].known = complete
		if at := slices.IndexFunc(facts, func(f zone.Fact) bool { return f.Column == path }); at >= 0 {
			bounds[i] = bound{true, facts[at].Data}
		}
	}
	return bounds
}

// entersText reports whether a path goes on into text that is a JSON object, in any row.
func entersText(b *value.Batch, path string) (enters bool) {
	if b.OpaqueText {
		return false
	}
	inspect := func(v value.Value) {
		_, isObject := value.ObjectInText(v)
		enters = enters || isObject
	}
	flatten := func(v value.Value) { value.Flatten(v, inspect) }
	for end, letter := range path {
		if letter != '.' {
			continue
		}
		// A record's member hides a column from the start of a path, but may not from the whole.
		for _, part := range []*value.Batch{{Records: b.Records}, {Columns: b.Columns}} {
			start := value.NewPath(path[:end]).AnySpelling().Bind(part)
			for row := 0; row < b.Rows && !enters; row++ {
				start.Each(row, flatten)
			}
		}
	}
	return enters
}
