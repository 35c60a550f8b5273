package predtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Parse parses a predicate or ends the test.
func Parse(t testing.TB, text string) *predicate.Expr {
	t.Helper()
	e, err := predicate.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// Matches returns the numbers, in their file, of the rows that e is true of.
func Matches(e *predicate.Expr, batches ...*value.Batch) (rows []int64, err error) {
	filter := predicate.NewFilter(e)
	for _, b := range batches {
		keep := slices.Repeat([]bool{true}, b.Rows)
		if err := filter.Apply(b, keep); err != nil {
			return nil, err
		}
		for i, kept := range keep {
			if kept {
				rows = append(rows, b.FirstRow+int64(i))
			}
		}
	}
	return rows, nil
}

// Needed reports whether an index must keep the batches: a row matches, or is ambiguous.
func Needed(e *predicate.Expr, batches ...*value.Batch) bool {
	rows, err := Matches(e, batches...)
	return len(rows) > 0 || err != nil
}

// Holds evaluates a plan, given the answer for each leaf.
func Holds(n *predicate.Node, leaf func(*predicate.Leaf) bool) bool {
	if n.Leaf != nil {
		return leaf(n.Leaf)
	}
	if n.Or != nil {
		return slices.ContainsFunc(n.Or, func(n *predicate.Node) bool { return Holds(n, leaf) })
	}
	return !slices.ContainsFunc(n.And, func(n *predicate.Node) bool { return !Holds(n, leaf) })
}

// DocumentedBytes returns the hex in a named block of docs/spec/facts.md,
// for the tests of a package in internal.
func DocumentedBytes(t testing.TB, block string) string {
	t.Helper()
	doc := chunktest.ReadFile(t, "../../../docs/spec/facts.md")
	_, text, _ := strings.Cut(string(doc), "```"+block)
	text, _, _ = strings.Cut(text, "```")
	var digits []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		digits = append(digits, strings.Fields(line)...)
	}
	return strings.Join(digits, " ")
}
