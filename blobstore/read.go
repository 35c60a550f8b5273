package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	// pieceSize is the most that one request of ReadRanges asks for.
	pieceSize = 16 << 20
	// urgentPiece takes one connection about 3 ms. Dividing less saves no more than the extra request costs.
	urgentPiece = 256 << 10
	// maxTrustedSize is the most that ReadAll allocates on a header's word.
	maxTrustedSize = 256 << 20
)

// ReadAll returns an object's content, in one request.
func (s *Store) ReadAll(ctx context.Context, name string) ([]byte, error) {
	if err := s.acquire(ctx); err != nil {
		return nil, s.fail("read", name, err)
	}
	defer s.free()
	for tries := 1; ; tries++ {
		data, err := s.readWhole(ctx, name)
		// A broken read cannot resume in a replaced object, but it can start again.
		if !errors.Is(err, ErrChanged) || tries == fewAttempts {
			return data, s.fail("read", name, err)
		}
	}
}

func (s *Store) readWhole(ctx context.Context, name string) ([]byte, error) {
	d := s.newDownload(ctx, name, "", Range{Length: -1})
	defer d.disconnect()
	if err := d.connect(); err != nil {
		return nil, err
	}
	if d.size > maxTrustedSize {
		return io.ReadAll(d)
	}
	data := make([]byte, d.size)
	if err := d.fill(data); err != nil {
		return nil, err
	}
	return data, nil
}

// ReadRanges returns exactly the bytes of each range, or an error. The ranges
// may come in any order and overlap, in which case their results share memory.
// Near ranges are fetched together and the others in parallel.
//
// All bytes come from the given version, or the error is ErrChanged. An empty
// version reads whatever is there, and suits objects that are never replaced.
func (s *Store) ReadRanges(ctx context.Context, name, version string, ranges []Range) ([][]byte, error) {
	for _, r := range ranges {
		if err := r.check(); err != nil {
			return nil, s.fail("read", name, err)
		}
	}
	spans := joinRanges(ranges)
	if err := s.readSpans(ctx, name, version, spans); err != nil {
		return nil, s.fail("read", name, err)
	}
	results := make([][]byte, len(ranges))
	for _, sp := range spans {
		for _, i := range sp.members {
			from, to := ranges[i].Offset-sp.Offset, ranges[i].end()-sp.Offset
			results[i] = sp.data[from:to:to]
		}
	}
	return results, nil
}

func (r Range) check() error {
	if r.Offset < 0 || r.Length < 0 || r.Length > math.MaxInt64-r.Offset {
		return fmt.Errorf("invalid range of %d bytes at offset %d", r.Length, r.Offset)
	}
	return nil
}

// A span covers ranges that lie close together.
type span struct {
	Range
	members  []int // indexes of those ranges
	allocate sync.Once
	data     []byte
}

func (sp *span) pieces(longest int64) int64 { return (sp.Length-1)/longest + 1 }

func joinRanges(ranges []Range) []*span {
	order := make([]int, 0, len(ranges))
	for i, r := range ranges {
		if r.Length > 0 {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ranges[a].Offset, ranges[b].Offset) })
	var spans []*span
	var last *span
	for _, i := range order {
		r := ranges[i]
		if last == nil || r.Offset-last.end() > wire.JoinGap {
			last = &span{Range: r}
			spans = append(spans, last)
		}
		last.Length = max(last.Length, r.end()-last.Offset)
		last.members = append(last.members, i)
	}
	return spans
}

func (s *Store) readSpans(ctx context.Context, name, version string, spans []*span) error {
	most := s.longestPiece(ctx, spans)
	if len(spans) == 1 && spans[0].Length <= most {
		return s.readPiece(ctx, name, version, spans[0], spans[0].Range)
	}
	// The longest ends last, so it goes first.
	slices.SortStableFunc(spans, func(a, b *span) int { return cmp.Compare(b.Length, a.Length) })
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(s.opts.Concurrency)
	for _, sp := range spans {
		each := (sp.Length-1)/sp.pieces(most) + 1
		for at := sp.Offset; at < sp.end(); {
			if running.Err() != nil {
				return cmp.Or(group.Wait(), ctx.Err())
			}
			piece := Range{at, min(each, sp.end()-at)}
			group.Go(func() error { return s.readPiece(running, name, version, sp, piece) })
			at = piece.end()
		}
	}
	return group.Wait()
}

// longestPiece returns the most that one request should ask for. An urgent read is
// spread over a cloud's spare connections, unless other work is using them.
func (s *Store) longestPiece(ctx context.Context, spans []*span) int64 {
	if s.dial == nil || !wire.IsUrgent(ctx) || len(s.slots) > sparesAtFirst/3 {
		return pieceSize
	}
	for most := int64(urgentPiece); most < pieceSize; most *= 2 {
		var requests int64
		for _, sp := range spans {
			requests += sp.pieces(most)
		}
		if requests <= sparesAtFirst {
			return most
		}
	}
	return pieceSize
}

func (s *Store) readPiece(ctx context.Context, name, version string, sp *span, piece Range) error {
	if err := s.acquire(ctx); err != nil {
		return err
	}
	defer s.free()
	d := s.newDownload(ctx, name, version, piece)
	defer d.disconnect()
	if err := d.connect(); err != nil {
		return err
	}
	// Lengths come from files, so allocate only what the object is known to hold.
	if sp.end() > d.size {
		return errPastEnd(sp.end(), d.size)
	}
	sp.allocate.Do(func() { sp.data = buffers.Make(ctx, int(sp.Length)) })
	return d.fill(sp.data[piece.Offset-sp.Offset:][:piece.Length])
}

// Stream reads one range of an object, pinned as in [Store.ReadRanges]. It
// resumes after a broken connection, and returns io.EOF only once it has given
// every byte. An open stream does not count against Options.Concurrency.
func (s *Store) Stream(ctx context.Context, name, version string, r Range) (io.ReadCloser, error) {
	if err := r.check(); err != nil {
		return nil, s.fail("read", name, err)
	}
	if err := s.acquire(ctx); err != nil {
		return nil, s.fail("read", name, err)
	}
	defer s.free()
	d := s.newDownload(ctx, name, version, r)
	if r.Length > 0 {
		if err := d.connect(); err != nil {
			return nil, s.fail("read", name, err)
		}
	}
	return &stream{download: d}, nil
}

type stream struct {
	download *download
	err      error // once set, it is the answer to every Read
}

func (s *stream) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.download.Read(p)
	if s.err = err; err != nil && !errors.Is(err, io.EOF) {
		s.err = s.download.store.fail("read", s.download.name, err)
	}
	return n, s.err
}

func (s *stream) Close() error {
	s.download.disconnect()
	s.err = io.ErrClosedPipe
	return nil
}
