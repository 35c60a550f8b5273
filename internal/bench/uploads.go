package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

// S3's list prices in us-east-1, in dollars for a million requests. A DELETE is free.
const (
	writePrice = 5.0
	readPrice  = 0.4
)

// A fleet is how events reach the indexers.
type fleet struct {
	writers, batch int
	pause          time.Duration // of a writer after each batch
}

var fleets = [...]fleet{{1, 1, time.Minute}, {16, 1, 0}, {64, 1, 0}, {16, 10, 0}, {64, 10, 0}}

// uploadCost is what one file costs, merges included.
type uploadCost struct {
	writes, reads float64 // PUTs and LISTs; GETs and HEADs
	wait          time.Duration
	rate          float64 // files a second
}

func uploadsSuite(t *testing.T, c config) (costs [len(fleets)]uploadCost) {
	lines := []string{"writers\tbatch\tPUT and LIST\tGET and HEAD\ta million\tmedian wait\tfiles a second"}
	for i, f := range fleets {
		simulate(t, func(t *testing.T) { costs[i] = f.ingest(t, c) })
		x, rate := costs[i], "-"
		if f.pause == 0 {
			rate = fmt.Sprintf("%.0f", x.rate)
		}
		lines = append(lines, fmt.Sprintf("%d\t%d\t%.3f\t%.1f\t$%.0f\t%.2f s\t%s",
			f.writers, f.batch, x.writes, x.reads, x.writes*writePrice+x.reads*readPrice, x.wait.Seconds(), rate))
	}
	c.table(lines...)
	atMost(t, "PUTs and LISTs for a lone event", costs[0].writes, 4)
	atMost(t, "PUTs and LISTs with 16 writers", costs[1].writes, 5)
	return costs
}

// ingest has the fleet take the files' events. Each request takes 20 to 40 ms, and nothing else takes any time.
func (f fleet) ingest(t *testing.T, c config) uploadCost {
	disk := faulty.New()
	direct := disk.Bucket(nil)
	check(t, open(t, "", chunkdex.Options{DataBucket: direct}).Ensure(t.Context(), byRequestID))
	batches := make(chan []events.Message, c.files)
	for first := 0; first < c.files; first += f.batch {
		var batch []events.Message
		for n := first; n < min(first+f.batch, c.files); n++ {
			put(t, direct, partName(n, "csv"), uniqueFile(n, c.rows))
			batch = append(batch, events.Message{Objects: []events.Object{{Key: partName(n, "csv")}}})
		}
		batches <- batch
	}
	close(batches)

	var requests [faulty.Delete + 1]atomic.Int64
	far := disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		requests[op.Kind].Add(1)
		time.Sleep(requestTime*2/3 + rand.N(requestTime*2/3))
		return faulty.None
	})
	var mu sync.Mutex
	var waits []time.Duration
	var writing sync.WaitGroup
	began := time.Now()
	for range f.writers {
		handler := newHandler(t, open(t, "", chunkdex.Options{DataBucket: far}))
		writing.Go(func() {
			for batch := range batches {
				delivered := time.Now()
				if err := errors.Join(handler.Index(t.Context(), batch)...); err != nil {
					t.Error(err)
				}
				mu.Lock()
				waits = append(waits, time.Since(delivered))
				mu.Unlock()
				time.Sleep(f.pause)
			}
		})
	}
	writing.Wait()
	files := float64(c.files)
	x := uploadCost{
		writes: float64(requests[faulty.Put].Load()+requests[faulty.Create].Load()+requests[faulty.List].Load()) / files,
		reads:  float64(requests[faulty.Read].Load()+requests[faulty.Stat].Load()) / files,
		wait:   median(waits, func(d time.Duration) time.Duration { return d }), rate: files / time.Since(began).Seconds(),
	}
	reader := open(t, "", chunkdex.Options{DataBucket: direct, IndexedOnly: true})
	if pending, err := reader.Pending(t.Context()); err != nil || len(pending) > 0 {
		t.Errorf("%d acknowledged files are not in the index: %v", len(pending), err)
	}
	find(t, reader, guid(c.files*c.rows-1), 1, smallColumns)
	return x
}
