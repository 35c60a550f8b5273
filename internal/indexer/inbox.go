package indexer

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	notesAtOnce = 128
	// A writer waits this long for the oldest note's owner to commit, and
	// longer the further back its own note is, before it steps in.
	patience        = 2 * time.Second
	patienceForEach = 250 * time.Millisecond
)

// A pendingCommit is a change that waits in the inbox, as a note. One log takes only a few
// commits a second, so the owner of the oldest note commits everyone's while
// the others wait. Whose turn it is affects only speed: a conditional write
// decides each commit.
type pendingCommit struct {
	d      *dataset.Dataset
	change *change
	note   string

	lost int                // commits
	led  *manifest.Manifest // what this writer committed, if anything
}

// submit returns a version, and whether it covers the change's files.
func (s *pendingCommit) submit(ctx context.Context, base int64) (m *manifest.Manifest, covered bool, err error) {
	content, err := s.change.encode()
	if err != nil {
		return nil, false, err
	}
	if s.note, err = s.d.Log.LeaveNote(ctx, base, content); err != nil {
		return nil, false, err
	}
	began := time.Now()
	oldest, oldestSince := "", began
	for {
		notes, err := s.d.Log.Notes(ctx)
		if err != nil {
			return nil, false, err
		}
		position := slices.Index(notes, s.note)
		if position < 0 {
			m, err := s.d.Log.Latest(ctx)
			return m, err == nil && m.Recent.Took(s.note), err
		}
		if notes[0] != oldest {
			oldest, oldestSince = notes[0], time.Now()
		}
		if position == 0 || time.Since(oldestSince) > waitFor(ctx, position) {
			if m, err := s.lead(ctx, notes); !errors.Is(err, manifest.ErrConflict) {
				return m, err == nil && m.Recent.Took(s.note), err
			}
			oldestSince = time.Now()
		}
		// Polling slows as the wait grows, so that a long one costs few requests.
		if err := syncx.SleepUpTo(ctx, min(max(time.Since(began)/2, 100*time.Millisecond), 2*time.Second)); err != nil {
			return nil, false, err
		}
	}
}

func waitFor(ctx context.Context, position int) time.Duration {
	wait := patience + time.Duration(position)*patienceForEach
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline))
	}
	return wait
}

// lead commits the waiting notes, this writer's among them, and removes them.
func (s *pendingCommit) lead(ctx context.Context, notes []string) (*manifest.Manifest, error) {
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == s.note })
	notes = append(notes[:min(len(notes), notesAtOnce-1)], s.note)
	changes := make([]*change, len(notes))
	var parent *manifest.Manifest
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		parent, err = s.d.Log.Latest(gctx)
		return err
	})
	for i, note := range notes {
		g.Go(func() (err error) {
			changes[i], err = s.read(gctx, note)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	if parent.Recent.Took(s.note) {
		s.remove(ctx, slices.DeleteFunc(notes, func(note string) bool { return !parent.Recent.Took(note) }))
		return parent, nil
	}
	return s.commit(ctx, parent, notes, changes)
}

func (s *pendingCommit) remove(ctx context.Context, notes []string) {
	var removing errgroup.Group
	for _, note := range notes {
		removing.Go(func() error { return s.d.Log.RemoveNote(ctx, note) })
	}
	if err := removing.Wait(); err != nil {
		s.d.Logger.WarnContext(ctx, "a note could not be removed", "error", err)
	}
}

// read returns a note's change, or nil if it is gone or damaged.
func (s *pendingCommit) read(ctx context.Context, note string) (*change, error) {
	if note == s.note {
		return s.change, nil
	}
	content, err := s.d.Log.ReadNote(ctx, note)
	var c *change
	if err == nil {
		c, err = decodeChange(content)
	}
	if errors.Is(err, wire.ErrCorrupt) {
		return nil, nil
	}
	return c, err
}

func (s *pendingCommit) commit(ctx context.Context, parent *manifest.Manifest, notes []string, changes []*change) (*manifest.Manifest, error) {
	var taken []*change
	var takenNotes []string
	for i, c := range changes {
		if c != nil && !parent.Recent.Took(notes[i]) {
			taken, takenNotes = append(taken, c), append(takenNotes, notes[i])
		}
	}
	next := parent.Next("ingest")
	covered, err := apply(ctx, s.d, s.d.At(parent), next, taken)
	if err != nil && len(taken) > 1 && ctx.Err() == nil {
		// Another's note must not hold this one up. Its writer will look again.
		next, takenNotes = parent.Next("ingest"), []string{s.note}
		covered, err = apply(ctx, s.d, s.d.At(parent), next, []*change{s.change})
	}
	if err != nil {
		return nil, err
	}
	for i, note := range takenNotes {
		if covered[i] {
			next.Recent.Take(note)
		}
	}
	if err := s.mergeSmall(ctx, next); err != nil {
		s.d.Logger.WarnContext(ctx, "segments were left unmerged", "error", err)
	}
	err = s.d.Log.CommitThen(ctx, parent, next, func() { s.remove(ctx, notes) })
	if errors.Is(err, manifest.ErrConflict) {
		s.lost++
	} else if err == nil {
		s.led = next
	}
	return next, err
}

// mergeSmall merges within a draft, so that no version has a segment for each note.
func (s *pendingCommit) mergeSmall(ctx context.Context, next *manifest.Manifest) error {
	for {
		segments := withinCommit.pick(ctx, next)
		if segments == nil {
			return nil
		}
		x, err := merge(ctx, s.d, next, next.Version-1, segments)
		if err != nil {
			return err
		}
		if done, err := x.replace(ctx, s.d, next); !done {
			return err
		}
	}
}
