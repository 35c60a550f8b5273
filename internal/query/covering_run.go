package query

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
)

// Up to fewChunks, a segment's entries are fetched beside its row groups, to
// save a round trip. Past it, only those of matching rows are.
const fewChunks = 2048

// deletesAtOnce is of how many files one task fetches the deletes at a time.
const deletesAtOnce = 16

// deliveredRows are the rows of one version of a file that a covering index has
// given out. It mixes files, so an attempt can fail with many of them half done.
type deliveredRows struct {
	version string
	rows    roaring64.Bitmap
}

// claim reports whether a row has not been given out yet, and notes that it
// now is. The caller holds the execution's lock.
func (x *Execution) claim(file *blobstore.Object, row int64) bool {
	given := x.partly[file.Name]
	if given == nil {
		if given = (&deliveredRows{version: file.Version}); x.partly == nil {
			x.partly = map[string]*deliveredRows{}
		}
		x.partly[file.Name] = given
	}
	if given.version != file.Version {
		x.problems[file.Name] = dataset.NewProblem(file.Name, errChangedWhileRead)
		return false
	}
	return given.rows.CheckedAdd(uint64(row))
}

// dropDelivered clears the rows of a data file's match that an earlier attempt
// gave from a covering index. The caller holds the execution's lock.
func (x *Execution) dropDelivered(m *Match) {
	if x.partly[m.File.Name] != nil {
		for i, keep := range m.Keep {
			m.Keep[i] = keep && x.claim(&m.File, m.Batch.FirstRow+int64(i))
		}
	}
}

// readCovers starts the tasks that read covering indexes. A failure to read an
// index goes to fail, and does not end the run.
func (r *run) readCovers(fail func(error)) {
	for _, s := range r.covered {
		c := &coverReading{run: r, segment: s, deleted: map[*datafile.File]func() (*roaring64.Bitmap, error){}, turn: make(chan struct{}, 1), files: make([]atomic.Pointer[datafile.File], s.Counts.Chunks)}
		groups, section := s.cover.groups, s.cover.section
		if b := r.bucketing; b != nil && b.Buckets == section.Buckets && slices.EqualFunc(b.Columns, section.Keys(), value.SameName) {
			groups, c.bucketed = section.InBucket(groups, r.bucket), true
		}
		if len(groups) > 0 && s.Chunks.GetCardinality() <= fewChunks {
			r.tasks.Go(func() { fail(c.resolve(s.Chunks)) })
		}
		deletions, err := r.State.Source.Deletions(r.ctx)
		if err != nil {
			fail(err)
			return
		}
		columns := section.Project(r.columns, !r.execution.once || deletions != "")
		for task := range columns.Tasks(groups) {
			r.start(2*covering.TaskBytes, func() error {
				checker, visitor := r.newChecker(), r.newVisitor()
				err := columns.Read(r.ctx, s.Reader, task, func(rows *covering.Rows) error { return c.visit(rows, checker, visitor) })
				if halt, ok := err.(haltError); ok { //nolint:errorlint // Read passes it on as it is
					return halt.error
				}
				fail(err)
				return nil
			})
		}
	}
}

// A coverReading is one run's reading of one segment's covering index.
type coverReading struct {
	*run
	segment  *SegmentPlan
	bucketed bool // the run's bucket is one of the index's

	turn  chan struct{}                   // holds a value while entries are fetched; a mutex would stop a fake clock
	files []atomic.Pointer[datafile.File] // by chunk, once it is known
	// deleted fetches, once, the deleted rows of each file that has a match. The execution's lock guards it.
	deleted map[*datafile.File]func() (*roaring64.Bitmap, error)
}

// leftOut stands for the file of a chunk whose rows are not part of the answer.
var leftOut = &datafile.File{}

// mixed stands for the file of a batch whose rows come from many.
var mixed = &datafile.File{}

// resolve finds the files of chunks.
func (c *coverReading) resolve(chunks *roaring.Bitmap) error {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	unknown := roaring.New()
	for chunk := range roaring.Values(chunks) {
		if !c.segment.Chunks.Contains(chunk) {
			c.files[chunk].Store(leftOut)
		} else if c.files[chunk].Load() == nil {
			unknown.Add(chunk)
		}
	}
	var unindexed *Unindexed
	var last invindex.File
	var file *datafile.File
	for entry, err := range c.segment.Entries(c.ctx, unknown) {
		if err == nil && unindexed == nil {
			unindexed, err = c.unindexed()
		}
		if err != nil {
			return err
		}
		if name := entry.File.Name; name != last.Name {
			last, file = entry.File, leftOut
			if c.State.includes(name) && !unindexed.Stale(name) && !c.earlier[name] {
				file, err = c.State.File(c.ctx, dataset.Object(&entry.File))
			}
			if err != nil {
				c.report(dataset.NewProblem(name, err))
				file = leftOut
			}
		}
		c.files[entry.Chunk].Store(file)
	}
	return nil
}

// keepCurrent clears the rows that are deleted, or whose files are dead, stale or not asked for.
func (c *coverReading) keepCurrent(rows *covering.Rows, keep []bool) error {
	unknown := roaring.New()
	for i, chunk := range rows.Chunks {
		if !keep[i] {
			continue
		}
		if file := c.files[chunk].Load(); file == nil {
			unknown.Add(uint32(chunk))
		} else {
			keep[i] = file != leftOut
		}
	}
	if unknown.IsEmpty() {
		c.keepUndeleted(rows, keep)
		return c.ctx.Err()
	}
	if err := c.resolve(unknown); err != nil {
		return err
	}
	return c.keepCurrent(rows, keep)
}

// keepUndeleted clears the rows that are deleted, and all those of a file whose deletes cannot be read.
func (c *coverReading) keepUndeleted(rows *covering.Rows, keep []bool) {
	if rows.Numbers == nil { // then nothing is deleted
		return
	}
	byFile := map[*datafile.File][]int{}
	for i, chunk := range rows.Chunks {
		if file := c.files[chunk].Load(); keep[i] && file.HasDeletes() {
			byFile[file] = append(byFile[file], i)
		}
	}
	var g errgroup.Group
	g.SetLimit(deletesAtOnce)
	for file, places := range byFile {
		g.Go(func() error {
			deleted, err := c.deletedIn(file)
			if err != nil && c.ctx.Err() == nil {
				c.report(dataset.NewProblem(file.Name, err))
			}
			for _, i := range places {
				keep[i] = err == nil && (deleted == nil || !deleted.Contains(uint64(rows.Numbers[i])))
			}
			return nil
		})
	}
	_ = g.Wait() // failures have been reported
}

func (c *coverReading) deletedIn(file *datafile.File) (*roaring64.Bitmap, error) {
	var fetch func() (*roaring64.Bitmap, error)
	c.execution.update(func() {
		if c.deleted[file] == nil {
			c.deleted[file] = syncx.Once(func() (*roaring64.Bitmap, error) { return file.AllDeleted(c.ctx) })
		}
		fetch = c.deleted[file]
	})
	return fetch()
}

func (c *coverReading) visit(rows *covering.Rows, checker *checker, visitor Visitor) error {
	if checker.among, checker.inBucket = nil, c.bucketed; c.bucketed {
		checker.among = checker.bucketer.Among(rows, c.bucket)
	}
	m, err := checker.check(mixed, &rows.Batch)
	if err != nil {
		m, err = c.checkByFile(rows, checker)
	}
	if err != nil || m == nil {
		return err
	}
	if err := c.keepCurrent(rows, m.Keep); err != nil {
		return err
	}
	m.origin = func(i int) (blobstore.Object, int64) {
		if rows.Numbers == nil {
			return c.files[rows.Chunks[i]].Load().Object, -1
		}
		return c.files[rows.Chunks[i]].Load().Object, rows.Numbers[i]
	}
	if x := c.execution; !x.once {
		x.update(func() {
			for i, keep := range m.Keep {
				m.Keep[i] = keep && x.claim(&c.files[rows.Chunks[i]].Load().Object, rows.Numbers[i])
			}
		})
	}
	if !slices.Contains(m.Keep, true) {
		return nil
	}
	if err := visitor(m); err != nil {
		return haltError{err}
	}
	return nil
}

// checkByFile checks rows of which one could not be judged. That is no fault
// if its file is left out, and otherwise the error must name the file.
func (c *coverReading) checkByFile(rows *covering.Rows, checker *checker) (*Match, error) {
	current := slices.Repeat([]bool{true}, rows.Batch.Rows)
	copy(current, checker.among)
	if err := c.keepCurrent(rows, current); err != nil {
		return nil, err
	}
	checker.among = current
	m, err := checker.check(mixed, &rows.Batch)
	if err == nil {
		return m, nil
	}
	// The row is found by halving.
	first, end := 0, len(current)
	failure := func(from, to int) error {
		checker.among = make([]bool, len(current))
		copy(checker.among[from:to], current[from:to])
		_, err := checker.check(mixed, &rows.Batch)
		return err
	}
	for middle := end / 2; end-first > 1; middle = (first + end) / 2 {
		if failure(first, middle) != nil {
			end = middle
		} else {
			first = middle
		}
	}
	return nil, haltError{fmt.Errorf("%s: %w", c.State.Dataset.Data.URL(c.files[rows.Chunks[first]].Load().Name), failure(first, end))}
}
