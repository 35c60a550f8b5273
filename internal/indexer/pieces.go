package indexer

import (
	"context"
	"encoding/json"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

// A receipt says that one piece of a job is done.
type receipt struct {
	// Segment describes the objects that the piece stored.
	Segment invindex.Segment `json:"segment"`
	// Unread are the first chunks of the files that it could not read.
	Unread []uint32 `json:"unread,omitempty"`
}

// Receipts are named as parts of section 0, which no index has, so that every release's vacuum removes them.
func (j *job) receiptPrefix() string { return invindex.Folder + j.ID + ".0-" }

func (j *job) receiptName(piece int) string { return j.receiptPrefix() + strconv.Itoa(piece) + ".part" }

func (j *job) receiptSalt(piece int) uint64 { return xxh3.HashStringSeed(j.ID, uint64(piece)) }

// leaveReceipt records a piece as done, unless it is already.
func (j *job) leaveReceipt(ctx context.Context, piece int, r receipt) error {
	text, err := json.Marshal(r)
	if err == nil {
		err = j.d.Index.Create(ctx, j.receiptName(piece), wire.Seal(text, j.receiptSalt(piece)))
	}
	if errors.Is(err, blobstore.ErrExists) {
		return nil
	}
	return err
}

// readReceipt returns invindex.ErrMissing if the piece is not done.
func (j *job) readReceipt(ctx context.Context, piece int) (r receipt, err error) {
	text, err := j.d.Index.ReadAll(ctx, j.receiptName(piece))
	if err == nil {
		text, err = wire.Unseal(text, j.receiptSalt(piece))
	}
	if err == nil && json.Unmarshal(text, &r) != nil {
		err = wire.Corrupt("it is no receipt")
	}
	return r, invindex.Blame(j.d.Index, j.receiptName(piece), err)
}

// piecesDone returns the pieces that have receipts.
func (j *job) piecesDone(ctx context.Context) (map[int]bool, error) {
	done, prefix := map[int]bool{}, j.receiptPrefix()
	for object, err := range j.d.Index.List(ctx, blobstore.ListOptions{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		if piece, err := strconv.Atoi(strings.TrimSuffix(object.Name[len(prefix):], ".part")); err == nil {
			done[piece] = true
		}
	}
	return done, nil
}

// keyParts returns how many parts the merge of a key section needs, if none is to be much over
// so many bytes, and the bytes of them all. It returns 0 parts for a section of another kind.
func keyParts(inputs []*invindex.Segment, index int, most int64) (parts int, size int64) {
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

// joinParts gives a segment the key section of which each of the others has one part, in order.
func joinParts(s *invindex.Segment, index int, others []invindex.Segment) error {
	var whole invindex.Section
	for _, other := range others {
		part := other.Sections[index]
		if part.Keys == nil || len(part.Keys.Parts) != 1 || other.ID != s.ID || other.Counts.Chunks != s.Counts.Chunks {
			return wire.Corrupt("a part of section %d does not belong to segment %s", index, s.ID)
		}
		if keys := whole.Keys; keys == nil {
			whole.Keys = new(*part.Keys)
		} else {
			keys.Count += part.Keys.Count
			keys.Parts, keys.Checksums = slices.Concat(keys.Parts, part.Keys.Parts), slices.Concat(keys.Checksums, part.Keys.Checksums)
		}
		whole.Size += part.Size
	}
	s.Sections[index] = whole
	return nil
}
