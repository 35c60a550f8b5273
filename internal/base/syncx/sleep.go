package syncx

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"time"
)

// Sleep waits for d, and returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// SleepUpTo waits for between half and all of d, so that rivals fall out of step.
// It uses crypto/rand, which is the one source that a simulation can seed.
func SleepUpTo(ctx context.Context, d time.Duration) error {
	var bits [8]byte
	_, _ = rand.Read(bits[:]) // it never fails
	return Sleep(ctx, d/2+time.Duration(binary.LittleEndian.Uint64(bits[:])%uint64(d/2+1)))
}
