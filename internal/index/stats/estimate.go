package stats

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/predicate"
	keys "github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Estimate returns the share of rows of which a predicate is expected to be true.
// Tests of one column are judged together, and columns are taken to be
// independent. A test of a column whose sketch is nil is taken to be true.
func Estimate(n *predicate.Node, sketch func(column string) *Sketch) float64 {
	if n.Leaf != nil {
		if n.Leaf.Column() == "" {
			return 1
		}
		return sketch(n.Leaf.Column()).Fraction(n.Leaf)
	}
	var shares []float64
	var subjects []subject
	groups := map[subject][]*predicate.Node{}
	for _, operand := range operands(n) {
		about, single := subjectOf(operand)
		if !single {
			shares = append(shares, Estimate(operand, sketch))
			continue
		}
		if groups[about] == nil {
			subjects = append(subjects, about)
		}
		groups[about] = append(groups[about], operand)
	}
	for _, about := range subjects {
		group := groups[about]
		shares = append(shares, sketch(firstLeaf(group[0]).Column()).fraction(group, n.Or != nil))
	}
	all, none := 1.0, 1.0
	for _, share := range shares {
		all, none = all*share, none*(1-share)
	}
	if n.Or != nil {
		return 1 - none
	}
	return all
}

// operands returns those of an AND or an OR, with nested ones of its own sort opened.
func operands(n *predicate.Node) (all []*predicate.Node) {
	for _, operand := range slices.Concat(n.And, n.Or) {
		if operand.Leaf == nil && (operand.Or != nil) == (n.Or != nil) {
			all = append(all, operands(operand)...)
		} else {
			all = append(all, operand)
		}
	}
	return all
}

func firstLeaf(n *predicate.Node) *predicate.Leaf {
	for n.Leaf == nil {
		n = operands(n)[0]
	}
	return n.Leaf
}

// A subject is a column, and the order in which its cells are read.
type subject struct {
	column string
	cells  order
}

func cellOrder(l *predicate.Leaf) order {
	switch l.Domain() {
	case keys.TextAsNumber:
		return byNumber
	case keys.TextAsTime:
		return byTime
	}
	return byText
}

// subjectOf returns what all of n's leaves are about, if that is one thing.
func subjectOf(n *predicate.Node) (about subject, single bool) {
	first := firstLeaf(n)
	about = subject{value.Fold(first.Column()), cellOrder(first)}
	return about, about.column != "" && !slices.ContainsFunc(operands(n), func(operand *predicate.Node) bool {
		other, single := subjectOf(operand)
		return !single || other != about
	})
}

// Fraction returns the share of rows of which the leaf is expected to be true.
// It is 1 for a nil Sketch.
func (s *Sketch) Fraction(l *predicate.Leaf) float64 {
	return s.fraction([]*predicate.Node{{Leaf: l}}, false)
}

// fraction judges the AND, or the OR, of tests that have one subject.
func (s *Sketch) fraction(tests []*predicate.Node, either bool) float64 {
	if s == nil {
		return 1
	}
	// A sample says little of one value among many, so equalities are judged apart.
	var counts []float64
	var others []*predicate.Node
	for _, test := range tests {
		if !s.exact && test.Leaf != nil && test.Leaf.Equals() != nil {
			counts = append(counts, s.countEqual(test.Leaf))
		} else {
			others = append(others, test)
		}
	}
	if len(others) > 0 {
		population := s.population(firstLeaf(others[0]))
		counts = append(counts, weightOf(population, judgeAll(others, either, population)))
	}
	rows := slices.Min(counts)
	if either {
		rows = 0
		for _, count := range counts {
			rows += count
		}
	}
	return min(rows/float64(max(s.rows, 1)), 1)
}

// population returns values that stand for every row that l could be true of.
func (s *Sketch) population(l *predicate.Leaf) []weighted {
	all := []weighted{
		{weight: float64(s.nulls)},
		{value: value.OfStruct(nil, nil), weight: float64(max(s.rows-s.nulls-s.values, 0))},
	}
	if s.exact {
		return append(all, s.counted...)
	}
	for o := range orders {
		for _, w := range s.spreads[o] {
			if w.key.kind() != value.Cell || o == cellOrder(l) {
				all = append(all, w)
			}
		}
	}
	return all
}

func weightOf(population []weighted, chosen []bool) (sum float64) {
	for i, w := range population {
		if chosen[i] {
			sum += w.weight
		}
	}
	return sum
}

// judge runs the filter that rows go through, so estimates follow its rules.
func judge(l *predicate.Leaf, population []weighted) []bool {
	vector := value.Vector{Name: l.Column(), Type: &value.Type{Kind: value.JSON}}
	for _, w := range population {
		vector.Values = append(vector.Values, w.value)
	}
	batch := &value.Batch{Rows: len(population), Columns: []value.Vector{vector}}
	passed := slices.Repeat([]bool{true}, len(population))
	if test, err := predicate.Parse(l.String()); err == nil {
		_ = predicate.NewFilter(test).Apply(batch, passed) // an ambiguous cell may count either way
	}
	return passed
}

func judgeAll(tests []*predicate.Node, either bool, population []weighted) []bool {
	passed := slices.Repeat([]bool{!either}, len(population))
	for _, test := range tests {
		var each []bool
		if test.Leaf != nil {
			each = judge(test.Leaf, population)
		} else {
			each = judgeAll(operands(test), test.Or != nil, population)
		}
		for i := range passed {
			if each[i] == either {
				passed[i] = either
			}
		}
	}
	return passed
}

// countEqual counts frequent values as seen, and others within the bounds as typical.
func (s *Sketch) countEqual(l *predicate.Leaf) float64 {
	inBounds := 0
	for _, spread := range s.spreads {
		if len(spread) == 0 {
			continue
		}
		low, high := spread[0], spread[len(spread)-1]
		d := keys.Of(low.value)
		if d == keys.Text {
			d = l.Domain()
		}
		wanted, _ := l.Keys(d)
		if d != keys.Of(high.value) && !d.Textual() || low.key.isLong() || high.key.isLong() {
			inBounds = len(l.Equals()) // the bounds say nothing
			break
		}
		from, _ := keys.AppendKey(nil, d, low.value)
		to, _ := keys.AppendKey(nil, d, high.value)
		inBounds = max(inBounds, len(wanted.And(keys.Span(string(from), keys.After(string(to)))))/2)
	}
	passed := judge(l, s.counted)
	for _, frequent := range passed {
		if frequent {
			inBounds--
		}
	}
	return weightOf(s.counted, passed) + float64(max(inBounds, 0))*s.typical()
}

// typical returns the mean count of the values that are not counted one by one.
func (s *Sketch) typical() float64 {
	rest := float64(s.values)
	for _, w := range s.counted {
		rest -= w.weight
	}
	return max(rest, 0) / float64(max(s.distinct-int64(len(s.counted)), 1))
}
