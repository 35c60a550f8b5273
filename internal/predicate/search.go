package predicate

import "github.com/chunkdex/chunkdex/internal/value"

// A Search is a test that looks for pasted values. Its rules are stricter than
// those of = (007 is not 7), and package ids implements them.
type Search interface {
	// Column returns the column that is searched, as written.
	Column() string
	// NewFinder returns a finder for one goroutine.
	NewFinder() Finder
}

// A Finder calls hit for each row of a batch and each value that the row holds.
type Finder func(b *value.Batch, hit func(row, value int))

// A Hit says that a row holds one of a search's values, given by its place among them.
type Hit struct{ Row, Value int }

// Finds returns a test that is true of the rows in which a search finds a
// value. It has no syntax, and must not be negated.
func Finds(s Search) *Expr { return &Expr{form: finds, column: s.Column(), search: s} }

// Search returns what the leaf looks for, or nil if it is not a search.
func (l *Leaf) Search() Search { return l.test.search }

// A searcher holds a search's result for the current batch.
type searcher struct {
	find  Finder
	found []bool // by row
}

// search runs every search over the whole batch, so that all of a row's hits
// are known even where the first would decide its fate.
func (f *Filter) search(b *value.Batch) {
	f.hits = f.hits[:0]
	for _, s := range f.searchers {
		s.found = append(s.found[:0], make([]bool, b.Rows)...)
		s.find(b, func(row, value int) {
			s.found[row] = true
			f.hits = append(f.hits, Hit{row, value})
		})
	}
}

// Hits returns what the searches found in the last batch, in no order and
// perhaps repeated. It includes rows that the rest of the predicate rejected.
func (f *Filter) Hits() []Hit { return f.hits }
