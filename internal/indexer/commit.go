package indexer

import (
	"context"
	"errors"
	"time"

	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/manifest"
)

// A pendingCommit is an ingested change on its way into a version. A writer that is alone commits
// it directly, with one segment and one manifest. Among others it goes through the inbox.
type pendingCommit struct {
	d      *dataset.Dataset // its segments are staged
	change *change
	note   string

	lost int                // commits
	led  *manifest.Manifest // what this writer committed, if anything
}

// staged returns the dataset with its segments' objects kept in memory until they are published.
func staged(d *dataset.Dataset) *dataset.Dataset {
	other := *d
	other.Segments = access.Staged(d.Segments)
	return &other
}

// submit returns a version, and whether it covers the change's files.
func (s *pendingCommit) submit(ctx context.Context, base int64) (m *manifest.Manifest, covered bool, err error) {
	defer access.Discard(s.d.Segments)
	if !s.crowded() {
		if m, covered, err = s.commitAlone(ctx); !errors.Is(err, manifest.ErrConflict) {
			return m, covered, err
		}
	}
	if err := s.leaveNote(ctx, base); err != nil {
		return nil, false, err
	}
	m, err = s.awaitCommit(ctx)
	return m, err == nil && m.Recent.Took(s.note), err
}

// crowded reports whether other writers were met so lately that a commit would likely be lost.
func (s *pendingCommit) crowded() bool {
	const crowdedFor = 10 * time.Second
	met := s.d.MetWriters.Load()
	return met != nil && time.Since(*met) < crowdedFor
}

func (s *pendingCommit) commitAlone(ctx context.Context) (*manifest.Manifest, bool, error) {
	parent, err := access.LikelyManifest(s.d.Log, ctx)
	if err != nil {
		return nil, false, err
	}
	next := parent.Next("ingest")
	covered, err := apply(ctx, s.d, s.d.At(parent), next, []*change{s.change})
	if err == nil {
		err = s.commit(ctx, parent, next)
	}
	return next, err == nil && covered[0], err
}

// commit merges a draft's small segments, stores those that remain, and commits it.
func (s *pendingCommit) commit(ctx context.Context, parent, next *manifest.Manifest) error {
	// Merging many notes takes longer than a busy lone writer does between commits, so it could
	// lose every race. A writer that keeps losing leaves the merge until it has committed.
	const lossesWhileMerging = 2
	if s.lost < lossesWhileMerging {
		if err := mergeWithin(ctx, s.d, next, withinCommit); err != nil {
			s.d.Logger.WarnContext(ctx, "segments were left unmerged", "error", err)
		}
	}
	err := access.Publish(s.d.Segments, ctx, next.Objects())
	if err == nil {
		err = s.d.Log.Commit(ctx, parent, next)
	}
	if errors.Is(err, manifest.ErrConflict) {
		s.lost++
		s.d.MetWriters.Store(new(time.Now()))
	} else if err == nil {
		s.led = next
	}
	return err
}
