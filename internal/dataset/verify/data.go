package verify

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

// Data scans every indexed file that has not changed, and adds to the report
// where the chunks do not give the scan's rows, or an index does not hold
// what it should for those chunks. The report's Unchecked says what was left out.
func Data(ctx context.Context, d *dataset.Dataset, s *dataset.Snapshot, report *Report) error {
	for i := range s.Indexes {
		report.passOverIndex(&s.Indexes[i])
	}
	for _, r := range s.Readers {
		if !s.Usable(r.Segment) {
			report.passOver("what was indexed under other options for reading, which lookups do not use", r.Live().Files)
			continue
		}
		c := &comparison{d: d, s: s, segment: r, report: report, audits: map[string]*index.Audit{}}
		if err := c.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A comparison sets one segment beside its files.
type comparison struct {
	d       *dataset.Dataset
	s       *dataset.Snapshot
	segment *invindex.Reader
	audits  map[string]*index.Audit // by the name of the index

	mu     sync.Mutex
	report *Report
}

func (c *comparison) run(ctx context.Context) error {
	for _, def := range kinds.Active(c.s.Manifest) {
		if !c.s.Covers(c.segment.Segment, def.Number) {
			continue
		}
		kind, _ := kinds.Of(def)
		audit, err := kind.Verify(ctx, c.s.Section(c.segment, def))
		switch {
		case err != nil:
			if err := c.report.add(Damage{Version: c.s.Version}, err); err != nil {
				return err
			}
		case audit == nil:
			c.report.passOver(def.Name+", where a segment's files have too many columns for it to hold them all", c.segment.Live().Files)
		default:
			c.audits[def.Name] = audit
		}
	}
	c.report.passOver("files that were damaged or unreadable when they were indexed", c.segment.Live().Problems)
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
	file, err := c.s.File(ctx, dataset.Object(&entries[0].File))
	var scanned, read rowSum
	if err == nil {
		err = file.Scan(ctx, datafile.Scan{Batch: scanned.add})
	}
	if format, known := datafile.FormatNamed(entries[0].Format); known && err == nil {
		difference, err = c.audit(ctx, file, format, entries, &read)
	}
	if err == nil && scanned.sum != read.sum {
		difference = "has other rows than its chunks give"
	}
	return difference, err
}

// audit reads a file chunk by chunk, and says which index disagrees with it, if any does.
func (c *comparison) audit(ctx context.Context, file *datafile.File, format chunks.Format, entries []invindex.Entry, rows *rowSum) (difference string, err error) {
	names := slices.Sorted(maps.Keys(c.audits))
	var builders index.FileBuilders
	for _, name := range names {
		builders = append(builders, c.audits[name].File())
	}
	var wanted []chunks.Chunk
	var numbers []uint32
	for _, entry := range entries {
		wanted, numbers = append(wanted, dataset.Chunk(&entry)), append(numbers, entry.Chunk)
	}
	err = file.Read(ctx, format, wanted, nil, func(b *value.Batch) error {
		if len(entries) == 0 || b.Rows == 0 {
			return rows.add(b)
		}
		current := entries[0]
		err := errors.Join(rows.add(b), builders.Add(current.Chunk, b))
		if err != nil || b.FirstRow+int64(b.Rows) < current.FirstRow+current.Rows {
			return err
		}
		entries = entries[1:]
		return builders.EndChunk(current.Chunk)
	})
	if err != nil {
		return "", err
	}
	builders.Finish(numbers)
	var wrong []string
	for i, name := range names {
		if slices.ContainsFunc(numbers, func(chunk uint32) bool { return c.audits[name].Balance[chunk] != 0 }) {
			wrong = append(wrong, name)
		}
		if partial, ok := builders[i].(partialAudit); ok && partial.Unchecked() != "" {
			c.mu.Lock()
			c.report.passOver("in "+name+", "+partial.Unchecked(), 1)
			c.mu.Unlock()
		}
	}
	if len(wrong) > 0 {
		difference = "differs from what is stored of it in " + strings.Join(wrong, ", ")
	}
	return difference, nil
}
