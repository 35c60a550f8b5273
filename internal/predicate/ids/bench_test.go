package ids

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/chunkdex/chunkdex/internal/value"
)

const batchRows = 20_000

func randomGUID(r *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<16), r.IntN(1<<16), r.Int64N(1<<48))
}

// guidBatch returns a column of text, each row a GUID in the given format.
func guidBatch(format string) *value.Batch {
	r := rand.New(rand.NewPCG(1, 1))
	c := value.Vector{Name: "c", Type: &value.Type{Kind: value.Text}, Offsets: []uint32{0}}
	for range batchRows {
		c.Data = fmt.Appendf(c.Data, format, randomGUID(r))
		c.Offsets = append(c.Offsets, uint32(len(c.Data)))
	}
	return &value.Batch{Rows: batchRows, Columns: []value.Vector{c}}
}

var formats = map[bool]string{false: "%s", true: `{\"level\":\"info\",\"msg\":\"GET /orders done in 12 ms\",\"request\":\"%s\"}`}

func TestRowsCostNoAllocations(t *testing.T) {
	for tokens, format := range formats {
		batch := guidBatch(format)
		h, m := NewHasher("c", tokens, seed), NewSet([]string{guid}).NewMatcher("c", tokens)
		var hashes []uint64
		if n := testing.AllocsPerRun(2, func() {
			hashes = h.Append(hashes[:0], batch)
			m.Match(batch, func(int, int) {})
		}); n > 20 {
			t.Errorf("tokens %v: %v allocations for %d rows", tokens, n, batchRows)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	for tokens, format := range formats {
		b.Run(fmt.Sprint("tokens=", tokens), func(b *testing.B) {
			h, batch := NewHasher("c", tokens, seed), guidBatch(format)
			var hashes []uint64
			for b.Loop() {
				hashes = h.Append(hashes[:0], batch)
			}
		})
	}
}

func BenchmarkMatch(b *testing.B) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{1, 1_000_000} {
		values := make([]string, n)
		for i := range values {
			values[i] = randomGUID(r)
		}
		for tokens, format := range formats {
			b.Run(fmt.Sprint("values=", n, "/tokens=", tokens), func(b *testing.B) {
				m, batch := NewSet(values).NewMatcher("c", tokens), guidBatch(format)
				for b.Loop() {
					m.Match(batch, func(int, int) {})
				}
			})
		}
	}
}
