package blobstore

import (
	"context"
	"slices"
	"sync/atomic"
)

// Meter counts storage traffic. The zero value is ready, and it is safe for
// concurrent use.
type Meter struct {
	requests, bytes atomic.Int64
}

// Requests returns the number of requests, retries and hedges included.
func (m *Meter) Requests() int64 { return m.requests.Load() }

// Bytes returns the object bytes read and written. Headers and listings are
// not counted.
func (m *Meter) Bytes() int64 { return m.bytes.Load() }

// WithMeter returns a context under which m counts every attempt on any store.
// Meters that ctx already carries go on counting too.
func WithMeter(ctx context.Context, m *Meter) context.Context {
	outer := metersOf(ctx)
	if m == nil || slices.Contains(outer, m) {
		return ctx
	}
	return context.WithValue(ctx, metersKey{}, append(slices.Clip(outer), m))
}

type (
	metersKey struct{}
	meters    []*Meter
)

func metersOf(ctx context.Context) meters {
	ms, _ := ctx.Value(metersKey{}).(meters)
	return ms
}

func (ms meters) add(requests, bytes int64) {
	for _, m := range ms {
		m.requests.Add(requests)
		m.bytes.Add(bytes)
	}
}
