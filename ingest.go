package chunkdex

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/invindex"
)

// FileName returns the name within the dataset of an object in an upload event.
// It reports false for another bucket, a key outside the data folder, the
// index's own objects, and markers and staging folders. A name from [Dataset.Plan] passes.
// So does that of a commit to a table's log, for which [Dataset.Ingest] takes in all that the table has changed.
func (ds *Dataset) FileName(bucket, key string) (name string, ok bool) {
	own, prefix := ds.d.Data.Bucket()
	name, ok = strings.CutPrefix(key, prefix)
	if !ok || own != "" && own != bucket || !indexer.IsPiece(name) && (ds.d.Owns(name) || !ds.mayMatter(name)) {
		return "", false
	}
	return name, true
}

// mayMatter reports whether a name may be that of a data file, or of a commit to the dataset's table.
func (ds *Dataset) mayMatter(name string) bool {
	return ds.d.Source().NotData(name) == "" || ds.d.Log.Last() == nil && sources.InLog(name)
}

// An IngestResult tells what became of each file. Version covers all but the Failed.
type IngestResult struct {
	Version                     int64
	Indexed, Removed, Unchanged int
	// Unreadable files have faulty content, which has been recorded.
	Unreadable []FileProblem
	// Deferred files were too large for the time left, or archived. Lookups
	// scan them until a refresh has indexed them.
	Deferred []FileProblem
	// WithoutKeys counts the indexed files that have rows, but no key or token column.
	WithoutKeys int
	Warnings    []string
	// Failed holds, by name, the files to try again.
	Failed map[string]error
	// Pieces counts the names from [Dataset.Plan] that need not come again.
	Pieces int
	// Conflicts counts the commits that were lost to other writers.
	Conflicts int
}

// Ingest makes the index cover the named files as they are now, whether they
// are new, changed or gone. It is for upload events, which may come twice and
// out of order, to any number of processes at once. It commits what it has
// before the context's deadline. After an error no file is known to be covered.
//
// It also takes the names that [Dataset.Plan] returns, and does those pieces of work after the files.
func (ds *Dataset) Ingest(ctx context.Context, names []string) (*IngestResult, error) {
	done, err := indexer.Ingest(ctx, ds.d, slices.DeleteFunc(slices.Clone(names), indexer.IsPiece))
	if err != nil {
		return nil, err
	}
	result := &IngestResult{Version: done.Version, Conflicts: done.Conflicts, Failed: map[string]error{}}
	result.WithoutKeys, result.Warnings = int(done.WithoutKeys), done.Warnings
	for _, name := range slices.Sorted(maps.Keys(done.Outcomes)) {
		switch outcome := done.Outcomes[name]; {
		case outcome.Err != nil:
			result.Failed[name] = outcome.Err
		case outcome.Record.Version == "":
			result.Removed++
		case outcome.Record.State == invindex.Damaged:
			result.Unreadable = append(result.Unreadable, ds.problem(dataset.StoredProblem(&outcome.Record)))
		case outcome.Record.State == invindex.Deferred:
			result.Deferred = append(result.Deferred, ds.problem(dataset.StoredProblem(&outcome.Record)))
		case outcome.Scanned:
			result.Indexed++
		default:
			result.Unchanged++
		}
	}
	first := len(done.Outcomes) == 0 // and so has all the time that it would ever get
	for _, name := range names {
		if !indexer.IsPiece(name) {
			continue
		}
		if err := indexer.DoPiece(ctx, ds.d, name, !first); err != nil {
			result.Failed[name] = err
		} else {
			result.Pieces++
		}
		first = false
	}
	return result, nil
}

// Plan divides the large work that is due into pieces, for many processes to share: adding an
// index to the files that lack it, and merging large segments. It returns the names of the pieces
// that are not done. Give each to [Dataset.Ingest], in any process, in any order, any number
// of times. [Dataset.Refresh] and [Dataset.Compact] do whatever pieces remain, but under a
// deadline they leave them to the others for the first quarter of an hour.
func (ds *Dataset) Plan(ctx context.Context) (pieces []string, err error) {
	return indexer.Plan(ctx, ds.d)
}

// Bucket returns the S3 or GCS bucket of the data, and the prefix that makes a
// file's name its key. Both are empty for other stores.
func (ds *Dataset) Bucket() (bucket, prefix string) { return ds.d.Data.Bucket() }
