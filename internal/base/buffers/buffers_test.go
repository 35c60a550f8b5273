package buffers

import (
	"bytes"
	"testing"
)

func TestBuffersHaveTheirLengthAndSlack(t *testing.T) {
	for n := 0; n < 40<<20; n = n*3/2 + 1 {
		b := Get(n)
		if len(*b) != n || cap(*b) < n+slack {
			t.Errorf("a buffer for %d bytes has %d, and room for %d", n, len(*b), cap(*b))
		}
		Put(b)
	}
}

func TestALentBufferIsNotGivenOutAgainUntilItIsReturned(t *testing.T) {
	var held, passing Loan
	kept := Make(held.Enter(t.Context()), 1000)
	clear(kept)
	for range 10 {
		copy(Make(passing.Enter(t.Context()), 1000), "overwritten")
		passing.Return()
	}
	if !bytes.Equal(kept, make([]byte, 1000)) {
		t.Errorf("the buffer now begins %q", kept[:16])
	}
}
