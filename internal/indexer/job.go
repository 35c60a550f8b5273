package indexer

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// smallKeys says which key sections are merged with the main object: those of under PieceBytes / smallKeys.
const smallKeys = 64

var errNoRoom = errors.New("the piece is too large for the temporary files")

// A job is one process's hold on a upkeep.Job. Each piece stores its objects and then
// a receipt, so a piece is done or not, whoever dies. The pieces, by number, are:
//
//   - for an addition, the scans, each of which writes a supplement for some of the files;
//   - the main object of the merge, which for an addition is of those supplements;
//   - each part of each large key section.
type job struct {
	upkeep.Job
	d        *dataset.Dataset
	base     *manifest.Manifest
	inputs   []*invindex.Segment // as base has them
	progress *pipeline           // counts the scans, and stops them

	scanned    []receipt        // once all are done
	renumbered []invindex.Input // the merge's inputs, once they are known
}

type piece struct {
	number int
	bytes  int64 // about what it writes; 0 for a scan
	// A part of a key section has these.
	index, part, parts int
}

// openJob takes a job of version m.
func openJob(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest, plan upkeep.Job) (*job, error) {
	j := &job{Job: plan, d: d, progress: &pipeline{d: d}}
	err := j.readBase(ctx, m)
	if err != nil {
		// If a vacuum has ended the job, its base is gone, or a stalled writer has put another manifest under that name.
		if latest, _ := d.Log.Latest(ctx); latest != nil && latest.Jobs.Find(plan.ID) == nil {
			err = manifest.ErrFenced
		}
	}
	return j, err
}

func (j *job) readBase(ctx context.Context, m *manifest.Manifest) (err error) {
	if j.base, err = j.d.Log.At(ctx, m, j.Base()); err != nil {
		return err
	}
	for _, id := range j.Inputs {
		at := j.base.Segment(id)
		if at < 0 { // only a stalled writer's manifest can lack it
			return manifest.ErrFenced
		}
		j.inputs = append(j.inputs, &j.base.Segments[at])
	}
	unknown := func(number int) bool {
		index := j.base.Index(number)
		return index == nil || !slices.Contains(kinds.Active(j.base), index)
	}
	if slices.ContainsFunc(j.Adds, unknown) || isMerge(j.Job) && !canMerge(j.base, j.inputs[0]) {
		return manifest.ErrTooNew
	}
	return nil
}

// sources returns what the merge reads.
func (j *job) sources() (segments []*invindex.Segment) {
	if isMerge(j.Job) {
		return j.inputs
	}
	for i := range j.scanned {
		segments = append(segments, &j.scanned[i].Segment)
	}
	return segments
}

// mergePieces returns the main object's piece and then the parts', and the sections that go with the main object.
func (j *job) mergePieces() (pieces []piece, withMain []int) {
	if len(j.Scans) == 1 {
		return nil, nil
	}
	sources := j.sources()
	pieces = []piece{{number: len(j.Scans)}}
	for _, s := range sources {
		pieces[0].bytes += indivisibleBytes(s)
	}
	for _, index := range slices.Sorted(maps.Keys(sources[0].Sections)) {
		parts, size := keyParts(sources, index, j.PieceBytes)
		if parts == 0 || size < j.PieceBytes/smallKeys {
			withMain = append(withMain, index)
			continue
		}
		for part := range parts {
			pieces = append(pieces, piece{len(j.Scans) + len(pieces), size / int64(parts), index, part, parts})
		}
	}
	return pieces, withMain
}

// remaining returns the pieces that can be done now. There are none once the job can be committed.
func (j *job) remaining(ctx context.Context) (pieces []piece, err error) {
	done, err := j.piecesDone(ctx)
	if err != nil {
		return nil, err
	}
	isDone := func(p piece) bool { return done[p.number] }
	if j.scanned == nil && len(j.Scans) > 0 {
		for number := range j.Scans {
			pieces = append(pieces, piece{number: number})
		}
		if slices.ContainsFunc(pieces, func(p piece) bool { return !isDone(p) }) {
			return slices.DeleteFunc(pieces, isDone), nil
		}
		if j.scanned, err = j.receipts(ctx, pieces); err != nil {
			return nil, err
		}
	}
	pieces, _ = j.mergePieces()
	return slices.DeleteFunc(pieces, isDone), nil
}

func (j *job) receipts(ctx context.Context, pieces []piece) ([]receipt, error) {
	receipts := make([]receipt, len(pieces))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(j.d.Concurrency)
	for i, p := range pieces {
		g.Go(func() (err error) {
			receipts[i], err = j.readReceipt(ctx, p.number)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return receipts, nil
}

// do does one piece. It returns errNoRoom or errOutOfTime if that is beyond this process.
func (j *job) do(ctx context.Context, p piece) (err error) {
	var done receipt
	switch {
	case p.bytes > bytesInTime(ctx):
		return errOutOfTime
	case isMerge(j.Job) && j.d.TempBytes > 0 && p.bytes > j.d.TempBytes:
		return errNoRoom
	case p.number < len(j.Scans):
		end := uint32(j.inputs[0].Counts.Chunks)
		if p.number+1 < len(j.Scans) {
			end = j.Scans[p.number+1]
		}
		done, err = j.progress.supplement(ctx, j.base, j.inputs[0], j.Adds, j.Scans[p.number], end)
	default:
		done.Segment, err = j.merge(ctx, p)
	}
	if err != nil {
		return err
	}
	return j.leaveReceipt(ctx, p.number, done)
}

func (j *job) merge(ctx context.Context, p piece) (_ invindex.Segment, err error) {
	store, host := access.Shared(j.d.Segments, j.ID, j.checkFence), j.inputs[0]
	var w *invindex.Writer
	var inputs []invindex.Input
	if isMerge(j.Job) {
		w = store.NewWriter(j.base.Version, host.Reading, j.base.Settings.Tuning)
		if p.parts == 0 {
			inputs, err = w.MergeEntries(ctx, openAll(j.d, j.inputs))
		} else if inputs, err = j.renumber(ctx); err == nil {
			access.NumberedAs(w, inputs)
		}
	} else {
		w = access.NewSupplement(store, j.base.Version, host.Counts.Chunks, j.base.Settings.Tuning)
		same := sameNumbers(host.Counts.Chunks)
		for _, r := range openAll(j.d, j.sources()) {
			inputs = append(inputs, invindex.Input{Reader: r, Renumber: same})
		}
	}
	defer w.Close()
	if err != nil {
		return invindex.Segment{}, err
	}
	if p.parts > 0 {
		return access.MergeKeysPart(w, ctx, p.index, inputs, p.part, p.parts)
	}
	_, withMain := j.mergePieces()
	return mergeSections(ctx, j.base, w, inputs, withMain)
}

// checkFence fails once a vacuum may have removed the job's claims.
func (j *job) checkFence(ctx context.Context) error {
	latest, err := j.d.Log.Latest(ctx)
	if err == nil && !latest.Admits(j.Base()) {
		return manifest.ErrFenced
	}
	return err
}

func (j *job) renumber(ctx context.Context) (_ []invindex.Input, err error) {
	if j.renumbered == nil {
		j.renumbered, err = access.Renumber(ctx, openAll(j.d, j.inputs))
	}
	return j.renumbered, err
}

// complete does the remaining pieces that it can, and commits the job if that was all of
// them. It returns a version that no longer has the job, or nil if there is more to do.
func (j *job) complete(ctx context.Context) (*manifest.Manifest, error) {
	m, err := j.work(ctx)
	if errors.Is(err, errOutOfTime) {
		return nil, nil
	}
	if err == nil {
		return m, nil
	}
	if err = j.abandonIfBroken(ctx, err); err != nil {
		return nil, err
	}
	return j.d.Log.Latest(ctx)
}

func (j *job) work(ctx context.Context) (*manifest.Manifest, error) {
	order := xxh3.HashString(rand.Text()) // each process has its own, so that they seldom do the same piece
	for advanced := true; advanced; {
		pieces, err := j.remaining(ctx)
		if err != nil {
			return nil, err
		}
		if len(pieces) == 0 {
			return j.commit(ctx)
		}
		advanced = false
		for len(pieces) > 0 {
			at := order % uint64(len(pieces))
			p := pieces[at]
			pieces = slices.Delete(pieces, int(at), int(at)+1)
			if _, err = j.readReceipt(ctx, p.number); errors.Is(err, invindex.ErrMissing) {
				err = j.do(ctx, p)
			}
			if err != nil && !errors.Is(err, errNoRoom) && (!errors.Is(err, errOutOfTime) || bytesInTime(ctx) <= 0 || p.bytes == 0) {
				return nil, err
			}
			advanced = advanced || err == nil
		}
	}
	return nil, nil
}

// assemble returns the segment or supplement that the finished pieces make.
func (j *job) assemble(ctx context.Context) (invindex.Segment, error) {
	pieces, _ := j.mergePieces()
	if pieces == nil {
		return j.scanned[0].Segment, nil
	}
	receipts, err := j.receipts(ctx, pieces)
	if err != nil {
		return invindex.Segment{}, err
	}
	segment := receipts[0].Segment
	for at := 1; at < len(pieces); at += pieces[at].parts {
		var parts []invindex.Segment
		for _, receipt := range receipts[at:][:pieces[at].parts] {
			parts = append(parts, receipt.Segment)
		}
		if err := joinParts(&segment, pieces[at].index, parts); err != nil {
			return invindex.Segment{}, err
		}
	}
	return segment, segment.Check()
}

// commit ends the job, and takes its result in if the inputs still allow it.
func (j *job) commit(ctx context.Context) (*manifest.Manifest, error) {
	segment, err := j.assemble(ctx)
	if err != nil {
		return nil, err
	}
	if !isMerge(j.Job) {
		x := &addition{host: j.inputs[0], supplement: segment}
		for _, receipt := range j.scanned {
			x.unread = append(x.unread, receipt.Unread...)
		}
		return j.end(ctx, "refresh", func(next *manifest.Manifest) error { return x.attach(ctx, j.d, next) })
	}
	inputs, err := j.renumber(ctx)
	if err != nil {
		return nil, err
	}
	return j.end(ctx, "compact", func(next *manifest.Manifest) error {
		_, err := newMerged(segment, inputs).replace(ctx, j.d, next)
		return err
	})
}

// end commits a version without the job, unless another process has.
func (j *job) end(ctx context.Context, operation string, change func(next *manifest.Manifest) error) (*manifest.Manifest, error) {
	return Update(ctx, j.d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		if parent.Jobs.Find(j.ID) == nil {
			return nil, nil
		}
		next := parent.Next(operation)
		next.Jobs = slices.DeleteFunc(next.Jobs, func(other upkeep.Job) bool { return other.ID == j.ID })
		return next, change(next)
	})
}

// abandonIfBroken takes the error of some of the job's work. If doing that again cannot
// help, it ends the job, so that a new one is planned. Damage is reported all the same.
func (j *job) abandonIfBroken(ctx context.Context, err error) error {
	disagree := errors.Is(err, wire.ErrDisagree)
	if !disagree && !errors.Is(err, wire.ErrCorrupt) {
		return err
	}
	void := true
	_, endErr := j.end(ctx, "plan", func(next *manifest.Manifest) error {
		void, next.Detail = false, "abandoned"
		return nil
	})
	if endErr != nil || void || disagree {
		return endErr
	}
	return err
}
