package indexer

import (
	"context"
	"errors"
	"slices"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/dataset/verify"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// salvage returns a version as if it had none of the segments whose file tables cannot be read.
func (r *refresh) salvage(ctx context.Context, s *dataset.Snapshot) (*dataset.Snapshot, error) {
	r.damaged, r.held = nil, nil
	for _, segment := range r.d.Uncached().At(s.Manifest).Readers {
		for _, err := range segment.Files(ctx, "", "") {
			if errors.Is(err, wire.ErrCorrupt) && !r.d.SnapshotExpired(ctx, s.Manifest, err) {
				r.damaged = append(r.damaged, segment.ID)
			} else if err != nil {
				return nil, err
			}
		}
	}
	if len(r.damaged) == 0 {
		return s, nil
	}
	rest, err := r.without(ctx, s.Manifest)
	return r.d.At(rest), err
}

// without returns m as it would be without the damaged segments.
func (r *refresh) without(ctx context.Context, m *manifest.Manifest) (*manifest.Manifest, error) {
	rest := m.Next(m.Operation)
	rest.Version, rest.Commit = m.Version, m.Commit
	rest.Segments = slices.DeleteFunc(rest.Segments, func(s invindex.Segment) bool { return slices.Contains(r.damaged, s.ID) })
	return rest, Rebalance(ctx, r.d, rest, true)
}

// expireDamage ends a repair. It expires the versions that hold a damaged
// object, and empties the views that do, which only SQL can rebuild.
func expireDamage(ctx context.Context, d *dataset.Dataset) error {
	report, err := dataset.WithLatest(ctx, d, func(s *dataset.Snapshot) (*verify.Report, error) { return verify.Index(ctx, d, s.Manifest) })
	if err != nil || len(report.Damage) == 0 {
		return err
	}
	_, err = Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("repair")
		for _, damage := range report.Damage {
			next.Oldest = max(next.Oldest, damage.Version+1)
			if index := next.Index(damage.Index); index != nil && slices.ContainsFunc(index.Objects, func(o manifest.NamedObject) bool { return o.Name == damage.Object }) {
				index.Objects, next.Oldest = nil, next.Version
			}
		}
		next.Fence = max(next.Fence, next.Oldest)
		return next, nil
	})
	return err
}
