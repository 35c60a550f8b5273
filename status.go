package chunkdex

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/cluster"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Status describes the newest version, and how the folder differs from it.
type Status struct {
	Data      string    `json:"data"`
	Index     string    `json:"index"`
	Version   int64     `json:"version"`
	Committed time.Time `json:"committed"`

	// What the version records.
	Files     int64 `json:"files"`
	Rows      int64 `json:"rows"`
	Chunks    int64 `json:"chunks"`
	DataBytes int64 `json:"data_bytes"`
	// IndexBytes leaves out what only older versions need.
	IndexBytes int64           `json:"index_bytes"`
	Indexes    []IndexStatus   `json:"indexes"`
	Segments   []SegmentStatus `json:"segments"`
	Only       []string        `json:"only,omitempty"`
	Skip       []string        `json:"skip,omitempty"`

	New        FileList      `json:"new"`
	Changed    FileList      `json:"changed"`
	Gone       FileList      `json:"gone"`
	Unreadable []FileProblem `json:"unreadable"`
	// Unsorted are the files that the clustered index cannot serve.
	Unsorted []FileProblem `json:"unsorted,omitempty"`
	// Skipped holds the objects that are not taken for data, by reason.
	Skipped  map[string]FileList `json:"skipped,omitempty"`
	Warnings []string            `json:"warnings,omitempty"`
}

// A FileList counts files, and names the first thousand.
type FileList struct {
	Count int64    `json:"count"`
	Names []string `json:"names,omitempty"`
}

func (l FileList) with(name string) FileList {
	if l.Count++; len(l.Names) < 1000 {
		l.Names = append(l.Names, name)
	}
	return l
}

// An IndexStatus describes one index or view.
type IndexStatus struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Columns []string `json:"columns,omitempty"`
	Query   string   `json:"query,omitempty"` // of a view
	// State is "current", "behind" if it lacks recorded files, "stale" for a
	// view of other files than the folder has, "deleted", or "unknown" for an
	// index of a later release.
	State   string `json:"state"`
	Bytes   int64  `json:"bytes"`
	Lacking int64  `json:"lacking_files"` // which lookups scan
}

// A SegmentStatus describes one segment.
type SegmentStatus struct {
	ID        string `json:"id"`
	Files     int64  `json:"files"`
	DeadFiles int64  `json:"dead_files"`
	Rows      int64  `json:"rows"`
	Bytes     int64  `json:"bytes"`
}

// Status reads the newest version and lists the folder.
func (ds *Dataset) Status(ctx context.Context) (*Status, error) {
	return dataset.WithLatest(ctx, ds.d, func(s *dataset.Snapshot) (_ *Status, err error) {
		live := s.Live()
		status := &Status{
			Data: ds.d.Data.URL(""), Index: ds.d.Index.URL(""), Version: s.Version, Committed: s.Time,
			Files: live.Files, Rows: live.Rows, Chunks: live.Chunks, DataBytes: live.Bytes, IndexBytes: storedBytes(s.Manifest),
			Indexes: []IndexStatus{}, Segments: []SegmentStatus{}, Skipped: map[string]FileList{},
			Only: slices.Clone(s.Settings.Only), Skip: slices.Clone(s.Settings.Skip),
		}
		if status.Warnings, err = s.TableWarnings(ctx); err != nil {
			return nil, err
		}
		stale, err := ds.compare(ctx, s, status)
		if err == nil {
			status.Unreadable, err = ds.unreadable(ctx, s)
		}
		if err == nil {
			status.Unsorted, err = ds.unsorted(ctx, s)
		}
		if err != nil {
			return nil, err
		}
		status.Unreadable = slices.DeleteFunc(status.Unreadable, func(p FileProblem) bool { return stale[p.Name] })
		digest, err := s.Digest(ctx, nil)
		if err != nil {
			return nil, err
		}
		if status.New.Count+status.Changed.Count+status.Gone.Count > 0 {
			digest = ""
		}
		for i := range s.Indexes {
			status.Indexes = append(status.Indexes, indexStatus(s, &s.Indexes[i], digest))
		}
		for _, r := range s.Readers {
			status.Segments = append(status.Segments, SegmentStatus{r.ID, r.Live().Files, r.DeadCounts.Files, r.Live().Rows, r.Stored()})
		}
		return status, nil
	})
}

// compare fills in how the folder differs, and returns the unreadable files that have changed or gone.
func (ds *Dataset) compare(ctx context.Context, s *dataset.Snapshot, status *Status) (map[string]bool, error) {
	comparison := dataset.Comparison{
		Snapshot: func() (*dataset.Snapshot, error) { return s, nil },
		PassedOver: func(name, reason string) {
			if warning := source.TableWarning(reason); warning != "" && status.Skipped[reason].Count == 0 {
				status.Warnings = append(status.Warnings, warning)
			}
			status.Skipped[reason] = status.Skipped[reason].with(name)
		},
	}
	stale := map[string]bool{}
	for d, err := range ds.d.Compare(ctx, comparison) {
		switch {
		case err != nil:
			return nil, err
		case d.Record == nil:
			status.New = status.New.with(d.Now.Name)
		case d.Gone():
			status.Gone = status.Gone.with(d.Now.Name)
		default:
			status.Changed = status.Changed.with(d.Now.Name)
		}
		if d.Record != nil && d.Record.State != invindex.Indexed {
			stale[d.Now.Name] = true
		}
	}
	return stale, nil
}

// indexStatus takes the digest of the dataset as it is now, or "" if that is not the snapshot's.
func indexStatus(s *dataset.Snapshot, index *manifest.Index, digest string) IndexStatus {
	status := IndexStatus{Name: index.Name, Kind: index.Kind, Columns: slices.Clone(index.Columns), State: "current"}
	_, known := kinds.Of(index)
	for _, r := range s.Readers {
		if status.Bytes += r.Sections[index.Number].Size; known && !s.Covers(r.Segment, index.Number) {
			status.Lacking, status.State = status.Lacking+r.Live().Files, "behind"
		}
	}
	for _, object := range index.Objects {
		status.Bytes += object.Size
	}
	if view := viewOf(index); index.Kind == kinds.View {
		if status.Query = view.Query; digest == "" || index.Objects == nil || !view.current(digest) {
			status.State = "stale"
		}
	} else if !known {
		status.State = "unknown"
	}
	if index.Deleted != 0 {
		status.State = "deleted"
	}
	return status
}

func (ds *Dataset) unreadable(ctx context.Context, s *dataset.Snapshot) ([]FileProblem, error) {
	records, err := s.Problems(ctx)
	problems := []FileProblem{}
	for _, record := range records {
		problems = append(problems, ds.problem(dataset.StoredProblem(&record.File)))
	}
	return problems, err
}

func (ds *Dataset) unsorted(ctx context.Context, s *dataset.Snapshot) ([]FileProblem, error) {
	index := kinds.Sole(s.Manifest, kinds.Clustered)
	if index == nil {
		return nil, nil
	}
	found, err := dataset.EachSegment(ctx, s, func(ctx context.Context, r *invindex.Reader) (problems []FileProblem, err error) {
		chunks, reasons := roaring.New(), map[uint32]string{}
		err = liveFacts(ctx, s, r, index, cluster.Unsorted, func(fact invindex.Fact) error {
			chunks.Add(fact.Chunk)
			reasons[fact.Chunk] = string(fact.Data)
			return nil
		})
		if err != nil {
			return nil, err
		}
		files, err := dataset.FilesOf(ctx, r, chunks)
		for _, file := range files {
			file.Reason = reasons[file.FirstChunk]
			problems = append(problems, ds.problem(dataset.StoredProblem(&file)))
		}
		return problems, err
	})
	problems := slices.Concat(found...)
	slices.SortFunc(problems, func(a, b FileProblem) int { return strings.Compare(a.Name, b.Name) })
	return problems, err
}

// liveFacts visits a segment's facts about one column, if the index covers it.
func liveFacts(ctx context.Context, s *dataset.Snapshot, r *invindex.Reader, index *manifest.Index, column string, visit func(invindex.Fact) error) error {
	if !s.Covers(r.Segment, index.Number) {
		return nil
	}
	facts, err := r.Facts(ctx, index.Number)
	if err != nil {
		return err
	}
	dead, err := r.DeadChunks(ctx)
	if err != nil {
		return err
	}
	for fact, err := range facts.Column(ctx, column) {
		if err == nil && !dead.Contains(fact.Chunk) {
			err = visit(fact)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
