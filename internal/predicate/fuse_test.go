package predicate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/testing/predtest"
	"github.com/chunkdex/chunkdex/internal/value"
)

// manyTerms joins so many terms by OR, each made from a multiple of 161.
func manyTerms(terms int, format string) string {
	var all []string
	for i := range terms {
		all = append(all, fmt.Sprintf(format, 161*i))
	}
	return strings.Join(all, " OR ")
}

func counting(rows int) *value.Batch {
	column := value.Vector{Name: "n", Type: &value.Type{Kind: value.Int, Bits: 64}}
	for n := range int64(rows) {
		column.Ints = append(column.Ints, n)
	}
	return &value.Batch{Rows: rows, Columns: []value.Vector{column}}
}

func TestManyTermsOfOneColumn(t *testing.T) {
	if leaves := predtest.Parse(t, manyTerms(6000, "n = %d")).Plan().Leaves(); len(leaves) != 1 || len(leaves[0].Equals()) != 6000 {
		t.Errorf("6,000 equalities are %d leaves, and not one IN", len(leaves))
	}
	for _, format := range []string{"n = %d", "n BETWEEN %[1]d AND %[1]d.5"} {
		rows, err := predtest.Matches(predtest.Parse(t, manyTerms(6, format)), counting(2000))
		if want := []int64{0, 161, 322, 483, 644, 805}; err != nil || !slices.Equal(rows, want) {
			t.Errorf("%s gives %v, %v", format, rows, err)
		}
	}
}

func BenchmarkManyTerms(b *testing.B) {
	batch := counting(1_000_000)
	for _, format := range []string{"n = %d", "n BETWEEN %[1]d AND %[1]d.5"} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if rows, err := predtest.Matches(predtest.Parse(b, manyTerms(6000, format)), batch); err != nil || len(rows) != 6000 {
					b.Fatal(len(rows), err)
				}
			}
		})
	}
}
