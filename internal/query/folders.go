package query

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
)

// worthSkipping is the fewest recorded files that are left out at a time. Fewer would cost a listing, and save none.
const worthSkipping = 1000

// A folderFilter judges key=value folders by a condition.
type folderFilter struct {
	snapshot *dataset.Snapshot
	tree     *predicate.Node
	leaves   []*predicate.Leaf    // on columns that no indexed file has of its own
	keys     map[string]*spelling // of those columns, after value.Fold
}

// A stretch is some neighbouring recorded files, and the outermost of their folders that the condition rules out, if any.
type stretch struct {
	ruledOut string
	files    int64
	// troubled means that some file is damaged or deferred. Its columns are not known, and it is named unless it has gone.
	troubled bool
}

// wantedSpans returns the names that must be listed for the rows of which where is true, or nil for all.
//
// It leaves out only runs of folders that the index has files in and that where rules out. A run ends
// wherever a folder that may match could lie between two of them, so all other names are still listed.
func wantedSpans(ctx context.Context, s *dataset.Snapshot, where *predicate.Expr) ([]layout.Span, error) {
	f := newFolderFilter(s, where)
	if f == nil {
		return nil, nil
	}
	stretches, err := f.stretches(ctx)
	if err != nil {
		return nil, err
	}
	for i := range stretches {
		if stretches[i].troubled {
			stretches[i].ruledOut = ""
		}
		f.learnSpelling(stretches[i].ruledOut)
	}
	var spans []layout.Span
	from := ""
	for first := 0; first < len(stretches); {
		files, end := stretches[first].files, first+1
		for ; end < len(stretches) && f.nothingBetween(ctx, stretches[end-1].ruledOut, stretches[end].ruledOut); end++ {
			files += stretches[end].files
		}
		if start := stretches[first].ruledOut; start != "" && files >= worthSkipping {
			spans = append(spans, layout.Span{From: from, Until: start})
			from = layout.Under(stretches[end-1].ruledOut).Until
		}
		first = end
	}
	if spans == nil {
		return nil, nil
	}
	return append(spans, layout.Span{From: from}), nil
}

// newFolderFilter returns nil if the condition can rule no folder out. It makes no request.
func newFolderFilter(s *dataset.Snapshot, where *predicate.Expr) *folderFilter {
	if where == nil || s.Live().Files < worthSkipping {
		return nil
	}
	f := &folderFilter{snapshot: s, tree: where.Plan()}
	var shadowed []string
	for _, segment := range s.Segments {
		if segment.Shadowed == nil || !s.Usable(&segment) {
			return nil
		}
		shadowed = append(shadowed, segment.Shadowed...)
	}
	// The names in the manifest show which keys there are, so other conditions cost no file table.
	var sample strings.Builder
	for _, segment := range s.Segments {
		sample.WriteString("/" + string(segment.FirstName) + "/" + string(segment.LastName))
	}
	for _, r := range s.Ranges {
		sample.WriteString("/" + string(r.From))
	}
	names := value.Fold(sample.String())
	for _, leaf := range f.tree.Leaves() {
		if column := value.Fold(leaf.Column()); !slices.Contains(shadowed, column) && strings.Contains(names, "/"+column+"=") {
			f.leaves = append(f.leaves, leaf)
		}
	}
	if mayHold(f.tree, func(leaf *predicate.Leaf) bool { return !slices.Contains(f.leaves, leaf) }) {
		return nil
	}
	f.keys = spellingsOf(f.leaves)
	return f
}

// mayHold reports whether a condition may be true, given which of its leaves may be.
func mayHold(n *predicate.Node, may func(*predicate.Leaf) bool) bool {
	switch {
	case n.Leaf != nil:
		return may(n.Leaf)
	case n.And != nil:
		return !slices.ContainsFunc(n.And, func(operand *predicate.Node) bool { return !mayHold(operand, may) })
	}
	return slices.ContainsFunc(n.Or, func(operand *predicate.Node) bool { return mayHold(operand, may) })
}

// stretches goes through the recorded files in order. A range of names that lies within one ruled-out folder is not read.
func (f *folderFilter) stretches(ctx context.Context) ([]stretch, error) {
	const readsAtOnce, filesInRead = 8, 50_000
	s := f.snapshot
	type read struct {
		span      layout.Span
		files     int64
		stretches []stretch
	}
	var reads []*read
	for i, r := range s.Ranges {
		var span layout.Span
		span.From, span.Until = s.Bounds(i)
		last := len(reads) - 1
		if folder := f.ruledOut(ctx, span.Folder()); folder != "" && s.Live().Problems == 0 {
			reads = append(reads, &read{stretches: []stretch{{ruledOut: folder, files: r.Files}}})
		} else if last >= 0 && reads[last].stretches == nil && reads[last].files < filesInRead {
			reads[last].span.Until, reads[last].files = span.Until, reads[last].files+r.Files
		} else {
			reads = append(reads, &read{span: span, files: r.Files})
		}
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(readsAtOnce)
	for _, r := range reads {
		if r.stretches == nil {
			g.Go(func() error {
				records, err := s.Records(ctx, r.span.From, r.span.Until)
				r.stretches = f.stretchesOf(ctx, records)
				return err
			})
		}
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	var all []stretch
	for _, r := range reads {
		for _, next := range r.stretches {
			all = appendStretch(all, next)
		}
	}
	return all, nil
}

func (f *folderFilter) stretchesOf(ctx context.Context, records []dataset.Record) (stretches []stretch) {
	var folder, ruledOut string
	for _, record := range records {
		if own := layout.FolderOf(record.Name); own != folder && (ruledOut == "" || !strings.HasPrefix(own, ruledOut)) {
			folder, ruledOut = own, f.ruledOut(ctx, own)
		}
		stretches = appendStretch(stretches, stretch{ruledOut, 1, record.State != invindex.Indexed})
	}
	return stretches
}

// appendStretch joins the stretches of one folder.
func appendStretch(stretches []stretch, next stretch) []stretch {
	if last := len(stretches) - 1; last >= 0 && stretches[last].ruledOut == next.ruledOut {
		stretches[last].files += next.files
		stretches[last].troubled = stretches[last].troubled || next.troubled
		return stretches
	}
	return append(stretches, next)
}

// ruledOut returns the outermost of a folder and those around it in which no row can match, or "".
func (f *folderFilter) ruledOut(ctx context.Context, folder string) string {
	for end := range len(folder) {
		if folder[end] == '/' && strings.Contains(folder[:end], "=") && !f.mayMatch(f.partitions(ctx, folder[:end+1])) {
			return folder[:end+1]
		}
	}
	return ""
}

// partitions returns the columns that a folder gives to the files in it.
func (f *folderFilter) partitions(ctx context.Context, folder string) []value.Vector {
	overlay, _ := f.snapshot.Source.Overlay(ctx, folder+"file") // a plain folder's never fails
	return overlay.Partitions
}
