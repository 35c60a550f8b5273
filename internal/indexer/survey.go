package indexer

import (
	"context"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	// A refresh that finds more than bulkLoad unannounced files takes them for a load of history.
	bulkLoad = 1000
	// A folder that is listed in one page needs no survey, except to clear away more than staleFolders.
	onePage      = 1000
	staleFolders = 100
	// A refresh that changes nothing records its time only so often.
	resurveyAfter = time.Minute
)

// A survey learns from a refresh's listing which folders are being written.
type survey struct {
	base       *manifest.Manifest
	began      time.Time
	folders    *layout.Survey
	unrecorded int
}

func newSurvey(base *manifest.Manifest) *survey {
	began := time.Now().UTC().Truncate(time.Millisecond)
	return &survey{base: base, began: began, folders: layout.NewSurvey(began)}
}

// listed is a dataset.Comparison's Listed.
func (s *survey) listed(files []blobstore.Object, unrecorded int) {
	for _, file := range files {
		s.folders.Add(file.Name, file.Modified)
	}
	s.unrecorded += unrecorded
}

// commit records the survey. It is for a refresh that has listed the whole folder, and committed all that it found.
func (s *survey) commit(ctx context.Context, d *dataset.Dataset) error {
	listing := upkeep.Listing{Version: s.base.Version, Began: s.began, Loaded: s.base.Listed.Loaded}
	if unwatched := s.base.Listed.Version == 0 && len(s.base.Recent.Activity.Folders) == 0; unwatched || s.unrecorded > bulkLoad {
		listing.Loaded = s.folders.Newest().UTC()
	}
	active := s.folders.Active(listing.Loaded)
	if last := d.Log.Last(); s.base.Source != sources.Folder || last == nil || s.next(last, listing, active) == nil {
		return nil
	}
	_, err := Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := s.next(parent, listing, active)
		if next == nil {
			return nil, nil
		}
		return next, Rebalance(ctx, d, next, false)
	})
	return err
}

// next returns the version that records the survey, or nil if none is needed or possible.
func (s *survey) next(parent *manifest.Manifest, listing upkeep.Listing, active []string) *manifest.Manifest {
	if parent.Seed != s.base.Seed || parent.Live().Files < onePage && len(parent.Recent.Activity.Folders) <= staleFolders {
		return nil
	}
	next := parent.Next("refresh")
	next.Detail = "listed in full"
	if parent.Listed.Version > listing.Version || !next.Recent.Activity.Survey(listing, active) {
		return nil
	}
	next.Listed = listing
	before, known := parent.Recent.Activity.Spans()
	after, _ := next.Recent.Activity.Spans()
	if known && slices.Equal(before, after) && s.began.Sub(parent.Listed.Began).Abs() < resurveyAfter {
		return nil
	}
	return next
}

// announce marks the folders of the files that events have told of. A refresh's own files are left to its survey.
func (t *draft) announce(names []string) {
	if t.next.Operation != "refresh" && t.next.Source == sources.Folder {
		t.next.Recent.Activity.Announce(t.next.Version, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return t.records[name].Version == "" }))
	}
}

// shadowedIn returns the Shadowed of a segment that is merged from others.
func shadowedIn(segments []invindex.Input) []string {
	keys := []string{}
	for _, segment := range segments {
		if segment.Shadowed == nil {
			return nil
		}
		keys = append(keys, segment.Shadowed...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
