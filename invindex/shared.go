package invindex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Several processes can write one segment between them, each some of its objects. Any of them
// may die or run twice, so a name may be written more than once, even after the segment is
// committed. The first to come therefore claims the name for its bytes, and no others are written there.
//
// Claims are named as parts of section 0, which no index has, so that every release's vacuum removes them.
// A vacuum spares a committed segment but not its claims, so a claim counts only while no vacuum can have removed an earlier one.

type sharedSegment struct {
	id         string
	checkFence func(context.Context) error
}

// sharing returns a store whose writers all work on the segment with the given ID.
// checkFence must fail if a vacuum may have removed objects of that ID.
func (s *Store) sharing(id string, checkFence func(context.Context) error) *Store {
	shared := *s
	shared.shared, shared.stage = &sharedSegment{id, checkFence}, nil
	return &shared
}

func (s *Store) claim(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	sum, err := checksumOf(io.NewSectionReader(content, 0, size))
	if err != nil {
		return err
	}
	claimName := Folder + s.shared.id + ".00-0.part"
	if part, isPart := strings.CutPrefix(name, Folder+s.shared.id+"."); isPart && name != mainName(s.shared.id) {
		claimName = Folder + s.shared.id + ".0" + part
	}
	own := fmt.Appendf(nil, "%d %08x", size, sum)
	if err := s.objects.Create(ctx, claimName, own); !errors.Is(err, blobstore.ErrExists) {
		return err
	}
	first, err := s.objects.ReadAll(ctx, claimName)
	if err == nil && !bytes.Equal(first, own) {
		return wire.ErrDisagree
	}
	return Blame(s.objects, claimName, err)
}

// renumberInputs returns what Writer.MergeEntries would, and writes nothing.
func renumberInputs(ctx context.Context, segments []*Reader) ([]Input, error) {
	inputs, byName := newInputs(segments)
	if interleave(byName) {
		for _, err := range mergedEntries(ctx, inputs) {
			if err != nil {
				return nil, err
			}
		}
		return inputs, nil
	}
	var next uint32
	for _, input := range byName {
		live, err := input.LiveChunks(ctx)
		if err != nil {
			return nil, err
		}
		for chunks := live.Iterator(); chunks.HasNext(); next++ {
			input.Renumber[chunks.Next()] = next
		}
	}
	return inputs, nil
}

// numberedAs takes the place of MergeEntries, in a writer that leaves the chunk table to another.
func (w *Writer) numberedAs(inputs []Input) {
	for _, input := range inputs {
		w.segment.Counts.Chunks += input.Live().Chunks
	}
}

// mergeKeysPart stores part n of so many of what MergeKeys would add. It returns a
// segment that has that part alone.
func (w *Writer) mergeKeysPart(ctx context.Context, index int, inputs []Input, n, parts int) (Segment, error) {
	err := w.mergeKeys(ctx, index, inputs, &postings.Share{N: n, Of: parts})
	return w.segment, err
}
