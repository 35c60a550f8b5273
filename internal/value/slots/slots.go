// Package slots turns values that are stored without their NULLs, as columnar
// formats have them, into a vector's storage, which has a slot for every row.
package slots

import "slices"

// Spread moves values apart, in place if there is room, to leave a zero slot
// for each row that nulls marks. Empty nulls mark none.
func Spread[T any](dense []T, nulls []bool) []T {
	next := len(dense)
	out := slices.Grow(dense, max(len(nulls)-next, 0))[:max(len(nulls), next)]
	var zero T
	for i := len(nulls) - 1; i >= next; i-- {
		if nulls[i] {
			out[i] = zero
		} else {
			next--
			out[i] = out[next]
		}
	}
	return out
}

// SpreadOffsets is Spread for offsets that begin with 0. A NULL takes no bytes.
func SpreadOffsets(dense []uint32, nulls []bool) []uint32 {
	next := len(dense) - 1
	out := slices.Grow(dense, len(nulls)-next)[:len(nulls)+1]
	for i, null := range slices.Backward(nulls) {
		out[i+1] = out[next]
		if !null {
			next--
		}
	}
	return out
}
