package ids

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/value"
)

func TestARunOfGUIDsMayEndAnywhere(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	one := randomGUID(r)
	others := []string{"", one[:35], one + "0", one[:35] + "g", "g" + one[1:], strings.Replace(one, "-", "0", 1)}
	for run := range 200 {
		column := value.Vector{Name: "c", Type: &value.Type{Kind: value.Text}, Offsets: []uint32{0}}
		var want []uint64
		for row := range 200 {
			text := randomGUID(r)
			digits, _ := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
			hash := xxh3.HashSeed(digits, seed^guidTag)
			if row == run {
				text = others[run%len(others)]
				hash = xxh3.HashStringSeed(text, seed)
			}
			column.Data, want = append(column.Data, text...), append(want, hash)
			column.Offsets = append(column.Offsets, uint32(len(column.Data)))
		}
		earlier := []uint64{7}
		got := NewHasher("c", false, seed).Append(earlier, &value.Batch{Rows: len(want), Columns: []value.Vector{column}})
		if !slices.Equal(got, append([]uint64{7}, want...)) {
			t.Fatalf("after %d GUIDs, %q gave other hashes", run, others[run%len(others)])
		}
	}
}
