package postings

import (
	"cmp"
	"context"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// A prefetcher reads a range in pieces, with the next always on its way.
type prefetcher struct {
	fetch   wire.Fetch
	rest    wire.Range // not yet asked for
	piece   int64
	pending chan fetched // nil if nothing is on its way
}

type fetched struct {
	data []byte
	err  error
}

func fetchOne(ctx context.Context, fetch wire.Fetch, r wire.Range) ([]byte, error) {
	data, err := fetch(ctx, []wire.Range{r})
	if err != nil {
		return nil, err
	}
	return data[0], nil
}

func (p *prefetcher) start(ctx context.Context) {
	if p.pending = nil; p.rest.Length == 0 {
		return
	}
	r := wire.Range{Offset: p.rest.Offset, Length: min(p.piece, p.rest.Length)}
	p.rest = wire.Range{Offset: r.End(), Length: p.rest.Length - r.Length}
	fetch, pending := p.fetch, make(chan fetched, 1)
	p.pending = pending
	go func() {
		data, err := fetchOne(ctx, fetch, r)
		pending <- fetched{data, err}
	}()
}

func (p *prefetcher) next(ctx context.Context) ([]byte, error) {
	if p.pending == nil {
		return nil, wire.Corrupt("the blocks end too soon")
	}
	got := <-p.pending
	if p.pending = nil; got.err == nil {
		p.start(ctx)
	}
	return got.data, got.err
}

// wait returns once no read is on its way.
func (p *prefetcher) wait() {
	if p.pending != nil {
		<-p.pending
		p.pending = nil
	}
}

// A scanner goes through an index's entries from lo to hi, in order, and
// checks that the blocks leave out no key between them.
type scanner struct {
	index  *Index
	lo, hi uint64
	piece  int64 // bytes in one read; whole blocks

	blockReader // the current entry
	part        int
	uncovered   uint64 // the first key after the blocks read so far
	blocks      prefetcher
	data        []byte // fetched blocks not yet opened
	nextBlock   int64
	bitmaps     []byte // fetched bitmaps
	bitmapsAt   wire.Range
}

// newScanner starts the first read. The caller must call blocks.wait at the end.
func (x *Index) newScanner(ctx context.Context, lo, hi uint64, piece int64) *scanner {
	s := &scanner{index: x, lo: lo, hi: hi, piece: max(piece/blockSize, 1) * blockSize, uncovered: lo}
	s.enterPart(ctx)
	return s
}

func (s *scanner) enterPart(ctx context.Context) {
	s.blocks.wait()
	s.part = s.index.partOf(s.uncovered)
	part := s.index.Parts[s.part]
	window := part.window(s.uncovered, min(s.hi, part.Last))
	s.data, s.nextBlock, s.bitmapsAt = nil, window.Offset/blockSize, wire.Range{}
	s.blocks = prefetcher{fetch: s.index.Fetch(s.part), rest: window, piece: s.piece}
	s.blocks.start(ctx)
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

func (s *scanner) openBlock(ctx context.Context) (err error) {
	if s.uncovered > s.index.Parts[s.part].Last {
		s.enterPart(ctx)
	}
	if len(s.data) == 0 {
		if s.data, err = s.blocks.next(ctx); err != nil {
			return err
		}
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
		if s.bitmaps, err = fetchOne(ctx, s.blocks.fetch, s.bitmapsAt); err != nil {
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
	defer s.blocks.wait()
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
