package stats

import (
	"cmp"
	"slices"
	"strings"
)

// maxFrequent counters find every value that has more than 1/129 of the rows.
const maxFrequent = 128

// A counter counts one value.
type counter struct {
	key  key
	seen int64 // never more than the truth
	// score is seen less what trimming took. It decides which counters stay.
	score int64
}

// A tally holds counters in order of first appearance. With trim it is the
// mergeable summary of Misra and Gries.
type tally struct {
	counters []counter
	places   map[key]int
	slack    int64 // the most that any value's count may lack
}

func (t *tally) add(c counter) {
	if place, ok := t.places[c.key]; ok {
		t.counters[place].seen += c.seen
		t.counters[place].score += c.score
		return
	}
	if t.places == nil {
		t.places = map[key]int{}
	}
	t.places[c.key] = len(t.counters)
	t.counters = append(t.counters, c)
}

func (t *tally) merge(o *tally) {
	t.slack += o.slack
	for _, c := range o.counters {
		t.add(c)
	}
}

func (t *tally) reset() {
	clear(t.places)
	t.counters, t.slack = t.counters[:0], 0
}

// trim leaves at most maxFrequent counters.
func (t *tally) trim() {
	if len(t.counters) <= maxFrequent {
		return
	}
	scores := make([]int64, len(t.counters))
	for i, c := range t.counters {
		scores[i] = c.score
	}
	slices.Sort(scores)
	toll, all, slack := scores[len(scores)-1-maxFrequent], t.counters, t.slack
	t.reset()
	for _, c := range all {
		if c.score -= toll; c.score > 0 {
			t.add(c)
		}
	}
	t.slack = slack + toll
}

// byText returns the counters with those that print alike joined, the largest first.
func (t *tally) byText() []counter {
	var joined []counter
	places := map[string]int{}
	for _, c := range t.counters {
		if place, ok := places[c.key.text()]; ok {
			joined[place].seen += c.seen
		} else {
			places[c.key.text()], joined = len(joined), append(joined, c)
		}
	}
	slices.SortFunc(joined, func(a, b counter) int {
		return cmp.Or(cmp.Compare(b.seen, a.seen), strings.Compare(a.key.text(), b.key.text()))
	})
	return joined
}
