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
}

// A piece is the listed files whose names are in [from, until).
type piece struct {
	from, until string
	files       []blobstore.Object
	matches     bool // they have the digest of a range with these bounds
}

// Compare lists the data folder and yields the files that are new, changed or
// gone, in order of name. It reads file tables only for the ranges of names in
// which the listing differs, and its memory does not grow with what is new.
func (d *Dataset) Compare(ctx context.Context, c Comparison) iter.Seq2[Difference, error] {
	pieces := func(ctx context.Context) iter.Seq2[piece, error] { return d.pieces(ctx, c) }
	compared := syncx.MapInOrder(ctx, piecesAtOnce, pieces, func(ctx context.Context, p piece) ([]Difference, error) {
		s, err := c.Snapshot()
		if err != nil || p.matches && !c.All {
			return nil, err
		}
		records, err := s.Records(ctx, p.from, p.until)
		return slices.DeleteFunc(join(p.files, records), func(d Difference) bool {
			return d.Same() && !c.All || !c.Only.Allows(d.Now.Name)
		}), err
	})
	return func(yield func(Difference, error) bool) {
		for differences, err := range compared {
			if known, ok := errors.AsType[knownDifferences](err); ok {
				differences, err = known, nil
			}
			if err != nil {
				yield(Difference{}, err)
				return
			}
			for _, difference := range differences {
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

// pieces cuts the listing at the manifest's ranges, and within a range
// wherever it has grown by more than a page.
func (d *Dataset) pieces(ctx context.Context, c Comparison) iter.Seq2[piece, error] {
	prefix := c.Only.Prefix()
	end := ""
	if prefix != "" {
		end = prefix + "\xff\xff\xff\xff"
	}
	listing := d.list(ctx, c, blobstore.ListOptions{Prefix: prefix, Skip: d.jumpedOver(), Splits: func() []string {
		s, err := c.Snapshot()
		if err != nil {
			return nil
		}
		return splits(s.Manifest, prefix)
	}})
	return func(yield func(piece, error) bool) {
		var s *Snapshot
		var sum manifest.NameRange
		at, p := 0, piece{from: prefix}
		cut := func(until string) bool {
			from, rangeUntil := s.Bounds(at)
			p.until = until
			p.matches = p.from == from && until == rangeUntil && sum.Files == s.Ranges[at].Files && sum.Digest == s.Ranges[at].Digest
			done := p
			p, sum = piece{from: until}, manifest.NameRange{}
			return yield(done, nil)
		}
		// reach ends the ranges before the one that holds name.
		reach := func(name string, last bool) bool {
			if s == nil {
				var err error
				if s, err = c.Snapshot(); err != nil {
					yield(piece{}, err)
					return false
				}
				at = s.RangeOf(prefix)
			}
			for ; at+1 < len(s.Ranges) && (last && name == "" || string(s.Ranges[at+1].From) <= name); at++ {
				if !cut(string(s.Ranges[at+1].From)) {
					return false
				}
			}
			return true
		}
		for object, err := range listing {
			if err != nil {
				yield(piece{}, err)
				return
			}
			if !reach(object.Name, false) {
				return
			}
			if d.Owns(object.Name) {
				continue
			}
			if reason := s.PassedOver(object.Name); reason != "" {
				if c.PassedOver != nil {
					c.PassedOver(object.Name, reason)
				}
				continue
			}
			if sum.Files >= s.Ranges[at].Files+listingPage && !cut(object.Name) {
				return
			}
			if c.Chosen != nil && c.Only.Allows(object.Name) {
				c.Chosen()
			}
			if c.Archived != nil && object.Archived && c.Only.Allows(object.Name) {
				c.Archived(object.Name)
			}
			p.files = append(p.files, object)
			sum.Add(1, object.Name, object.Version)
		}
		if reach(end, true) {
			cut(end)
		}
	}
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
