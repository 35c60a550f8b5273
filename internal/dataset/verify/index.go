// Package verify checks an index against its checksums, and against the data.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// versionsChecked bounds the work on an index that commits many times a minute.
const versionsChecked = 100

// Damage is one fault. Its error names the object.
type Damage struct {
	Err     error
	Version int64 // the newest that it affects, or 0
	// For an object outside segments: its name, and its index's number.
	Object string
	Index  int
}

// A Report is what was checked, and what was found.
type Report struct {
	Versions, Objects, Bytes int64
	Files, Rows              int64 // compared with a scan
	Changed                  int64 // files that could not be
	Damage                   []Damage

	uncheckedIndexes []string
	uncheckedFiles   map[string]int64 // what was not compared, and of how many files
}

// add files errors as damage, and returns the first that is something else.
func (r *Report) add(damage Damage, failures ...error) error {
	for _, err := range failures {
		if err != nil && !errors.Is(err, wire.ErrCorrupt) {
			return err
		}
		repeated := func(d Damage) bool { return d.Err.Error() == err.Error() }
		if damage.Err = err; err != nil && !slices.ContainsFunc(r.Damage, repeated) {
			r.Damage = append(r.Damage, damage)
		}
	}
	return nil
}

// Index reads every object of the newest versions from the store, and checks
// every checksum and reference. If a vacuum has overtaken it, it returns an
// error that dataset.WithLatest knows.
func Index(ctx context.Context, d *dataset.Dataset, latest *manifest.Manifest) (*Report, error) {
	d = d.Uncached()
	report, checked := &Report{}, map[string]bool{}
	ofManifest, ofCopy := d.Log.Verify(ctx, latest)
	if err := cmp.Or(report.add(Damage{Version: latest.Version}, ofManifest), report.add(Damage{}, ofCopy)); err != nil {
		return nil, err
	}
	for version := latest.Version; version >= max(latest.Oldest, latest.Version-versionsChecked+1); version-- {
		m, err := d.Log.At(ctx, latest, version)
		if err == nil {
			err = report.checkVersion(ctx, d, m, checked)
		}
		if err == nil && m == latest && len(report.Damage) == 0 {
			err = checkNames(ctx, d, d.At(m))
		}
		if err := report.add(Damage{Version: version}, err); err != nil {
			return nil, err
		}
		report.Versions++
	}
	for _, damage := range report.Damage {
		if errors.Is(damage.Err, invindex.ErrMissing) {
			if now, err := d.Log.Latest(ctx); err != nil && !errors.Is(err, wire.ErrCorrupt) {
				return nil, err // without it, what is missing cannot be called damage
			} else if err == nil && now.Oldest > damage.Version {
				return nil, manifest.ErrFenced
			}
		}
	}
	report.Objects = int64(len(checked)) + report.Versions
	return report, nil
}

func (r *Report) checkVersion(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest, checked map[string]bool) error {
	failures, err := dataset.EachSegment(ctx, d.At(m), func(ctx context.Context, segment *invindex.Reader) ([]error, error) {
		if !slices.ContainsFunc(segment.Objects(), func(name string) bool { return !checked[name] }) {
			return nil, nil
		}
		return segment.Verify(ctx), nil
	})
	if err == nil {
		err = r.add(Damage{Version: m.Version}, slices.Concat(failures...)...)
	}
	for i := range m.Segments {
		if !checked[m.Segments[i].Objects()[0]] {
			r.Bytes += m.Segments[i].Stored()
		}
	}
	for _, index := range m.Indexes {
		for _, object := range index.Objects {
			if err == nil && !checked[object.Name] {
				r.Bytes += object.Size
				failure := d.Segments.VerifyObject(ctx, object.Name, invindex.Object{Size: object.Size, Checksum: object.Checksum})
				err = r.add(Damage{Version: m.Version, Object: object.Name, Index: index.Number}, failure)
			}
		}
	}
	for name := range m.Objects() {
		checked[name] = true
	}
	return err
}

// checkNames makes sure that no file is live twice, and that the manifest's sums are those of the files.
func checkNames(ctx context.Context, d *dataset.Dataset, s *dataset.Snapshot) error {
	for i, want := range s.Ranges {
		from, until := s.Bounds(i)
		records, err := s.Records(ctx, from, until)
		if err != nil {
			return err
		}
		var got manifest.NameRange
		for n, record := range records {
			if got.Add(1, record.Name, record.Version); n > 0 && records[n-1].Name == record.Name {
				return record.Segment.Blame(wire.Corrupt("%q is also live in segment %s", record.Name, records[n-1].Segment.ID))
			}
		}
		if got.Files != want.Files || got.Digest != want.Digest {
			return fmt.Errorf("version %d of %s is %w", s.Version, d.Index.URL(""), wire.Corrupt("its digest of the files from %q is wrong", from))
		}
	}
	return nil
}
