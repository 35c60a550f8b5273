package ordering

import (
	"bytes"
	"slices"
	"sync"
)

// MostRanked is the largest limit for which the first keys are kept track of. Past it, every row is sorted.
const MostRanked = 100_000

// A Top keeps the keys of the first rows so far, so that later rows and chunks can be passed over. It is safe for concurrent use.
type Top struct {
	Limit int

	mu   sync.Mutex
	keys [][]byte // the first Limit of them are sorted, if last is set
	last []byte
}

// Offer takes in the keys of some rows, and returns Last as it may be now.
func (t *Top) Offer(keys [][]byte) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range keys {
		if t.last == nil || bytes.Compare(key, t.last) < 0 {
			t.keys = append(t.keys, bytes.Clone(key))
		}
	}
	if len(t.keys) >= 2*t.Limit {
		t.trim()
	}
	return t.last
}

// Last returns the key of the last row within the limit, or nil while there are fewer rows.
func (t *Top) Last() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.keys) >= t.Limit {
		t.trim()
	}
	return t.last
}

func (t *Top) trim() {
	slices.SortFunc(t.keys, bytes.Compare)
	t.keys, t.last = t.keys[:t.Limit], t.keys[t.Limit-1]
}
