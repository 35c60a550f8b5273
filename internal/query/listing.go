package query

import (
	"cmp"
	"context"

	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/manifest"
)

// isRecent reports whether only the active folders of a version need be listed. A table's log is always read whole.
func (f Freshness) isRecent(m *manifest.Manifest) bool {
	return cmp.Or(f.Mode, m.Settings.Freshness) == Recent && m.Source == sources.Folder && !f.NoIndexes
}

// spansToList returns the names that a query must list, or nil for all, and notes in changes which it is.
func (e *Engine) spansToList(ctx context.Context, f Freshness, current func() (*dataset.Snapshot, error), changes *Changes) (spans []layout.Span, err error) {
	s, err := current()
	if err != nil {
		return nil, err
	}
	if f.isRecent(s.Manifest) {
		spans = e.RecentSpans(s.Manifest)
	}
	if spans == nil && s.Manifest.Source == sources.Folder && access.Seeks(e.Data) {
		spans, err = wantedSpans(ctx, s, f.Where)
		changes.filtered = spans != nil
	}
	changes.Partial = spans != nil
	return spans, err
}

// likelyPartial reports whether it is worth waiting for the manifest before anything is listed. A new handle waits anyway.
func (e *Engine) likelyPartial(f Freshness) bool {
	last := e.Log.Last()
	return last == nil || f.isRecent(last) && last.Recent.Activity.Surveyed || newFolderFilter(e.At(last), f.Where) != nil
}
