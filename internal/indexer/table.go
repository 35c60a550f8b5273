package indexer

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/invindex"
)

// unchanged is the outcome of a name that calls for no record.
func unchanged(name string) Outcome {
	return Outcome{Record: invindex.File{Name: name, Version: "none"}}
}

// followLog puts in place of the names in a table's log the files in which the table differs from the
// index. It passes over a file that is in neither: it is uploaded before the commit that adds it.
func (x *Ingested) followLog(ctx context.Context, d *dataset.Dataset, s *dataset.Snapshot) error {
	if err := s.Table.Pin(ctx); err != nil {
		return err
	}
	names := x.pending()
	records, err := s.Find(ctx, names)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(names, s.Table.InLog) {
		for found, err := range d.Compare(ctx, dataset.Comparison{Snapshot: func() (*dataset.Snapshot, error) { return s, nil }}) {
			if err != nil {
				return err
			}
			x.Outcomes[found.Now.Name] = Outcome{Err: dataset.ErrStartOver}
		}
	}
	for _, name := range names {
		if _, recorded := records[name]; recorded {
			continue
		}
		if _, err := s.Table.Stat(ctx, name); errors.Is(err, blobstore.ErrNotFound) {
			x.Outcomes[name] = unchanged(name)
		}
		if s.Table.InLog(name) {
			x.commits = append(x.commits, name)
		}
	}
	x.Version = max(x.Version, s.Version)
	return nil
}

// settleCommits fails the names in a table's log if any file failed, so that their events come again.
func (x *Ingested) settleCommits(ctx context.Context, d *dataset.Dataset) {
	var failure error
	scanned := false
	for _, name := range slices.Sorted(maps.Keys(x.Outcomes)) {
		if scanned = scanned || x.Outcomes[name].Scanned; failure == nil {
			failure = x.Outcomes[name].Err
		}
	}
	for _, name := range x.commits {
		if failure != nil {
			x.Outcomes[name] = Outcome{Err: failure}
		}
	}
	if scanned || len(x.commits) > 0 {
		d.RememberTable(ctx)
	}
}
