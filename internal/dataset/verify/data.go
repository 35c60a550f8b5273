package verify

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/ids"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Data scans every indexed file that has not changed, and adds to the report
// where the chunks do not give the scan's rows, or the keys and zone maps are
// not those of the chunks.
func Data(ctx context.Context, d *dataset.Dataset, s *dataset.Snapshot, report *Report) error {
	for _, r := range s.Readers {
		if !s.Usable(r.Segment) {
			continue
		}
		c := &comparison{d: d, s: s, segment: r, report: report, stored: map[*manifest.Index][]uint64{}}
		if err := c.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A comparison sums up what a segment stores for each chunk, so that the index
// is read once, in order, and each file is then compared with the sums.
type comparison struct {
	d       *dataset.Dataset
	s       *dataset.Snapshot
	segment *invindex.Reader
	stored  map[*manifest.Index][]uint64 // by chunk

	mu     sync.Mutex
	report *Report
}

func factSum(column string, fact []byte) uint64 { return xxh3.HashSeed(fact, xxh3.HashString(column)) }

func (c *comparison) sumStored(ctx context.Context, index *manifest.Index) error {
	sums := make([]uint64, c.segment.Counts.Chunks)
	switch index.Kind {
	case kinds.Key, kinds.Tokens:
		c.stored[index] = sums
		return c.segment.AllKeys(ctx, index.Number, func(hash uint64, chunks []uint32) error {
			for _, chunk := range chunks {
				sums[chunk] += hash
			}
			return nil
		})
	case kinds.Zones:
		facts, err := c.segment.Facts(ctx, index.Number)
		if err != nil || !facts.Complete() { // which columns were left out is not recorded
			return err
		}
		c.stored[index] = sums
		for _, column := range facts.Columns() {
			for fact, err := range facts.Column(ctx, column) {
				if err != nil {
					return err
				}
				sums[fact.Chunk] += factSum(column, fact.Data)
			}
		}
	}
	return nil
}

func (c *comparison) run(ctx context.Context) error {
	for _, index := range kinds.Active(c.s.Manifest) {
		if c.s.Covers(c.segment.Segment, index.Number) {
			if err := c.sumStored(ctx, index); err != nil {
				return err
			}
		}
	}
	live, err := c.segment.LiveChunks(ctx)
	if err != nil {
		return err
	}
	g, gctx := errgroup.WithContext(ctx)
	g.SetLimit(min(2*runtime.GOMAXPROCS(0), 8))
	var entries []invindex.Entry
	for entry, err := range c.segment.Entries(gctx, live) {
		if err != nil {
			g.Go(func() error { return err })
			break
		}
		if entries = append(entries, entry); len(entries) < int(entry.File.Chunks) {
			continue
		}
		if file := entries; entry.File.State == invindex.Indexed {
			g.Go(func() error { return c.check(gctx, file) })
		}
		entries = nil
	}
	return g.Wait()
}

func (c *comparison) check(ctx context.Context, entries []invindex.Entry) error {
	file := entries[0].File
	difference, err := c.compare(ctx, entries)
	if errors.As(err, new(*chunks.FormatError)) {
		difference, err = "can no longer be read: "+err.Error(), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if datafile.Moved(err) {
		c.report.Changed++ // lookups scan it
		return nil
	}
	if c.report.Files, c.report.Rows = c.report.Files+1, c.report.Rows+file.Rows; difference != "" {
		err = c.segment.Blame(wire.Corrupt("%s %s", c.d.Data.URL(file.Name), difference))
	}
	return c.report.add(Damage{Version: c.s.Version}, err)
}

// rowSum adds up a file's rows with their numbers.
type rowSum struct {
	sum  uint64
	text []byte
}

func (s *rowSum) add(b *value.Batch) error {
	for i := range b.Rows {
		s.text = s.text[:0]
		if b.Records != nil {
			s.text = b.Records[i].AppendJSON(s.text)
		}
		for c := range b.Columns {
			if v := b.Columns[c].At(i); !v.IsNull() {
				s.text = v.AppendJSON(append(s.text, b.Columns[c].Name...))
			}
		}
		s.sum += xxh3.HashSeed(s.text, uint64(b.FirstRow)+uint64(i))
	}
	return nil
}

// compare returns how a file differs from what is stored of it, or "".
func (c *comparison) compare(ctx context.Context, entries []invindex.Entry) (difference string, err error) {
	object := dataset.Object(&entries[0].File)
	var scanned, read rowSum
	scan := datafile.Scan{Store: c.d.Data, Object: object, Options: c.s.Settings.Options, Batch: scanned.add}
	if err := scan.Run(ctx); err != nil {
		return "", err
	}
	if format, known := datafile.FormatNamed(entries[0].Format); known {
		var wanted []chunks.Chunk
		for _, e := range entries {
			wanted = append(wanted, chunks.Chunk{FirstRow: e.FirstRow, Rows: e.Rows, Layout: e.Layout, Locator: e.Locator})
		}
		sums := c.newSums()
		err = datafile.Read(ctx, c.d.Data, object, format, wanted, nil, func(b *value.Batch) error {
			if sums.add(b); len(entries) > 0 && b.Rows > 0 && b.FirstRow+int64(b.Rows) == entries[0].FirstRow+entries[0].Rows {
				if name := sums.endChunk(entries[0].Chunk); name != "" {
					difference = "holds values that " + name + " does not"
				}
				entries = entries[1:]
			}
			return read.add(b)
		})
	}
	if err == nil && scanned.sum != read.sum {
		difference = "has other rows than its chunks give"
	}
	return difference, err
}

// chunkSums works out again what comparison.stored should hold.
type chunkSums struct {
	*comparison
	zones   *zone.Collector
	hashers map[*manifest.Index]*ids.Hasher
	hashes  map[*manifest.Index][]uint64
}

func (c *comparison) newSums() *chunkSums {
	s := &chunkSums{c, zone.NewCollector(), map[*manifest.Index]*ids.Hasher{}, map[*manifest.Index][]uint64{}}
	for index := range c.stored {
		if index.Kind != kinds.Zones {
			s.hashers[index] = ids.NewHasher(index.Columns[0], index.Kind == kinds.Tokens, c.s.Seed)
		}
	}
	return s
}

func (s *chunkSums) add(b *value.Batch) {
	s.zones.Add(b)
	for index, hasher := range s.hashers {
		s.hashes[index] = hasher.Append(s.hashes[index], b)
	}
}

// endChunk returns the name of an index that disagrees with the chunk, or "".
func (s *chunkSums) endChunk(chunk uint32) (disagrees string) {
	facts, _ := s.zones.EndChunk()
	for index, stored := range s.stored {
		var sum uint64
		if hashes := s.hashes[index]; index.Kind == kinds.Zones {
			for _, fact := range facts {
				sum += factSum(fact.Column, fact.Data)
			}
		} else {
			for i := range hashes {
				hashes[i] &^= 1<<(64-s.segment.KeyBits(index.Number)) - 1
			}
			slices.Sort(hashes)
			for _, hash := range slices.Compact(hashes) {
				sum += hash
			}
			s.hashes[index] = hashes[:0]
		}
		if sum != stored[chunk] {
			disagrees = index.Name
		}
	}
	return disagrees
}
