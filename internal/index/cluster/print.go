package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
)

// maxShown is the most ranges that String spells out.
const maxShown = 8

// An interval is a range of one column, as text.
type interval struct {
	low, high         string
	withLow, withHigh bool
}

var wholeColumn = interval{low: "-∞", high: "+∞"}

// String shows the ranges: (0, 100] for id > 0 AND id <= 100, and
// ((3, 7), (3, +∞)) for a = 3 AND b > 7. A range goes on to the next column
// only after a single value, though MayMatch uses every column.
func (r *KeyRanges) String() string {
	var shown []string
	for _, b := range r.boxes {
		shown = b[:b.width()].appendRanges(shown, nil)
	}
	switch {
	case len(shown) == 0:
		return "none"
	case len(shown) > maxShown:
		shown[maxShown] = "more"
	}
	return strings.Join(shown[:min(len(shown), maxShown+1)], " or ")
}

// appendRanges appends the box's ranges, where earlier columns have single values.
func (b box) appendRanges(shown, earlier []string) []string {
	if len(b) == 0 {
		return append(shown, wholeColumn.format(nil))
	}
	for _, in := range intervals(b[0]) {
		switch {
		case len(shown) > maxShown:
		case len(b) > 1 && in.withLow && in.withHigh && in.low == in.high:
			shown = b[1:].appendRanges(shown, append(slices.Clip(earlier), in.low))
		default:
			if text := in.format(earlier); !slices.Contains(shown, text) {
				shown = append(shown, text)
			}
		}
	}
	return shown
}

func (in interval) format(earlier []string) string {
	opening, closing := "(", ")"
	if in.withLow {
		opening = "["
	}
	if in.withHigh {
		closing = "]"
	}
	if len(earlier) > 0 {
		prefix := strings.Join(earlier, ", ")
		in.low, in.high = fmt.Sprintf("(%s, %s)", prefix, in.low), fmt.Sprintf("(%s, %s)", prefix, in.high)
	}
	return opening + in.low + ", " + in.high + closing
}

// intervals returns the first few ranges that the leaves allow, as their literals are written.
func intervals(leaves []*predicate.Leaf) (list []interval) {
	d := order.Text
	for _, l := range leaves {
		d = max(d, l.Domain())
	}
	keys, null := allowed(leaves, d)
	for i := 0; i < len(keys) && len(list) <= maxShown; i += 2 {
		in := wholeColumn
		if keys[i] != "" {
			var after bool
			in.low, after = showEdge(d, keys[i])
			in.withLow = !after
		}
		if i+1 < len(keys) {
			in.high, in.withHigh = showEdge(d, keys[i+1])
		}
		list = append(list, in)
	}
	if null && len(leaves) > 0 {
		list = append(list, interval{"NULL", "NULL", true, true})
	}
	return list
}

// showEdge shows the value that a set starts or stops at, or just after.
func showEdge(d order.Domain, edge string) (text string, after bool) {
	key := []byte(edge)
	if after = strings.HasSuffix(edge, order.After("")); after && d != order.Text {
		exact, _ := order.AppendKey(nil, d, order.Value(d, key))
		after = string(exact) != edge // a key may end with a zero of its own
	}
	if after {
		key = key[:len(key)-1]
	}
	return order.Show(d, key), after
}
