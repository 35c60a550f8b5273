package dataset

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	listingPage  = 1000
	piecesAtOnce = 16
)

// A Difference sets a file as it is now beside its record.
type Difference struct {
	Now    blobstore.Object // its Version is empty if the file is gone
	Record *Record          // nil if the file is new
}

// Gone reports whether the file is no longer in the dataset.
func (d Difference) Gone() bool { return d.Now.Version == "" }

// Same reports whether the record is of the file as it is now.
func (d Difference) Same() bool { return d.Record != nil && d.Record.Version == d.Now.Version }

// A Comparison says what to compare a listing with.
type Comparison struct {
	// Snapshot is called only after the listing has begun, so it may still be
	// on its way. It must give the same answer each time.
	Snapshot func() (*Snapshot, error)
	Only     source.Globs
	// All asks for the files that are the same too.
	All bool
	// PassedOver, if set, is told of each object that is not data.
	PassedOver func(name, reason string)
	// Chosen, if set, is told of each file that is part of the dataset and within Only.
	Chosen func()
	// Archived, if set, is told of those of them that the listing shows to be archived.
	Archived func(name string)
	// Listed, if set, is told of all the dataset's files in order, and of how many of them have no record.
	Listed func(files []blobstore.Object, unrecorded int)

	// Spans, if set, returns the only names to list, in order, or nil for all. Like Snapshot, it may be slow.
	Spans func() ([]layout.Span, error)
	// AwaitSpans holds the listing back until Spans has returned. Otherwise a
	// whole listing begins at once, to save a round trip, and is dropped if it is not wanted.
	AwaitSpans bool
}

func (c *Comparison) spans() ([]layout.Span, error) {
	if c.Spans == nil {
		return nil, nil
	}
	return c.Spans()
}

// A piece is the listed files whose names are in [from, until).
type piece struct {
	from, until string
	files       []blobstore.Object
	matches     bool // they have the digest of a range with these bounds
	differences []Difference
}

// Compare lists the data folder and yields the files that are new, changed or
// gone, in order of name. It reads file tables only for the ranges of names in
// which the listing differs, and its memory does not grow with what is new.
func (d *Dataset) Compare(ctx context.Context, c Comparison) iter.Seq2[Difference, error] {
	pieces := func(ctx context.Context) iter.Seq2[piece, error] { return d.pieces(ctx, c) }
	compared := syncx.MapInOrder(ctx, piecesAtOnce, pieces, func(ctx context.Context, p piece) (piece, error) {
		s, err := c.Snapshot()
		if err != nil || p.matches && !c.All {
			return p, err
		}
		records, err := s.Records(ctx, p.from, p.until)
		p.differences = slices.DeleteFunc(join(p.files, records), func(d Difference) bool {
			return d.Same() && !c.All || !c.Only.Allows(d.Now.Name)
		})
		return p, err
	})
	return func(yield func(Difference, error) bool) {
		for p, err := range compared {
			if known, ok := errors.AsType[knownDifferences](err); ok {
				p, err = piece{differences: known}, nil
			}
			if err != nil {
				yield(Difference{}, err)
				return
			}
			if c.Listed != nil {
				c.Listed(p.files, p.unrecorded())
			}
			for _, difference := range p.differences {
				if !yield(difference, nil) {
					return
				}
			}
		}
	}
}

// knownDifferences ends a listing before it begins, when a table's log has told how it would differ.
type knownDifferences []Difference

func (knownDifferences) Error() string { return "the table's log has told of the differences" }

func (p *piece) unrecorded() (files int) {
	for _, d := range p.differences {
		if d.Record == nil {
			files++
		}
	}
	return files
}

func join(files []blobstore.Object, records []Record) (joined []Difference) {
	for len(files) > 0 || len(records) > 0 {
		var d Difference
		if len(files) > 0 && (len(records) == 0 || files[0].Name <= records[0].Name) {
			d.Now, files = files[0], files[1:]
		} else {
			d.Now.Name = records[0].Name
		}
		if len(records) > 0 && records[0].Name == d.Now.Name {
			d.Record, records = &records[0], records[1:]
		}
		joined = append(joined, d)
	}
	return joined
}

// pieces lists what a comparison asks for.
func (d *Dataset) pieces(ctx context.Context, c Comparison) iter.Seq2[piece, error] {
	whole := layout.Span{From: c.Only.Prefix()}
	if whole.From != "" {
		whole.Until = whole.From + "\xff\xff\xff\xff"
	}
	narrowed := func() bool {
		spans, err := c.spans()
		return spans != nil || err != nil
	}
	return func(yield func(piece, error) bool) {
		cutter := &cutter{Comparison: c, dataset: d, spans: []layout.Span{whole}, yield: yield}
		if !c.AwaitSpans || !narrowed() {
			for object, err := range d.listWhole(ctx, c, narrowed) {
				if narrowed() {
					break
				}
				if !cutter.take(object, err) {
					return
				}
			}
		}
		spans, err := c.spans()
		if err != nil {
			yield(piece{}, err)
			return
		}
		if spans != nil {
			cutter.spans = nil
			for _, span := range spans {
				if shared, ok := span.Meet(whole); ok {
					cutter.spans = append(cutter.spans, shared)
				}
			}
			s, _ := c.Snapshot() // the spans came from it
			for object, err := range d.listSpans(ctx, s.Manifest, cutter.spans) {
				if !cutter.take(object, err) {
					return
				}
			}
		}
		for len(cutter.spans) > 0 && cutter.endSpan() {
		}
	}
}

// listWhole lists all the names that a comparison's globs may match. It gives up as soon as narrowed returns true.
func (d *Dataset) listWhole(ctx context.Context, c Comparison, narrowed func() bool) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		ctx, giveUp := context.WithCancel(ctx)
		defer giveUp()
		prefix := c.Only.Prefix()
		d.list(ctx, c, blobstore.ListOptions{Prefix: prefix, Skip: d.jumpedOver(), Splits: func() []string {
			s, err := c.Snapshot()
			if err != nil {
				return nil
			}
			if narrowed() {
				giveUp()
				return nil
			}
			return splits(s.Manifest, prefix)
		}})(yield)
	}
}

// A cutter makes pieces of the listing of some spans. It cuts at the manifest's ranges, and
// within a range wherever that has grown by more than a page. Its methods report whether to go on.
type cutter struct {
	Comparison
	dataset *Dataset
	spans   []layout.Span // still to end
	yield   func(piece, error) bool

	snapshot *Snapshot // nil between spans
	at       int       // the range that piece lies in
	piece    piece
	sum      manifest.NameRange // of piece
}

func (c *cutter) take(object blobstore.Object, err error) bool {
	if err != nil {
		c.yield(piece{}, err)
		return false
	}
	for len(c.spans) > 1 && !c.spans[0].Has(object.Name) {
		if !c.endSpan() {
			return false
		}
	}
	if !c.cutRanges(func(from string) bool { return from <= object.Name }) {
		return false
	}
	if c.dataset.Owns(object.Name) {
		return true
	}
	if reason := c.snapshot.PassedOver(object.Name); reason != "" {
		if c.PassedOver != nil {
			c.PassedOver(object.Name, reason)
		}
		return true
	}
	if c.sum.Files >= c.snapshot.Ranges[c.at].Files+listingPage && !c.cut(object.Name) {
		return false
	}
	if c.Chosen != nil && c.Only.Allows(object.Name) {
		c.Chosen()
	}
	if c.Archived != nil && object.Archived && c.Only.Allows(object.Name) {
		c.Archived(object.Name)
	}
	c.piece.files = append(c.piece.files, object)
	c.sum.Add(1, object.Name, object.Version)
	return true
}

// cutRanges ends each range of the first span whose successor has begun.
func (c *cutter) cutRanges(begun func(from string) bool) bool {
	if c.snapshot == nil {
		s, err := c.Snapshot()
		if err != nil {
			c.yield(piece{}, err)
			return false
		}
		c.snapshot, c.at, c.piece = s, s.RangeOf(c.spans[0].From), piece{from: c.spans[0].From}
	}
	for ranges := c.snapshot.Ranges; c.at+1 < len(ranges) && begun(string(ranges[c.at+1].From)); c.at++ {
		if !c.cut(string(ranges[c.at+1].From)) {
			return false
		}
	}
	return true
}

func (c *cutter) endSpan() bool {
	span := c.spans[0]
	goOn := c.cutRanges(span.Has) && c.cut(span.Until)
	c.spans, c.snapshot = c.spans[1:], nil
	return goOn
}

func (c *cutter) cut(until string) bool {
	done, recorded := c.piece, c.snapshot.Ranges[c.at]
	rangeFrom, rangeUntil := c.snapshot.Bounds(c.at)
	done.until = until
	done.matches = done.from == rangeFrom && until == rangeUntil && c.sum.Files == recorded.Files && c.sum.Digest == recorded.Digest
	c.piece, c.sum = piece{from: until}, manifest.NameRange{}
	return c.yield(done, nil)
}

// list yields the objects of a snapshot's source. A handle that knows its data for a plain folder lists
// it while the snapshot is on its way. A new one waits, since a table's data is never listed.
func (d *Dataset) list(ctx context.Context, c Comparison, opts blobstore.ListOptions) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		last := d.Log.Last()
		guessed := last != nil && last.Source == sources.Folder
		if guessed {
			for object, err := range d.openSource(sources.Folder).List(ctx, opts) {
				if s, _ := c.Snapshot(); s != nil && s.Manifest.Source != sources.Folder {
					break
				}
				if !yield(object, err) {
					return
				}
			}
		}
		s, err := c.Snapshot()
		if err == nil && !c.All && len(c.Only) == 0 {
			var differences []Difference
			var known bool
			if differences, known, err = s.TableDifferences(ctx); known && err == nil {
				if err = knownDifferences(differences); c.Chosen != nil {
					c.Chosen()
				}
			}
		}
		if err != nil {
			yield(blobstore.Object{}, err)
		} else if !guessed || s.Manifest.Source != sources.Folder {
			s.Source.List(ctx, opts)(yield)
		}
	}
}

// jumpedOver returns the prefixes that hold an index and no data.
func (d *Dataset) jumpedOver() []string {
	if d.inside && d.Source().NotData(d.indexPrefix+"x") != "" {
		return []string{d.indexPrefix}
	}
	return nil
}

// splits returns names that cut the listing into parts of about a page.
func splits(m *manifest.Manifest, prefix string) (names []string) {
	var files int64
	for _, r := range m.Ranges {
		if !strings.HasPrefix(string(r.From), prefix) {
			continue
		}
		if files > 0 && files+r.Files >= listingPage { // a full page would not show that the part has ended
			names, files = append(names, string(r.From)), 0
		}
		files += r.Files
	}
	return names
}

// Digest identifies the snapshot's files with the given differences, the rows
// that are deleted from them, and the options that they are read with.
func (s *Snapshot) Digest(ctx context.Context, differences []Difference) (string, error) {
	var sum manifest.NameRange
	for _, r := range s.Ranges {
		sum.Files, sum.Digest = sum.Files+r.Files, sum.Digest+r.Digest
	}
	for _, d := range differences {
		if d.Record != nil {
			sum.Add(-1, d.Record.Name, d.Record.Version)
		}
		if !d.Gone() {
			sum.Add(1, d.Now.Name, d.Now.Version)
		}
	}
	deletions, err := s.Source.Deletions(ctx)
	if s.Table != nil && err == nil { // an added column changes no file's version
		var described source.Description
		described, err = s.Table.Describe(ctx)
		deletions += "-" + described.Fingerprint
	}
	digest := fmt.Sprintf("%d-%016x-%x%s", sum.Files, sum.Digest, s.Settings.Reading, deletions)
	if s.Settings.Rules > 0 {
		digest += fmt.Sprintf("-r%d", s.Settings.Rules)
	}
	return digest, err
}
