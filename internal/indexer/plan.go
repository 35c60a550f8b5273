package indexer

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	// usualPiece suits a function with its default limits.
	usualPiece = 256 << 20
	leastPiece = 64
	// mostPieces keeps a plan, and the segment that it makes, small in the manifest.
	mostPieces = 512

	// othersTurn is the longest that a function runs.
	othersTurn = 15 * time.Minute

	// A piece is named as if it were a file. No dataset has files here, so a release
	// that knows of no jobs acknowledges the name and does nothing.
	piecePrefix = dataset.DefaultIndex + "jobs/"
)

// room returns the most that this process can write in one go.
func room(ctx context.Context, d *dataset.Dataset) int64 {
	if d.TempBytes > 0 {
		return min(d.TempBytes, bytesInTime(ctx))
	}
	return bytesInTime(ctx)
}

// pieceBytes returns the size of the pieces of a job of so many bytes. It leaves a margin, since sizes are estimates.
func pieceBytes(ctx context.Context, d *dataset.Dataset, total int64) int64 {
	return max(min(max(usualPiece, total/mostPieces), room(ctx, d)/2), leastPiece)
}

// leftToOthers reports whether a job's pieces have just been given out, and this process has a deadline to mind.
func leftToOthers(ctx context.Context, j upkeep.Job) bool {
	_, hurried := ctx.Deadline()
	return hurried && time.Since(j.Shared).Abs() < othersTurn
}

func isMerge(j upkeep.Job) bool { return len(j.Adds) == 0 }

// planMerge adds a job to a draft, and reports whether the policy found any.
func planMerge(ctx context.Context, d *dataset.Dataset, next *manifest.Manifest, policy Policy) bool {
	policy.planning = true
	segments := policy.within(d).pick(ctx, next)
	if segments == nil {
		return false
	}
	job := upkeep.Job{ID: invindex.NewID(next.Version - 1)}
	var total int64
	for _, s := range segments {
		job.Inputs, total = append(job.Inputs, s.ID), total+liveBytes(s)
	}
	job.PieceBytes = pieceBytes(ctx, d, total)
	next.Jobs = append(next.Jobs, job)
	return true
}

// Plan makes jobs of the sections that segments lack and of the large merges that
// are due. It returns the names of all jobs' pieces that can be done now.
func Plan(ctx context.Context, d *dataset.Dataset) ([]string, error) {
	return dataset.WithLatest(ctx, d, func(s *dataset.Snapshot) (names []string, err error) {
		var additions []upkeep.Job
		for _, r := range s.Readers {
			if adds := addable(s, r.Segment, 0); adds != nil && !s.Jobs.Use(r.ID) {
				job, err := planAddition(ctx, r, adds, pieceBytes(ctx, d, r.Live().Bytes))
				if err != nil {
					return nil, err
				}
				additions = append(additions, job)
			}
		}
		m, err := commitPlans(ctx, d, additions, true)
		if err != nil {
			return nil, err
		}
		for _, plan := range m.Jobs {
			j, err := openJob(ctx, d, m, plan)
			var pieces []piece
			if err == nil {
				pieces, err = j.remaining(ctx)
			}
			if err = j.abandonIfBroken(ctx, err); err != nil {
				return nil, err
			}
			for _, p := range pieces {
				names = append(names, piecePrefix+plan.ID+"/"+strconv.Itoa(p.number))
			}
		}
		return names, nil
	})
}

// commitPlans commits those of the additions whose segments are free. If the jobs are to be shared, it also plans the large merges.
func commitPlans(ctx context.Context, d *dataset.Dataset, additions []upkeep.Job, shared bool) (*manifest.Manifest, error) {
	return Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("plan")
		for _, job := range additions {
			if host := job.Inputs[0]; next.Segment(host) >= 0 && !next.Jobs.Use(host) {
				job.ID = invindex.NewID(parent.Version)
				next.Jobs = append(next.Jobs, job)
			}
		}
		large := Routine
		large.leastBytes = pieceBytes(ctx, d, 0)
		for shared && planMerge(ctx, d, next, large) {
		}
		if len(next.Jobs) == len(parent.Jobs) {
			return nil, nil
		}
		for i := len(parent.Jobs); shared && i < len(next.Jobs); i++ {
			next.Jobs[i].Shared = time.Now().UTC().Truncate(time.Second)
		}
		return next, nil
	})
}

// IsPiece reports whether a name is one that Plan may return.
func IsPiece(name string) bool { return strings.HasPrefix(name, piecePrefix) }

// DoPiece does the named piece, unless it is done already or its job has ended. Whoever does a
// job's last piece commits it. A piece that is too large for this process is left to Refresh and
// Compact. If it is the time that is short, and later says that there may be more another time, that is an error.
func DoPiece(ctx context.Context, d *dataset.Dataset, name string, later bool) error {
	id, digits, _ := strings.Cut(strings.TrimPrefix(name, piecePrefix), "/")
	number, err := strconv.Atoi(digits)
	if err != nil {
		number = math.MaxInt // which no job has
	}
	err = d.Restarting(ctx, nil, func(s *dataset.Snapshot) error {
		plan := s.Jobs.Find(id)
		if plan == nil {
			return nil
		}
		j, err := openJob(ctx, d, s.Manifest, *plan)
		if err == nil {
			err = j.abandonIfBroken(ctx, j.doPiece(ctx, number))
		}
		return err
	})
	if errors.Is(err, errOutOfTime) && !later {
		return nil
	}
	return err
}

// doPiece goes on past the one piece only if nobody else has been told of what follows.
func (j *job) doPiece(ctx context.Context, number int) error {
	pieces, err := j.remaining(ctx)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(pieces, func(p piece) bool { return p.number == number }); at >= 0 {
		if err := j.do(ctx, pieces[at]); err != nil && !errors.Is(err, errNoRoom) {
			return err
		}
		if pieces, err = j.remaining(ctx); err != nil {
			return err
		}
	}
	if lastScan := number < len(j.Scans) && j.scanned != nil; len(pieces) == 0 || lastScan {
		_, err = j.complete(ctx)
	}
	return err
}
