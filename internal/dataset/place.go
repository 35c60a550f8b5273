package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// An index that lies apart from its data can be given with the wrong data, by a slip
// in a prefix. A lookup would then find nothing, and a refresh would drop every file.

// ErrOtherData means that an index belongs to data in another place.
var ErrOtherData = errors.New("the index belongs to other data")

// mostCompared is how many files, and how many columns of each, are read to see whether they are copies.
const mostCompared = 8

// Place returns what a manifest records of where the data is.
func (d *Dataset) Place() string { return d.Data.URL("") }

// Anywhere returns the dataset without the check that its index belongs to its data.
func (d *Dataset) Anywhere() *Dataset {
	other := *d
	other.anywhere = true
	return &other
}

func (d *Dataset) mayBeMismatched() bool {
	return !d.anywhere && (!d.inside || d.indexPrefix != DefaultIndex)
}

// HasMoved reports whether an index that lies apart from the data records another place for it.
func (d *Dataset) HasMoved(m *manifest.Manifest) bool {
	return d.mayBeMismatched() && m != nil && m.Data != "" && m.Data != d.Place()
}

// CheckPlace returns ErrOtherData if the data has moved and none of the index's files
// has come with it. It makes no request unless the data has moved.
func (d *Dataset) CheckPlace(ctx context.Context, m *manifest.Manifest) error {
	if d.metadata != "" && !strings.HasPrefix(m.Source, sources.Iceberg) {
		return fmt.Errorf("%s is Iceberg's metadata, but the source of the index at %s is %s", d.Data.URL(d.metadata), d.Index.URL(""), m.Source)
	}
	if accepted := d.accepted.Load(); !d.HasMoved(m) || m.Live().Files == 0 || accepted != nil && *accepted == m.Data {
		return nil
	}
	s, compared := d.At(m), 0
	for file, err := range d.Compare(ctx, Comparison{Snapshot: func() (*Snapshot, error) { return s, nil }, All: true}) {
		same := err == nil && file.Same()
		if err == nil && !same && file.Record != nil && file.Record.Rows > 0 && file.Record.Size == file.Now.Size && compared < mostCompared {
			compared++
			same, err = s.isCopy(ctx, file.Now, file.Record)
		}
		if err != nil {
			return err
		}
		if same {
			d.accepted.Store(&m.Data)
			return nil
		}
	}
	return advice.With(advice.AcceptMove, fmt.Errorf("%w: it was made for %s, and %s has none of its files", ErrOtherData, m.Data, d.Place()))
}

// NoFiles is for a listing that found no data. It returns ErrOtherData unless the index is known to belong here.
func (d *Dataset) NoFiles(m *manifest.Manifest) error {
	if !d.mayBeMismatched() || m.Data != "" || m.Live().Files == 0 {
		return nil
	}
	return advice.With(advice.AcceptMove, fmt.Errorf("%w, it seems: %s has no files at all", ErrOtherData, d.Place()))
}

// ConfirmPlace is for work that may drop files. Where the index records no place, it makes sure that this one has data.
func (d *Dataset) ConfirmPlace(ctx context.Context, s *Snapshot) error {
	refusal := d.NoFiles(s.Manifest)
	if refusal == nil {
		return nil
	}
	for object, err := range s.Source.List(ctx, blobstore.ListOptions{Skip: d.jumpedOver()}) {
		if err != nil || !d.Owns(object.Name) && s.PassedOver(object.Name) == "" {
			return err
		}
	}
	return refusal
}

// isCopy reports whether a file's first chunk has the zone map that a record's has.
func (s *Snapshot) isCopy(ctx context.Context, object blobstore.Object, record *Record) (bool, error) {
	zones, first := kinds.Sole(s.Manifest, kinds.Zones), roaring.BitmapOf(record.FirstChunk)
	if zones == nil || !s.Covers(record.Segment.Segment, zones.Number) {
		return true, nil // its name and size are all that there is to go by
	}
	collector := zone.NewCollector()
	for entry, err := range record.Segment.Entries(ctx, first) {
		if err == nil {
			err = s.readEntry(ctx, object, &entry, collector.Add)
		}
		if IsFileFault(err) || datafile.Moved(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	stored, err := record.Segment.Facts(ctx, zones.Number)
	if err != nil {
		return false, err
	}
	found, _ := collector.EndChunk()
	for _, fact := range found[:min(len(found), mostCompared)] {
		same := false
		for other, err := range stored.Column(ctx, fact.Column) {
			if err != nil {
				return false, err
			}
			if other.Chunk >= record.FirstChunk {
				same = other.Chunk == record.FirstChunk && bytes.Equal(other.Data, fact.Data)
				break
			}
		}
		if !same {
			return false, nil
		}
	}
	return true, nil
}

func (s *Snapshot) readEntry(ctx context.Context, object blobstore.Object, entry *invindex.Entry, visit func(*value.Batch)) error {
	format, known := datafile.FormatNamed(entry.Format)
	if !known {
		return manifest.ErrTooNew
	}
	file, err := s.File(ctx, object)
	if err != nil {
		return err
	}
	return file.Read(ctx, format, []chunks.Chunk{Chunk(entry)}, nil, func(b *value.Batch) error {
		visit(b)
		return nil
	})
}
