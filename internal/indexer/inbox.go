package indexer

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	notesAtOnce = 128
	firstPoll   = 150 * time.Millisecond
	// A writer waits this long for the oldest note's owner to commit, and
	// longer the further back its own note is, before it steps in.
	patience        = 2 * time.Second
	patienceForEach = 250 * time.Millisecond
)

// leaveNote stores the change's segment, and then the note that names it.
func (s *pendingCommit) leaveNote(ctx context.Context, base int64) error {
	if segment := s.change.segment; segment != nil {
		alone := manifest.Manifest{Segments: []invindex.Segment{*segment}}
		if err := access.Publish(s.d.Segments, ctx, alone.Objects()); err != nil {
			return err
		}
	}
	access.Discard(s.d.Segments) // the merges of a lost commit
	content, err := s.change.encode()
	if err == nil {
		s.note, err = s.d.Log.LeaveNote(ctx, base, content)
	}
	return err
}

// awaitCommit returns a version in which the note has been dealt with. One log takes only a few
// commits a second, so the owner of the oldest note commits everyone's while the others wait.
// Whose turn it is affects only speed: a conditional write decides each commit.
func (s *pendingCommit) awaitCommit(ctx context.Context) (*manifest.Manifest, error) {
	for overdue := ""; ; {
		notes, err := s.d.Log.Notes(ctx)
		if err != nil {
			return nil, err
		}
		if len(notes) > 1 {
			s.d.MetWriters.Store(new(time.Now()))
		}
		position := slices.Index(notes, s.note)
		if position < 0 {
			return s.d.Log.Latest(ctx)
		}
		if position == 0 || notes[0] == overdue {
			if m, err := s.lead(ctx, notes); !errors.Is(err, manifest.ErrConflict) {
				return m, err
			}
			overdue = ""
			if err := syncx.SleepUpTo(ctx, firstPoll); err != nil {
				return nil, err
			}
			continue
		}
		// Notes are taken oldest first. Once the one before has gone, so has this one, or its turn has come.
		gone, err := s.awaitRemoval(ctx, notes[position-1], waitFor(ctx, position))
		if err != nil {
			return nil, err
		}
		if !gone {
			overdue = notes[0]
		} else if m, err := s.dealtWith(ctx); m != nil || err != nil {
			return m, err
		}
	}
}

// awaitRemoval reports whether a note has left the inbox within the wait. It reads, since a listing costs far more.
func (s *pendingCommit) awaitRemoval(ctx context.Context, note string, wait time.Duration) (gone bool, err error) {
	for began := time.Now(); ; {
		// Polling slows as the wait grows, so that a long one costs few requests.
		if err := syncx.SleepUpTo(ctx, min(max(time.Since(began)/2, firstPoll), 2*time.Second)); err != nil {
			return false, err
		}
		if waiting, err := s.waiting(ctx, note); !waiting || time.Since(began) > wait {
			return !waiting, err
		}
	}
}

// waiting reports whether a note is still in the inbox.
func (s *pendingCommit) waiting(ctx context.Context, note string) (bool, error) {
	_, err := s.d.Index.ReadAll(ctx, note) // unlike a Stat, this tells an absent object from an absent bucket by itself
	if errors.Is(err, blobstore.ErrNotFound) || errors.Is(err, blobstore.ErrChanged) {
		return false, nil
	}
	return err == nil, err
}

// dealtWith returns a version in which this writer's note has been dealt with, or nil if it still waits.
func (s *pendingCommit) dealtWith(ctx context.Context) (*manifest.Manifest, error) {
	if m := access.CopiedManifest(s.d.Log, ctx); m != nil && m.Recent.Took(s.note) {
		return m, nil
	}
	if waiting, err := s.waiting(ctx, s.note); waiting || err != nil {
		return nil, err
	}
	return s.d.Log.Latest(ctx)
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
	return s.commitNotes(ctx, parent, notes, changes)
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

func (s *pendingCommit) commitNotes(ctx context.Context, parent *manifest.Manifest, notes []string, changes []*change) (*manifest.Manifest, error) {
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
	if err := s.commit(ctx, parent, next); err != nil {
		return nil, err
	}
	s.remove(ctx, notes) // after the copy has been written, where their writers will look
	return next, nil
}
