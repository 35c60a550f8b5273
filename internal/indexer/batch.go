// Package indexer keeps an index current: it scans files into segments,
// commits them beside any number of other writers, and merges segments.
package indexer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/internal/wire/feature"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	// A batch ends at the first of these.
	batchTime = time.Minute
	batchHeld = 32 << 20
	// batchSpillable is shared by the builders that can spill to disk.
	batchSpillable = 64 << 20
	entryOverhead  = 400
)

// A batch gathers files into one segment. Its methods but write are safe for concurrent use.
type batch struct {
	d        *dataset.Dataset
	base     *manifest.Manifest // read before any of the batch's files
	snapshot *dataset.Snapshot  // of base
	listed   int64              // a version that was read before they were listed or looked at
	builders []index.Builder
	opened   time.Time
	scans    sync.WaitGroup
	lacking  *lacking // may be nil
	costly   *costly  // may be nil

	nextChunk atomic.Uint32
	held      atomic.Int64
	newRules  atomic.Bool // the first rules would read some file otherwise
	shadows   datafile.Shadows

	mu           sync.Mutex
	files        []*scanned
	observations []observation
	failures     map[string]error
}

// scanned is a file whose entries have provisional chunk numbers.
type scanned struct {
	file    invindex.File
	entries []invindex.Entry
	schema  []byte
}

func (p *pipeline) newBatch(base *manifest.Manifest) (*batch, error) {
	if p.upgrade {
		upgraded := *base
		upgraded.Settings.Rules, base = feature.Rules, &upgraded
	}
	b := &batch{d: p.d, base: base, snapshot: p.d.At(base), listed: p.base.Version, lacking: p.lacking, costly: p.costly, opened: time.Now(), failures: map[string]error{}}
	var err error
	if b.builders, err = newBuilders(base, kinds.Active(base)); err != nil {
		return nil, err
	}
	return b, nil
}

func newBuilders(m *manifest.Manifest, defs []*manifest.Index) (builders []index.Builder, err error) {
	spilling := len(slices.DeleteFunc(slices.Clone(defs), func(x *manifest.Index) bool { return x.Kind == kinds.Zones }))
	env := index.Env{Seed: m.Seed, KeyBits: m.Settings.KeyBits, Memory: batchSpillable / int64(max(spilling, 1))}
	for _, def := range defs {
		kind, _ := kinds.Of(def)
		builder, err := kind.NewBuilder(def, env)
		if err != nil {
			closeAll(builders)
			return nil, err
		}
		builders = append(builders, builder)
	}
	return builders, nil
}

func closeAll(builders []index.Builder) {
	for _, builder := range builders {
		builder.Close()
	}
}

func (b *batch) close() {
	b.scans.Wait()
	closeAll(b.builders)
}

func (b *batch) full() bool {
	held := b.held.Load()
	for _, builder := range b.builders {
		held += builder.Held()
	}
	return held > batchHeld || time.Since(b.opened) > batchTime
}

// observe adds a file that needs no new record: it is gone, or recorded already.
func (b *batch) observe(object blobstore.Object, base int64) {
	b.held.Add(entryOverhead)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.observations = append(b.observations, observation{name: object.Name, version: object.Version, base: base})
}

// fail adds a file of which nothing could be learnt.
func (b *batch) fail(name string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures[name] = err
}

func (b *batch) add(s *scanned) {
	b.held.Add(entryOverhead + int64(len(s.schema)))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.files = append(b.files, s)
}

func recordOf(object blobstore.Object) invindex.File {
	return invindex.File{Name: object.Name, Version: object.Version, Size: object.Size}
}

// deferFile records a file that could not be read, so that lookups know of it.
func (b *batch) deferFile(object blobstore.Object, why error, tried time.Duration) {
	file := recordOf(object)
	file.State, file.Reason = invindex.Deferred, dataset.NewProblem(object.Name, why).Stored()
	file.Tried = int64((tried + time.Second - 1) / time.Second)
	b.add(&scanned{file: file})
}

// A builderError is a failure of this machine, such as a full disk, and no fault of a file.
type builderError struct{ error }

func (e builderError) Unwrap() error { return e.error }

// scan adds a file. A fault in its content is recorded, not returned. After an
// error the batch is as if the file had not been tried.
func (b *batch) scan(ctx context.Context, gate *datafile.Gate, object blobstore.Object) error {
	file, err := b.snapshot.File(ctx, object)
	if err != nil {
		return err
	}
	s := &scanned{file: recordOf(object)}
	var columns schema.Schema
	var builders index.FileBuilders
	for _, builder := range b.builders {
		builders = append(builders, builder.File())
	}
	built := func(err error) error {
		if err != nil {
			return builderError{err}
		}
		return ctx.Err()
	}
	chunk := b.nextChunk.Add(1) - 1
	var ended []uint32
	scan := datafile.Scan{
		Gate: gate,
		Batch: func(rows *value.Batch) error {
			b.shadows.Observe(file, rows)
			if columns.Observe(rows); rows.Rows == 0 {
				return nil
			}
			return built(builders.Add(chunk, rows))
		},
		EndChunk: func(format chunks.Format, c chunks.Chunk) error {
			err := built(builders.EndChunk(chunk))
			s.entries = append(s.entries, invindex.Entry{Chunk: chunk, FirstRow: c.FirstRow, Rows: c.Rows, Format: format.Name(), Layout: c.Layout, Locator: c.Locator})
			if s.file.Rows += c.Rows; file.UsesNewRules(format, c) {
				b.newRules.Store(true)
			}
			if b.held.Add(entryOverhead + int64(len(c.Locator))); len(ended) == 0 {
				b.held.Add(int64(len(c.Layout)))
			}
			ended, chunk = append(ended, chunk), b.nextChunk.Add(1)-1
			return err
		},
	}
	var fault *chunks.FormatError
	if err := file.Scan(ctx, scan); errors.As(err, &fault) {
		s.file.State, s.file.Reason = invindex.Damaged, advice.Tag(fault.Reason, advice.Of(err))
	} else if err != nil {
		return err
	}
	if len(ended) > 0 {
		builders.Finish(ended)
	}
	if columns.HasMembersInText() {
		b.newRules.Store(true)
	}
	b.lacking.add(b.base, s.file, &columns)
	b.costly.add(s.file, s.entries)
	s.schema = columns.Marshal()
	b.add(s)
	return nil
}

// write stores the batch's segment, once its scans have ended, and returns the change to commit.
func (b *batch) write(ctx context.Context) (*change, error) {
	c := &change{seed: b.base.Seed, observations: b.observations, failures: b.failures}
	if len(b.files) == 0 {
		return c, nil
	}
	slices.SortFunc(b.files, func(x, y *scanned) int { return strings.Compare(x.file.Name, y.file.Name) })
	renumber := slices.Repeat([]uint32{invindex.Dropped}, int(b.nextChunk.Load()))
	var next uint32
	for _, s := range b.files {
		for i, entry := range s.entries {
			renumber[entry.Chunk] = next + uint32(i)
		}
		if len(s.entries) == 0 {
			s.entries = []invindex.Entry{{}}
		}
		s.entries[0].Schema = s.schema
		s.file.FirstChunk, s.file.Chunks = next, uint32(len(s.entries))
		next += s.file.Chunks
		record := s.file
		seen := observation{name: record.Name, version: record.Version, base: b.base.Version, record: &record}
		if record.Size == 0 || record.State == invindex.Deferred {
			seen.base = b.listed // no read has shown that the file was still so
		}
		c.observations = append(c.observations, seen)
	}

	w := b.d.Segments.NewWriter(b.base.Version, b.base.Settings.Reading, b.base.Settings.Tuning)
	defer w.Close()
	if err := w.WriteEntries(b.entries); err != nil {
		return nil, err
	}
	for _, builder := range b.builders {
		if err := builder.Write(ctx, w, renumber); err != nil {
			return nil, err
		}
	}
	segment, err := w.Finish(ctx)
	segment.Rules, segment.Shadowed = b.base.Settings.Rules, b.shadows.Keys()
	if c.segment, c.base = &segment, b.base.Version; err == nil && b.newRules.Load() {
		err = b.require(ctx, feature.NewRules)
	}
	return c, err
}

// require has the index refuse readers that lack a feature. It takes a commit of its
// own, once, since the batch may be committed by a writer that knows nothing of the feature.
func (b *batch) require(ctx context.Context, name string) error {
	if slices.Contains(b.base.ToRead, name) {
		return nil
	}
	_, err := Update(ctx, b.d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		if slices.Contains(parent.ToRead, name) {
			return nil, nil
		}
		next := parent.Next("require")
		next.Detail, next.ToRead = name, feature.With(next.ToRead, name)
		return next, nil
	})
	return err
}

func (b *batch) entries(yield func(invindex.Entry, error) bool) {
	for _, s := range b.files {
		for i, entry := range s.entries {
			entry.File, entry.Chunk = s.file, s.file.FirstChunk+uint32(i)
			if !yield(entry, nil) {
				return
			}
		}
	}
}
