package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/trigger"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

const (
	day           = 24 * time.Hour
	steadyDays    = 28
	retentionDays = 14
	largestBatch  = 10 // as the Terraform module has it
	probeEvery    = 4  // batches
)

// A deployment is the functions' code on a pair of buckets in memory.
type deployment struct {
	t           *testing.T
	meter       meter
	data, index *blob.Bucket
	handler     *trigger.Handler

	mu                          sync.Mutex
	unweighed                   []string // index objects that were written
	segmentBytes, manifestBytes int64
	largestManifest             int64
}

func deploy(t *testing.T, def chunkdex.Definition) *deployment {
	d := &deployment{t: t}
	d.data = faulty.New().Bucket(d.meter.hook)
	d.index = faulty.New().Bucket(func(ctx context.Context, op faulty.Op) faulty.Fault {
		if op.Kind == faulty.Put || op.Kind == faulty.Create {
			d.mu.Lock()
			d.unweighed = append(d.unweighed, op.Name)
			d.mu.Unlock()
		}
		return d.meter.hook(ctx, op)
	})
	check(t, d.open().Ensure(t.Context(), def))
	d.handler = newHandler(t, d.open())
	return d
}

// open returns a cold handle that does not list.
func (d *deployment) open() *chunkdex.Dataset {
	return open(d.t, "", chunkdex.Options{DataBucket: d.data, IndexBucket: d.index, IndexedOnly: true})
}

// notify delivers one batch of events.
func (d *deployment) notify(names []string) {
	var batch []events.Message
	for _, name := range names {
		batch = append(batch, events.Message{Objects: []events.Object{{Key: name}}})
	}
	check(d.t, errors.Join(d.handler.Index(d.t.Context(), batch)...))
	d.weigh()
}

// weigh counts the segments and manifests that were written, before a vacuum can take them.
func (d *deployment) weigh() {
	d.mu.Lock()
	names := d.unweighed
	d.unweighed = nil
	d.mu.Unlock()
	for _, name := range names {
		segment := strings.HasPrefix(name, "segments/")
		if !segment && !strings.HasPrefix(name, "manifests/") {
			continue
		}
		object, err := d.index.Attributes(d.t.Context(), name)
		if check(d.t, err); segment {
			d.segmentBytes += object.Size
		} else {
			d.manifestBytes += object.Size
			d.largestManifest = max(d.largestManifest, object.Size)
		}
	}
}

// stored returns all that the index's bucket holds under a prefix.
func (d *deployment) stored(prefix string) (objects int, bytes int64) {
	all, listErr := d.index.List(&blob.ListOptions{Prefix: prefix}).All(d.t.Context())
	for object := range all {
		objects, bytes = objects+1, bytes+object.Size
	}
	check(d.t, listErr())
	return objects, bytes
}

// A simulation is a deployment whose files arrive evenly and expire each midnight.
type simulation struct {
	*deployment
	c      config
	random *rand.Rand
	skewed *rand.Zipf

	arrived, expired int // files are numbered in order of arrival
	batches, probes  int
	worst            cost
	status           *chunkdex.Status // at the end
}

func steadySuite(t *testing.T, c config) (s *simulation) {
	simulate(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		s = &simulation{deployment: deploy(t, byRequestID), c: c, random: random, skewed: rand.NewZipf(random, 1.1, 1, 10_000_000)}
		s.run()
		s.report()
	})
	return s
}

func (s *simulation) run() {
	const hours = steadyDays * 24
	began := time.Now()
	dueBy := func(hour int) int { return max(hour, 0) * s.c.files / hours }
	for hour := 1; hour <= hours; hour++ {
		for s.arrived < dueBy(hour) {
			count := min(1+s.random.IntN(largestBatch), dueBy(hour)-s.arrived)
			time.Sleep(time.Until(began.Add(steadyDays * day / time.Duration(s.c.files) * time.Duration(s.arrived+count))))
			s.arrive(count)
		}
		time.Sleep(time.Until(began.Add(time.Duration(hour) * time.Hour)))
		if hour%24 == 0 {
			s.expire(dueBy(hour - retentionDays*24))
		}
		s.probe()
		check(s.t, s.handler.Maintain(s.t.Context()))
		if s.weigh(); hour%(7*24) == 0 {
			s.c.printf("day %d: at worst %d requests so far\n", hour/24, s.worst.requests)
		}
	}
}

func (s *simulation) arrive(count int) {
	var names []string
	for range count {
		// The first row has the file's own key, and the others have skewed ones.
		content := smallFile(s.c.rows, func(row int) int {
			if row == 0 {
				return s.arrived
			}
			return s.c.files + int(s.skewed.Uint64())
		})
		names = append(names, partName(s.arrived, "csv"))
		put(s.t, s.data, names[len(names)-1], content)
		s.arrived++
	}
	s.deliver(names)
}

// expire deletes the files below a number, in no order, as a lifecycle rule does.
func (s *simulation) expire(until int) {
	first := s.expired
	s.expired = until
	for batch := range slices.Chunk(s.random.Perm(until-first), largestBatch) {
		var names []string
		for _, n := range batch {
			names = append(names, partName(first+n, "csv"))
			check(s.t, s.data.Delete(s.t.Context(), names[len(names)-1]))
		}
		s.deliver(names)
	}
	if until > 0 {
		find(s.t, s.open(), guid(until-1), 0, smallColumns)
	}
}

func (s *simulation) deliver(names []string) {
	s.notify(names)
	if s.batches++; s.batches%probeEvery == 0 {
		s.probe()
	}
}

func (s *simulation) probe() {
	if live := s.arrived - s.expired; live > 0 {
		id := guid(s.expired + s.random.IntN(live))
		s.worst = s.worst.worst(s.meter.measure(func() { find(s.t, s.open(), id, 1, smallColumns) }))
		s.probes++
	}
}

func (s *simulation) report() {
	var err error
	s.status, err = s.open().Status(s.t.Context())
	check(s.t, err)
	objects, bytes := s.stored("")
	_, manifests := s.stored("manifests/")
	perFile := float64(s.status.IndexBytes) / float64(s.status.Files)
	s.c.table(
		fmt.Sprintf("files\t%d arrived and %d expired, in %d batches and %d commits", s.arrived, s.expired, s.batches, s.status.Version),
		fmt.Sprintf("worst of %d cold lookups\t%d requests, %d round trips", s.probes, s.worst.requests, s.worst.trips),
		fmt.Sprintf("largest manifest\t%.1f KiB", float64(s.largestManifest)/1024),
		fmt.Sprintf("index at the end\t%.2f MB in %d segments, for %.1f MB in %d files", float64(s.status.IndexBytes)/1e6,
			len(s.status.Segments), float64(s.status.DataBytes)/1e6, s.status.Files),
		fmt.Sprintf("with its history\t%.1f MB in %d objects, of which manifests are %.1f MB", float64(bytes)/1e6, objects, float64(manifests)/1e6),
		fmt.Sprintf("written in all\t%.1f MB of segments, %.1f MB of manifests", float64(s.segmentBytes)/1e6, float64(s.manifestBytes)/1e6),
		fmt.Sprintf("write amplification\t%.1f", float64(s.segmentBytes)/(perFile*float64(s.arrived))),
	)
	if s.status.Version > 10*indexer.WholeVersions { // the newest versions are kept however small the index is
		atMost(s.t, "bytes with history", bytes, 5*s.status.IndexBytes)
	}
	atMost(s.t, "requests", s.worst.requests, 40)
	atMost(s.t, "round trips", s.worst.trips, 5)
	atMost(s.t, "bytes in a manifest", s.largestManifest, 64<<10-1)
}

func newHandler(t *testing.T, ds *chunkdex.Dataset) *trigger.Handler {
	handler, err := trigger.New(ds, slog.New(slog.DiscardHandler))
	check(t, err)
	return handler
}
