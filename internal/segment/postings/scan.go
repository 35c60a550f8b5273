package postings

import (
	"cmp"
	"context"
	"sync"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// A fetched is a run of blocks, or the failure to read it.
type fetched struct {
	data []byte
	err  error
}

// A scanner goes through an index's entries from lo to hi, in order, and
// checks that the blocks leave out no key between them.
type scanner struct {
	index  *Index
	lo, hi uint64
	piece  int64 // bytes in one read; whole blocks

	blockReader // the current entry
	part        int
	uncovered   uint64     // the first key after the blocks read so far
	fetch       wire.Fetch // of the part
	pieces      <-chan fetched
	fetching    sync.WaitGroup
	data        []byte // fetched blocks not yet opened
	nextBlock   int64
	bitmaps     []byte // fetched bitmaps
	bitmapsAt   wire.Range
}

// newScanner starts the first read. At the end the caller must cancel ctx and wait for fetching.
func (x *Index) newScanner(ctx context.Context, lo, hi uint64, piece int64) *scanner {
	s := &scanner{index: x, lo: lo, hi: hi, piece: max(piece/blockSize, 1) * blockSize, uncovered: lo}
	s.enterPart(ctx)
	return s
}

func (s *scanner) enterPart(ctx context.Context) {
	s.part = s.index.partOf(s.uncovered)
	part := s.index.Parts[s.part]
	window := part.window(s.uncovered, min(s.hi, part.Last))
	s.data, s.nextBlock, s.bitmapsAt = nil, window.Offset/blockSize, wire.Range{}
	s.fetch = s.index.Fetch(s.part)
	s.pieces = s.prefetch(ctx, s.fetch, window)
}

// prefetch reads a range in pieces, each while the one before is in use.
func (s *scanner) prefetch(ctx context.Context, fetch wire.Fetch, r wire.Range) <-chan fetched {
	pieces := make(chan fetched)
	s.fetching.Go(func() {
		defer close(pieces)
		for at := r.Offset; at < r.End(); at += s.piece {
			data, err := fetch.One(ctx, wire.Range{Offset: at, Length: min(s.piece, r.End()-at)})
			select {
			case pieces <- fetched{data, err}:
			case <-ctx.Done():
				return
			}
		}
	})
	return pieces
}

// advance moves to the next entry, and loads its chunks. When it returns
// false, check err.
func (s *scanner) advance(ctx context.Context) bool {
	for {
		switch more := s.next(); {
		case more && s.key < s.lo:
		case more && s.key > s.hi:
			return false
		case more && len(s.chunks) > 0:
			return true
		case more:
			s.err = s.loadBitmap(ctx)
			return s.err == nil
		case s.err != nil || s.uncovered > s.hi:
			return false
		default:
			if err := s.openBlock(ctx); err != nil {
				s.entries, s.err = 0, err
			}
		}
	}
}

func (s *scanner) openBlock(ctx context.Context) error {
	if s.uncovered > s.index.Parts[s.part].Last {
		s.enterPart(ctx)
	}
	if len(s.data) == 0 {
		piece, more := <-s.pieces
		if !more || piece.err != nil {
			return cmp.Or(piece.err, ctx.Err(), wire.Corrupt("the blocks end too soon"))
		}
		s.data = piece.data
	}
	part, number := s.index.Parts[s.part], s.nextBlock
	if err := cmp.Or(s.open(s.index.Params, part, number, s.data), ctx.Err()); err != nil {
		return err
	}
	s.data, s.nextBlock = s.data[min(len(s.data), blockSize):], number+1
	switch {
	case s.low > s.uncovered || s.low < s.uncovered && s.uncovered > s.lo:
		return wire.Corrupt("block %d does not follow on from the last", number)
	case part.guess(s.high)-number > part.Before || number-part.guess(s.low) > part.After:
		return wire.Corrupt("block %d lies outside its window", number)
	case (s.high == part.Last) != (s.nextBlock == part.blocks()):
		return wire.Corrupt("the blocks do not end at block %d", number)
	}
	s.uncovered = max(s.uncovered, s.high+1)
	return nil
}

func (s *scanner) loadBitmap(ctx context.Context) error {
	part := s.index.Parts[s.part]
	at, err := part.bitmapRange(s.bitmap)
	if err != nil {
		return err
	}
	if at.Offset < s.bitmapsAt.Offset || at.End() > s.bitmapsAt.End() {
		s.bitmapsAt = wire.Range{Offset: at.Offset, Length: min(max(at.Length, s.piece), part.Size-at.Offset)}
		if s.bitmaps, err = s.fetch.One(ctx, s.bitmapsAt); err != nil {
			return err
		}
	}
	chunks, err := decodeBitmap(s.index.Params, part, at.Offset, s.bitmaps[at.Offset-s.bitmapsAt.Offset:][:at.Length])
	if err != nil {
		return err
	}
	s.chunks = chunks.ToArray()
	return ctx.Err()
}

// All calls visit for each key in order. The hash's bits below the width are
// zero, and chunks is valid during the call. On the way it checks every stored
// byte, and the numbers that describe the parts.
func (x *Index) All(ctx context.Context, visit func(hash uint64, chunks []uint32) error) error {
	if err := x.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := x.newScanner(ctx, 0, x.lastKey(), fetchBytes)
	defer s.fetching.Wait()
	defer cancel()
	var keys int64
	bitmapBytes := make([]int64, len(x.Parts))
	for ; s.advance(ctx); keys++ {
		if s.bitmap.Length > 0 && s.bitmap.Offset == bitmapBytes[s.part] {
			bitmapBytes[s.part], s.bitmap = s.bitmap.End(), wire.Range{}
		}
		if err := visit(s.key<<x.shift(), s.chunks); err != nil {
			return err
		}
	}
	if s.err != nil {
		return inPart(s.part, s.err)
	}
	for i, part := range x.Parts {
		if bitmapBytes[i] != part.Bitmaps {
			return inPart(i, wire.Corrupt("bitmaps do not fill their space"))
		}
	}
	if keys != x.Keys {
		return wire.Corrupt("postings hold %d keys and not %d", keys, x.Keys)
	}
	return nil
}
