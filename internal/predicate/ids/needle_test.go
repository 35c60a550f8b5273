package ids

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestANeedleIsFoundWhereverItIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "ab"[random.IntN(2)]
		}
		return string(text)
	}
	for length := range 24 {
		for before := range 50 {
			wanted := letters(length)
			n := newNeedle(wanted)
			for _, text := range []string{
				strings.Repeat(".", before) + wanted, letters(before) + wanted + letters(random.IntN(9)), letters(before), letters(20 * before),
			} {
				if got := n.isIn([]byte(text)); got != strings.Contains(text, wanted) {
					t.Errorf("%q in %q: %v", wanted, text, got)
				}
			}
		}
	}
}
