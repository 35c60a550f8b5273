package ids

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex/internal/value"
)

func TestTokensAreTheRunsThatAPlainWalkFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for length := range 400 {
		text := make([]byte, length)
		for i := range text {
			if text[i] = byte(random.IntN(256)); random.IntN(length%50+1) > 0 {
				text[i] = "09azAZ"[random.IntN(6)]
			}
		}
		var want []uint64
		for start, end := nextRun(text, 0); start < end; start, end = nextRun(text, end) {
			want = append(want, hashText(text[start:end], 0))
			if whole := compoundEnd(text, start, end); whole > 0 {
				want = append(want, hashText(text[start:whole], 0))
			}
		}
		var h Hasher
		if h.addTokens(text); !slices.Equal(h.dst, want) {
			t.Fatalf("%q has %d tokens, not %d, or other ones", text, len(h.dst), len(want))
		}
	}
	for b := range 256 {
		if got := runBits(slices.Repeat([]byte{byte(b)}, 8)); (got == 0xff) != inRun[b] || got != 0 && got != 0xff {
			t.Errorf("byte %#x gives %08b", b, got)
		}
	}
}

func TestASCIIIsFoldedAsAnyTextIs(t *testing.T) {
	var h Hasher
	for b := range 256 {
		for before := range 17 {
			text := append(slices.Repeat([]byte("Z"), before), byte(b))
			if ascii := h.foldASCII(text); ascii != (b < 0x80) || ascii && !slices.Equal(h.folded, value.AppendCaseFold(nil, text)) {
				t.Fatalf("%q gives %q and %v", text, h.folded, ascii)
			}
		}
	}
}
