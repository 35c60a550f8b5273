package indexer

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// fileOverhead is how many bytes could be scanned in the time that starting on a file takes.
const fileOverhead = 16 << 10

// addable returns the indexes that a segment lacks, if it can be given them by reading only
// their columns of its chunks. If only is not 0, no other index is wanted.
func addable(s *dataset.Snapshot, segment *invindex.Segment, only int) (numbers []int) {
	if !s.Usable(segment) || segment.Unread {
		return nil
	}
	for _, def := range kinds.Active(s.Manifest) {
		if !s.Covers(segment, def.Number) && (only == 0 || only == def.Number) {
			numbers = append(numbers, def.Number)
		}
	}
	return numbers
}

// planAddition divides a segment's files into scans of about so many bytes. The job has no ID yet.
func planAddition(ctx context.Context, r *invindex.Reader, adds []int, pieceBytes int64) (upkeep.Job, error) {
	job := upkeep.Job{Inputs: []string{r.ID}, Adds: adds, Scans: []uint32{0}, PieceBytes: pieceBytes}
	total := r.Live().Bytes + r.Live().Files*fileOverhead
	if total <= pieceBytes {
		return job, nil
	}
	each, bytes := max(pieceBytes, total/(4*mostPieces)), int64(0)
	for file, err := range r.Files(ctx, "", "") {
		if err != nil {
			return job, err
		}
		if bytes > 0 && bytes+file.Size > each {
			job.Scans, bytes = append(job.Scans, file.FirstChunk), 0
		}
		bytes += file.Size + fileOverhead
	}
	return job, nil
}

func sameNumbers(chunks int64) []uint32 {
	numbers := make([]uint32, chunks)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return numbers
}

// columnsOf chooses the columns that some indexes are made from. An index that names none is made from all.
func columnsOf(defs []*manifest.Index) chunks.Columns {
	var paths []value.Path
	for _, def := range defs {
		if len(def.Columns) == 0 {
			return nil
		}
		for _, column := range def.Columns {
			paths = append(paths, value.NewPath(column))
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(paths, func(p value.Path) bool { return p.Reaches(name) })
	}
}

// supplement writes the sections that m's segment host lacks, for its live chunks in [from, until).
func (p *pipeline) supplement(ctx context.Context, m *manifest.Manifest, host *invindex.Segment, adds []int, from, until uint32) (done receipt, err error) {
	var defs []*manifest.Index
	for _, number := range adds {
		defs = append(defs, m.Index(number))
	}
	builders, err := newBuilders(m, defs)
	if err != nil {
		return done, err
	}
	defer closeAll(builders)
	r := p.d.Segments.Open(host)
	wanted, err := r.LiveChunks(ctx)
	if err != nil {
		return done, err
	}
	wanted.RemoveRange(0, uint64(from))
	wanted.RemoveRange(uint64(until), math.MaxUint32)
	unread, err := p.readChunks(ctx, p.d.At(m), r, wanted, columnsOf(defs), builders)
	if err != nil {
		return done, err
	}
	renumber := sameNumbers(host.Counts.Chunks)
	for _, file := range unread {
		done.Unread = append(done.Unread, file.FirstChunk)
		for chunk := range file.Chunks {
			renumber[file.FirstChunk+chunk] = invindex.Dropped
		}
	}
	w := access.NewSupplement(p.d.Segments, m.Version, host.Counts.Chunks, m.Settings.Tuning)
	defer w.Close()
	for _, builder := range builders {
		if err := builder.Write(ctx, w, renumber); err != nil {
			return done, err
		}
	}
	done.Segment, err = w.Finish(ctx)
	return done, err
}

// readChunks gives builders the rows of some whole files of a segment, and returns the files that it could not read.
func (p *pipeline) readChunks(ctx context.Context, s *dataset.Snapshot, r *invindex.Reader, wanted *roaring.Bitmap, columns chunks.Columns, builders []index.Builder) (unread []invindex.File, err error) {
	scanCtx, endScans := p.limit(ctx)
	defer endScans(nil)
	var mu sync.Mutex
	var reading errgroup.Group
	var entries []invindex.Entry
	gate := datafile.NewGate(p.d.Data, p.d.Concurrency)
	for entry, err := range r.Entries(scanCtx, wanted) {
		if entries = append(entries, entry); err == nil && len(entries) < int(entry.File.Chunks) {
			continue
		}
		var leave func()
		if err == nil {
			leave, err = gate.Enter(scanCtx, entry.File.Size)
		}
		if err != nil {
			endScans(err)
			break
		}
		file := entries
		entries = nil
		reading.Go(func() error {
			defer leave()
			err := readEntries(blobstore.WithMeter(scanCtx, &p.meter), s, file, columns, builders)
			mu.Lock()
			defer mu.Unlock()
			if errors.As(err, new(builderError)) {
				endScans(err)
			} else if err != nil {
				unread = append(unread, entry.File)
			} else {
				p.scannedFiles.Add(1)
				p.scannedBytes.Add(entry.File.Size)
			}
			return nil
		})
	}
	_ = reading.Wait() // failures end scanCtx
	return unread, context.Cause(scanCtx)
}

var errOtherRows = errors.New("its chunks do not give the rows that were recorded")

// readEntries gives builders the rows of one file, cut as its entries say.
func readEntries(ctx context.Context, s *dataset.Snapshot, entries []invindex.Entry, columns chunks.Columns, builders []index.Builder) error {
	if entries[0].Format == "" { // it has no chunks
		return nil
	}
	format, known := datafile.FormatNamed(entries[0].Format)
	if !known {
		return manifest.ErrTooNew
	}
	file, err := s.File(ctx, dataset.Object(&entries[0].File))
	if err != nil {
		return err
	}
	var files index.FileBuilders
	for _, builder := range builders {
		files = append(files, builder.File())
	}
	var wanted []chunks.Chunk
	var numbers []uint32
	for i := range entries {
		wanted, numbers = append(wanted, dataset.Chunk(&entries[i])), append(numbers, entries[i].Chunk)
	}
	var rows int64 // read of entries[0]
	endFullChunks := func() error {
		for ; len(entries) > 0 && rows == entries[0].Rows; entries, rows = entries[1:], 0 {
			if err := files.EndChunk(entries[0].Chunk); err != nil {
				return builderError{err}
			}
		}
		return nil
	}
	err = file.WithoutDeletes().Read(ctx, format, wanted, columns, func(b *value.Batch) error {
		if err := endFullChunks(); err != nil || b.Rows == 0 {
			return err
		}
		if rows += int64(b.Rows); len(entries) == 0 || rows > entries[0].Rows {
			return errOtherRows
		}
		if err := files.Add(entries[0].Chunk, b); err != nil {
			return builderError{err}
		}
		return ctx.Err()
	})
	if err == nil {
		err = endFullChunks()
	}
	if err == nil && len(entries) > 0 {
		err = errOtherRows
	}
	if err == nil {
		files.Finish(numbers)
	}
	return err
}

// An addition is a supplement for a segment's files as they were when it was begun.
type addition struct {
	host       *invindex.Segment
	supplement invindex.Segment
	unread     []uint32 // the first chunks of the files that it lacks
}

// attach gives a draft's segment the supplement, unless the segment has gone or has regained a file.
func (x *addition) attach(ctx context.Context, d *dataset.Dataset, next *manifest.Manifest) error {
	at := next.Segment(x.host.ID)
	if at < 0 {
		return nil
	}
	host := next.Segments[at]
	before, err := d.Segments.Open(x.host).DeadChunks(ctx)
	if err != nil {
		return err
	}
	now, err := d.Segments.Open(&host).DeadChunks(ctx)
	if err != nil || !roaring.AndNot(before, now).IsEmpty() {
		return err
	}
	unread, err := dataset.FilesOf(ctx, d.Segments.Open(&host), roaring.AndNot(roaring.BitmapOf(x.unread...), now))
	if err != nil {
		return err
	}
	if int64(len(unread)) == host.Live().Files || len(unread) > 0 && !canMerge(next, &host) {
		next.Segments[at].Unread = true
		return nil
	}
	if len(unread) > 0 {
		if err := setAside(ctx, d, next, at, unread); err != nil {
			return err
		}
	}
	for number := range x.supplement.Sections {
		if _, has := host.Sections[number]; !has && next.Index(number) != nil {
			access.Attach(&next.Segments[at], x.supplement, number)
		}
	}
	return mergeWithin(ctx, d, next, afterAdding.within(d))
}

// setAside moves some files of a draft's segment into one of their own, so that the others can
// be given a section that these lack. They keep all the sections that they have.
func setAside(ctx context.Context, d *dataset.Dataset, next *manifest.Manifest, at int, files []invindex.File) (err error) {
	host := next.Segments[at]
	if next.Segments[at], err = d.Segments.Open(&host).Kill(ctx, next.Version-1, files); err != nil {
		return err
	}
	alone := access.Keeping(host, files)
	x, err := merge(ctx, d, next, next.Version-1, []*invindex.Segment{&alone})
	if err != nil {
		return err
	}
	x.segment.Unread = true
	next.Segments = slices.Insert(next.Segments, at+1, x.segment)
	return nil
}
