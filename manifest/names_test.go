package manifest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRecentNeverForgetsATouch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var recent Recent
	last := map[string]int64{}
	for version := int64(1); version <= 200; version++ {
		names := make([]string, []int{1, 5, 100, maxNamesAtOnce + 1}[random.IntN(4)])
		for i := range names {
			names[i] = fmt.Sprint(random.IntN(1000))
			last[names[i]] = version
		}
		slices.Sort(names)
		recent.Touch(version, names)
		touched := recent.Touched()
		for name, at := range last {
			if !touched(name, at-1) || touched(name, version) {
				t.Fatalf("at version %d, it is wrong about %q, which version %d touched", version, name, at)
			}
		}
	}
	if len(recent.Names) > 6*maxRecentNames || len(recent.Spans) > maxRecentSpans {
		t.Errorf("it has grown to %d bytes and %d spans", len(recent.Names), len(recent.Spans))
	}
}
