package text

import (
	"context"
	"io"
	"iter"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const pieceBytes = 4 << 20

// pieces reads a long range through several connections, a wave ahead of its reader. Most of a long
// compressed run is only decompressed and skipped, which is faster than one connection brings it.
type pieces struct {
	next func() ([]byte, error, bool)
	stop func()
	rest []byte // of the current piece
	err  error
}

func openPieces(ctx context.Context, f chunks.File, whole wire.Range) *pieces {
	ranges := func(context.Context) iter.Seq2[wire.Range, error] {
		return func(yield func(wire.Range, error) bool) {
			for at := whole.Offset; at < whole.End(); at += pieceBytes {
				if !yield(wire.Range{Offset: at, Length: min(pieceBytes, whole.End()-at)}, nil) {
					return
				}
			}
		}
	}
	p, ctx := new(pieces), wire.WithUrgency(ctx, false) // the pieces need no further dividing
	p.next, p.stop = iter.Pull2(syncx.MapInOrder(ctx, waveBytes/pieceBytes, ranges, func(ctx context.Context, r wire.Range) ([]byte, error) {
		parts, err := f.ReadRanges(ctx, []wire.Range{r})
		if err != nil {
			return nil, err
		}
		return parts[0], nil
	}))
	return p
}

func (p *pieces) Read(into []byte) (int, error) {
	if len(p.rest) == 0 && p.err == nil {
		var more bool
		if p.rest, p.err, more = p.next(); !more {
			p.err = io.EOF
		}
	}
	n := copy(into, p.rest)
	p.rest = p.rest[n:]
	return n, p.err
}

func (p *pieces) Close() error {
	p.stop()
	return nil
}
