package invindex

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Verify reads every byte of every object from the store, and checks the
// checksums, the structure and the manifest's counts. It returns an error for
// each object that fails.
func (r *Reader) Verify(ctx context.Context) []error {
	failures := []error{r.verifyMain(ctx)}
	if r.DeadID != "" {
		_, err := r.DeadChunks(ctx)
		failures = append(failures, err)
	}
	for _, index := range slices.Sorted(maps.Keys(r.Sections)) {
		r, section, mainFailure := r.holder(index), r.Sections[index], failures[0]
		if section.Supplement != nil {
			mainFailure = r.store.VerifyObject(ctx, mainName(r.ID), Object{r.Size, r.Checksum})
			failures = append(failures, mainFailure)
		}
		for n, object := range section.Objects {
			failures = append(failures, r.store.VerifyObject(ctx, partName(r.ID, index, n), object))
		}
		if keys := section.Keys; keys != nil && (keys.At == 0 || mainFailure == nil) {
			failures = append(failures, r.verifyKeys(ctx, index))
			for n := 0; keys.At == 0 && n < len(keys.Parts) && failures[len(failures)-1] == nil; n++ {
				failures = append(failures, r.store.verifySize(ctx, partName(r.ID, index, n), keys.Parts[n].Size))
			}
		}
	}
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

func (r *Reader) verifyMain(ctx context.Context) error {
	if err := r.store.VerifyObject(ctx, mainName(r.ID), Object{r.Size, r.Checksum}); err != nil {
		return err
	}
	var live Counts
	var last string
	for file, err := range r.Files(ctx, "", "") {
		if err != nil {
			return err
		}
		if file.Name <= last {
			return r.Blame(wire.Corrupt("%q is out of order", file.Name))
		}
		live, last = live.Plus(1, file.Counts()), file.Name
	}
	if live != r.Live() {
		return r.Blame(wire.Corrupt("it holds %+v, and the manifest says %+v", live, r.Live()))
	}
	return nil
}

func (s *Store) verifySize(ctx context.Context, name string, size int64) error {
	stored, err := s.objects.Stat(ctx, name)
	if err == nil && stored.Size != size {
		err = wire.Corrupt("it has %d bytes, not %d", stored.Size, size)
	}
	return Blame(s.objects, name, err)
}

// VerifyObject reads an object whole, and checks its size and its CRC-32C.
func (s *Store) VerifyObject(ctx context.Context, name string, want Object) error {
	if err := s.verifySize(ctx, name, want.Size); err != nil {
		return err
	}
	body, err := s.objects.Stream(ctx, name, "", blobstore.Range{Length: want.Size})
	if err != nil {
		return Blame(s.objects, name, err)
	}
	defer body.Close()
	sum, err := checksumOf(body)
	if err == nil && sum != want.Checksum {
		err = wire.Corrupt("checksum mismatch")
	}
	return Blame(s.objects, name, err)
}

// blameKeys attributes an error to the object that holds the part at fault.
func (r *Reader) blameKeys(index int, err error) error {
	r = r.holder(index)
	if part, ok := errors.AsType[*postings.PartError](err); ok && r.Sections[index].Keys.At == 0 {
		return Blame(r.store.objects, partName(r.ID, index, part.Part), err)
	}
	return r.Blame(err)
}

// Tables describes the stripes, streams and dictionaries of the chunk table
// (section 0) or of a facts section, for printing as JSON.
func (r *Reader) Tables(ctx context.Context, index int) (any, error) {
	if index == 0 {
		c, err := r.core(ctx)
		if err != nil {
			return nil, err
		}
		return c.table.Describe(), nil
	}
	f, err := r.Facts(ctx, index)
	if err != nil {
		return nil, err
	}
	return f.table.Describe(), nil
}

// AllKeys calls visit with each cut hash of a key section and its chunks, in order.
func (r *Reader) AllKeys(ctx context.Context, index int, visit func(hash uint64, chunks []uint32) error) error {
	x, err := r.postings(index)
	if err != nil {
		return err
	}
	return r.blameKeys(index, x.All(ctx, visit))
}
