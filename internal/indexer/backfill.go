package indexer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// unhurriedPiece is the data in one scan of a refresh that has no limits: what an interruption may lose.
const unhurriedPiece = 2 << 30

// backfill gives segments the sections that they lack, by reading only those indexes' columns.
// It reports whether some files are left over, which must be scanned one by one.
func (r *refresh) backfill(ctx context.Context) (leftOver bool, err error) {
	before := r.d.Log.Last()
	if before == nil || !slices.ContainsFunc(before.Segments, r.canAddTo(r.d.At(before))) {
		return false, nil
	}
	p := &pipeline{d: r.d, stop: r.opts.Stop}
	if r.opts.Progress != nil {
		defer r.report(p)()
	}
	err = r.d.Restarting(ctx, before, func(s *dataset.Snapshot) error { return r.addSections(ctx, s, p) })
	after := r.d.At(r.d.Log.Last())
	was, is := r.lackingIn(r.d.At(before)), r.lackingIn(after)
	r.result.Indexed += max(was.Files-was.Problems-is.Files+is.Problems, 0)
	r.result.Rows += max(was.Rows-is.Rows, 0)
	return slices.ContainsFunc(after.Segments, func(segment invindex.Segment) bool {
		at := before.Segment(segment.ID)
		return r.lacks(after, &segment) && !after.Jobs.Use(segment.ID) && (!segment.Unread || at < 0 || !before.Segments[at].Unread)
	}), err
}

func (r *refresh) canAddTo(s *dataset.Snapshot) func(invindex.Segment) bool {
	return func(segment invindex.Segment) bool { return addable(s, &segment, r.only) != nil }
}

// lackingIn measures the files that the refresh's indexes do not cover.
func (r *refresh) lackingIn(s *dataset.Snapshot) (total invindex.Counts) {
	for i := range s.Segments {
		if r.lacks(s, &s.Segments[i]) {
			total = total.Plus(1, s.Segments[i].Live())
		}
	}
	return total
}

// addSections deals with small segments at once, and makes jobs of the large ones, so that others can help or resume.
func (r *refresh) addSections(ctx context.Context, s *dataset.Snapshot, p *pipeline) error {
	lacking := r.lackingIn(s)
	r.totalFiles.Store(p.scannedFiles.Load() + lacking.Files)
	r.totalBytes.Store(p.scannedBytes.Load() + lacking.Bytes)
	var small, large []upkeep.Job
	for _, host := range s.Readers {
		adds := addable(s, host.Segment, r.only)
		if adds == nil || s.Jobs.Use(host.ID) {
			continue
		}
		size := pieceBytes(ctx, r.d, host.Live().Bytes)
		if _, hurried := ctx.Deadline(); !hurried && r.d.TempBytes == 0 {
			size = max(size, unhurriedPiece)
		}
		plan, err := planAddition(ctx, host, adds, size)
		if err != nil {
			return err
		}
		if len(plan.Scans) == 1 {
			small = append(small, plan)
		} else {
			large = append(large, plan)
		}
	}
	if err := r.addAtOnce(ctx, s, p, small); err != nil || len(large)+len(s.Jobs) == 0 {
		return err
	}
	m, err := commitPlans(ctx, r.d, large, false)
	if err != nil {
		return err
	}
	var unfinished error
	for _, plan := range m.Jobs {
		// A merge of segments that lack a section must end before they can be given it.
		if !r.canAddTo(r.d.At(m))(m.Segments[m.Segment(plan.Inputs[0])]) {
			continue
		}
		if leftToOthers(ctx, plan) {
			unfinished = errOutOfTime
			continue
		}
		j, err := openJob(ctx, r.d, m, plan)
		if err != nil {
			return err
		}
		j.progress = p
		switch after, err := j.complete(ctx); {
		case err != nil:
			return err
		case after == nil && !isMerge(plan):
			return errOutOfTime
		case after != nil && isMerge(plan):
			return dataset.ErrStartOver
		}
	}
	return unfinished
}

// addAtOnce does plans of one scan each without a job, and commits about once a minute.
func (r *refresh) addAtOnce(ctx context.Context, s *dataset.Snapshot, p *pipeline, plans []upkeep.Job) error {
	var ready []*addition
	committed := time.Now()
	commit := func() error {
		if len(ready) == 0 {
			return nil
		}
		_, err := Update(ctx, r.d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
			next := parent.Next("refresh")
			for _, x := range ready {
				if err := x.attach(ctx, r.d, next); err != nil {
					return nil, err
				}
			}
			return next, nil
		})
		ready, committed = nil, time.Now()
		return err
	}
	for _, plan := range plans {
		host := &s.Segments[s.Segment(plan.Inputs[0])]
		receipt, err := p.supplement(ctx, s.Manifest, host, plan.Adds, 0, uint32(host.Counts.Chunks))
		if endedEarly(err) {
			return cmp.Or(commit(), err)
		} else if err != nil {
			return err
		}
		ready = append(ready, &addition{host, receipt.Segment, receipt.Unread})
		if time.Since(committed) > batchTime {
			if err := commit(); err != nil {
				return err
			}
		}
	}
	return commit()
}
