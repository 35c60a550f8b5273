package invindex

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Several processes can write one segment between them, each some of its objects. Any of them
// may die or run twice, so a name may be written more than once, even after the segment is
// committed. The first to come therefore claims the name for its bytes, and no others are written there.
//
// Claims and receipts are named as parts of section 0, which no index has, so that every release's vacuum removes them.

// ErrDisagree means that another process made other bytes for the same object, as another release may.
var ErrDisagree = errors.New("another writer made the same object differently")

// Shared returns a store whose writers all work on the segment with the given ID.
func (s *Store) Shared(id string) *Store {
	shared := *s
	shared.shared, shared.stage = id, nil
	return &shared
}

func (s *Store) claim(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	sum, err := checksumOf(io.NewSectionReader(content, 0, size))
	if err != nil {
		return err
	}
	claimName := Folder + s.shared + ".00-0.part"
	if part, isPart := strings.CutPrefix(name, Folder+s.shared+"."); isPart && name != mainName(s.shared) {
		claimName = Folder + s.shared + ".0" + part
	}
	own := fmt.Appendf(nil, "%d %08x", size, sum)
	if err := s.objects.Create(ctx, claimName, own); !errors.Is(err, blobstore.ErrExists) {
		return err
	}
	first, err := s.objects.ReadAll(ctx, claimName)
	if err == nil && !bytes.Equal(first, own) {
		return ErrDisagree
	}
	return Blame(s.objects, claimName, err)
}

// A Receipt says that one piece of a shared segment's work is done.
type Receipt struct {
	// Segment describes the objects that the piece stored.
	Segment Segment `json:"segment"`
	// Unread are the first chunks of the files that it could not read.
	Unread []uint32 `json:"unread,omitempty"`
}

// LeaveReceipt records a piece as done, unless it is already.
func (s *Store) LeaveReceipt(ctx context.Context, id string, piece int, receipt Receipt) error {
	text, err := json.Marshal(receipt)
	if err == nil {
		err = s.objects.Create(ctx, partName(id, 0, piece), wire.Seal(text, salt(id, piece)))
	}
	if errors.Is(err, blobstore.ErrExists) {
		return nil
	}
	return err
}

// ReadReceipt returns ErrMissing if the piece is not done.
func (s *Store) ReadReceipt(ctx context.Context, id string, piece int) (receipt Receipt, err error) {
	text, err := s.objects.ReadAll(ctx, partName(id, 0, piece))
	if err == nil {
		text, err = wire.Unseal(text, salt(id, piece))
	}
	if err == nil && json.Unmarshal(text, &receipt) != nil {
		err = wire.Corrupt("it is no receipt")
	}
	return receipt, Blame(s.objects, partName(id, 0, piece), err)
}

// PiecesDone returns the pieces that have receipts.
func (s *Store) PiecesDone(ctx context.Context, id string) (map[int]bool, error) {
	done, prefix := map[int]bool{}, Folder+id+".0-"
	for object, err := range s.objects.List(ctx, blobstore.ListOptions{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		if piece, err := strconv.Atoi(strings.TrimSuffix(object.Name[len(prefix):], ".part")); err == nil {
			done[piece] = true
		}
	}
	return done, nil
}

// KeyParts returns how many parts the merge of a key section needs, if none is to be much over
// so many bytes, and the bytes of them all. It returns 0 parts for a section of another kind.
func KeyParts(inputs []*Segment, index int, most int64) (parts int, size int64) {
	const mostParts = 4096
	var keys int64
	for _, s := range inputs {
		section := s.Sections[index]
		if section.Keys == nil {
			return 0, 0
		}
		size, keys = size+section.Size, keys+section.Keys.Count
	}
	needed := 1 << bits.Len64(uint64(max(size-1, 0)/most))
	return min(max(needed, postings.Parts(size, keys)), mostParts), size
}

// Renumber returns what Writer.MergeEntries would, and writes nothing.
func Renumber(ctx context.Context, segments []*Reader) ([]Input, error) {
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

// NumberedAs takes the place of MergeEntries, in a writer that leaves the chunk table to another.
func (w *Writer) NumberedAs(inputs []Input) {
	for _, input := range inputs {
		w.segment.Counts.Chunks += input.Live().Chunks
	}
}

// MergeKeysPart stores part n of so many of what MergeKeys would add. It returns a
// segment that has that part alone, for JoinParts.
func (w *Writer) MergeKeysPart(ctx context.Context, index int, inputs []Input, n, parts int) (Segment, error) {
	err := w.mergeKeys(ctx, index, inputs, &postings.Share{N: n, Of: parts})
	return w.segment, err
}

// JoinParts gives a segment the key section of which each of the others has one part, in order.
func (s *Segment) JoinParts(index int, others []Segment) error {
	whole := Section{Keys: &keyLayout{}}
	for _, other := range others {
		part := other.Sections[index]
		if part.Keys == nil || len(part.Keys.Parts) != 1 || other.ID != s.ID || other.Counts.Chunks != s.Counts.Chunks {
			return wire.Corrupt("a part of section %d does not belong to segment %s", index, s.ID)
		}
		keys := whole.Keys
		keys.Width, keys.Traits, keys.Count = part.Keys.Width, part.Keys.Traits, keys.Count+part.Keys.Count
		keys.Parts, keys.Checksums = append(keys.Parts, part.Keys.Parts...), slices.Concat(keys.Checksums, part.Keys.Checksums)
		whole.Size += part.Size
	}
	s.Sections[index] = whole
	return nil
}
