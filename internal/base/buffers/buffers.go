// Package buffers reuses large byte slices. A new one must be cleared and its pages
// mapped, which takes a tenth of the time of a long read.
package buffers

import (
	"context"
	"math/bits"
	"sync"
)

// slack is spare capacity, which lets decoders move whole words at a buffer's end.
const slack = 64

// pools has four sizes for each power of two, up to 16 MiB.
var pools [4 * 25]sync.Pool

// sizeClass rounds n up to a size that is pooled.
func sizeClass(n int) (class, size int) {
	shift := bits.Len(uint(max(n, 256)-1)) - 3
	steps := (max(n, 256)-1)>>shift + 1 // from 5 to 8
	return 4*(shift+2) + steps - 1, steps << shift
}

// Get returns n bytes of any content.
func Get(n int) *[]byte {
	class, size := sizeClass(n + slack)
	if class >= len(pools) {
		size = n + slack
	} else if b, ok := pools[class].Get().(*[]byte); ok {
		*b = (*b)[:n]
		return b
	}
	b := make([]byte, n, size)
	return &b
}

// Put takes back what Get returned, or nil.
func Put(b *[]byte) {
	if b == nil {
		return
	}
	if class, size := sizeClass(cap(*b)); class < len(pools) && size == cap(*b) {
		pools[class].Put(b)
	}
}

// A Loan is the buffers that Make has given out under one context. The zero value is empty.
type Loan struct {
	mu   sync.Mutex
	lent []*[]byte
}

type loanKey struct{}

// Enter returns a context under which Make adds to the loan.
func (l *Loan) Enter(ctx context.Context) context.Context {
	return context.WithValue(ctx, loanKey{}, l)
}

// Return gives the buffers back, once nothing refers to them. Without it they are collected as usual.
func (l *Loan) Return() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range l.lent {
		Put(b)
	}
	l.lent = nil
}

// Make returns n bytes that the caller will overwrite. They are part of ctx's loan, if it has one.
func Make(ctx context.Context, n int) []byte {
	l, lending := ctx.Value(loanKey{}).(*Loan)
	if !lending {
		return make([]byte, n)
	}
	b := Get(n)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lent = append(l.lent, b)
	return *b
}
