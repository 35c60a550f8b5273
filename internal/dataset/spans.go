package dataset

import (
	"context"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	spansAtOnce = 256
	lastRune    = "\U0010FFFF"
)

// RecentSpans returns the names that a listing of the active folders takes. It
// returns nil if that is all of them, or the active folders are not known.
func (d *Dataset) RecentSpans(m *manifest.Manifest) []layout.Span {
	active, known := m.Recent.Activity.Spans()
	if !known || len(active) == 0 || m.Live().Files < listingPage {
		return nil
	}
	var spans []layout.Span
	for _, span := range active {
		// One page can take in both, with what lies between.
		if last := len(spans) - 1; last >= 0 && filesIn(m, layout.Span{From: spans[last].From, Until: span.Until}) < listingPage {
			spans[last].Until = span.Until
		} else {
			spans = append(spans, span)
		}
	}
	return d.listable(spans)
}

// listable returns spans that the store can list for no more than the whole
// folder would cost, and that hold the given ones. It returns nil for all names.
func (d *Dataset) listable(spans []layout.Span) []layout.Span {
	if !access.Seeks(d.Data) { // each listing reads its folder from the start, so no two may share one
		var folders []layout.Span
		for _, span := range spans {
			folders = append(folders, layout.Under(span.Folder()))
		}
		var joined []layout.Span
		for _, folder := range layout.Union(folders) {
			first := slices.IndexFunc(spans, folder.Holds)
			joined = append(joined, layout.Span{From: spans[first].From, Until: folder.Until})
		}
		spans = joined
	}
	if slices.Contains(spans, layout.Span{}) {
		return nil
	}
	return spans
}

// filesIn counts the recorded files of the ranges that a span touches.
func filesIn(m *manifest.Manifest, span layout.Span) (files int64) {
	for _, r := range m.Ranges[m.RangeOf(span.From):] {
		if !span.Has(max(string(r.From), span.From)) {
			break
		}
		files += r.Files
	}
	return files
}

// listSpans yields the data folder's objects within spans, which are in order.
func (d *Dataset) listSpans(ctx context.Context, m *manifest.Manifest, spans []layout.Span) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		seeks := access.Seeks(d.Data)
		parts := spans
		if seeks {
			parts = pagesOf(m, spans)
		}
		each := func(context.Context) iter.Seq2[layout.Span, error] { return syncx.Values(parts) }
		list := func(ctx context.Context, part layout.Span) ([]blobstore.Object, error) {
			return d.listSpan(ctx, part, seeks)
		}
		for objects, err := range syncx.MapInOrder(ctx, spansAtOnce, each, list) {
			if err != nil {
				yield(blobstore.Object{}, err)
				return
			}
			for _, object := range objects {
				if !yield(object, nil) {
					return
				}
			}
		}
	}
}

// pagesOf cuts spans at the manifest's ranges into parts of about a page.
func pagesOf(m *manifest.Manifest, spans []layout.Span) (parts []layout.Span) {
	for _, span := range spans {
		var files int64
		for i := m.RangeOf(span.From); i < len(m.Ranges) && span.Has(max(string(m.Ranges[i].From), span.From)); i++ {
			from, until := m.Bounds(i)
			if !span.Holds(layout.Span{From: from, Until: until}) {
				continue // how many of its files are in the span is not known
			}
			if files > 0 && files+m.Ranges[i].Files >= listingPage {
				parts = append(parts, layout.Span{From: span.From, Until: from})
				span.From, files = from, 0
			}
			files += m.Ranges[i].Files
		}
		parts = append(parts, span)
	}
	return parts
}

// listSpan lists one span. Where the store seeks, it asks for a page at a time, so that none past the span is fetched ahead.
func (d *Dataset) listSpan(ctx context.Context, span layout.Span, seeks bool) (objects []blobstore.Object, err error) {
	opts := blobstore.ListOptions{Prefix: span.Folder(), After: justBefore(span.From)}
	for !isPlain(opts.Prefix) {
		opts.Prefix = layout.Parent(opts.Prefix)
	}
	if seeks {
		opts.Limit = listingPage
	} else {
		opts.Skip = d.jumpedOver()
	}
	for {
		listed := 0
		for object, err := range d.Data.List(ctx, opts) {
			if err != nil || !span.Has(max(object.Name, span.From)) {
				return objects, err
			}
			if listed, opts.After = listed+1, object.Name; span.Has(object.Name) {
				objects = append(objects, object)
			}
		}
		for _, index := range d.jumpedOver() {
			if strings.HasPrefix(opts.After, index) {
				opts.After = index + lastRune
			}
		}
		if !seeks || listed < listingPage {
			return objects, nil
		}
	}
}

func isPlain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == utf8.RuneError })
}

// justBefore returns a name that sorts a little before the given one, and that any store takes as a bound.
func justBefore(name string) string {
	for !isPlain(name) {
		name = name[:len(name)-1]
	}
	last, size := utf8.DecodeLastRuneInString(name)
	if name = name[:len(name)-size]; last <= ' ' || last >= utf8.RuneSelf {
		return name
	}
	return name + string(last-1) + lastRune
}
