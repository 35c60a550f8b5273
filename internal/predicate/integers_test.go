package predicate

import (
	"testing"

	"github.com/chunkdex/chunkdex/internal/value"
)

func TestLongListOfIntegers(t *testing.T) {
	var literals []value.Value
	for n := int64(-300); n < 300; n += 3 {
		literals = append(literals, value.OfInt(n))
	}
	plain := value.Vector{Name: "n", Type: &value.Type{Kind: value.Int, Bits: 64}}
	coded := plain
	for row := range 1000 {
		plain.Ints, coded.Codes, coded.Nulls = append(plain.Ints, int64(row-500)), append(coded.Codes, int32(row)), append(coded.Nulls, row%7 == 0)
	}
	coded.Dict = new(plain)
	plain.Nulls = coded.Nulls
	for _, column := range []value.Vector{plain, coded} {
		for negated, e := range map[bool]*Expr{false: In("n", literals...), true: Not(In("n", literals...))} {
			keep := make([]bool, 1000)
			for row := range keep {
				keep[row] = true
			}
			if err := NewFilter(e).Apply(&value.Batch{Rows: len(keep), Columns: []value.Vector{column}}, keep); err != nil {
				t.Fatal(err)
			}
			for row, n := range plain.Ints {
				if listed := n >= -300 && n < 300 && n%3 == 0; keep[row] != (row%7 != 0 && listed != negated) {
					t.Fatalf("negated %v, %d: kept is %v", negated, n, keep[row])
				}
			}
		}
	}
}
