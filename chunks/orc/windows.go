package orc

import (
	"context"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// roundBytes is about how much of a stripe one round trip fetches. At most
// three rounds are held: one being decoded, one waiting and one on its way.
const roundBytes = 8 << 20

// smallestWindow is the gap that a File may fetch between two ranges. Streams that
// left smaller ones would have the whole stripe fetched in every round.
const smallestWindow = wire.JoinGap

// windows fetches a stripe's streams side by side, one round ahead of their
// decoding. Streams are used up together, so each has a share of every round in
// proportion to its length.
type windows struct {
	ctx     context.Context
	cancel  context.CancelFunc
	file    chunks.File
	feeds   []*feed
	byRange map[wire.Range]*feed
	coming  chan round // nil if no round is on its way
}

type feed struct {
	rest   wire.Range // not yet asked for
	window int64
	ready  [][]byte
}

type round struct {
	feeds []*feed
	parts [][]byte
	err   error
}

func newWindows(ctx context.Context, f chunks.File, ranges []wire.Range, perRound int64) *windows {
	w := &windows{file: f, byRange: make(map[wire.Range]*feed, len(ranges))}
	w.ctx, w.cancel = context.WithCancel(ctx)
	rounds := totalLength(ranges)/perRound + 1
	least := min(smallestWindow, perRound/8)
	for _, r := range ranges {
		window := max(r.Length/rounds+1, least)
		if r.Length-window <= least {
			window = max(window, r.Length)
		}
		w.byRange[r] = &feed{rest: r, window: window}
		w.feeds = append(w.feeds, w.byRange[r])
	}
	return w
}

// open is an opener for the ranges that newWindows was given.
func (w *windows) open(r wire.Range) func() ([]byte, error) {
	f := w.byRange[r]
	return func() ([]byte, error) {
		for len(f.ready) == 0 {
			if w.coming == nil {
				w.request()
			}
			arrived := <-w.coming
			if w.coming = nil; arrived.err != nil {
				return nil, arrived.err
			}
			for i, fed := range arrived.feeds {
				fed.ready = append(fed.ready, arrived.parts[i])
			}
			w.request()
		}
		part := f.ready[0]
		f.ready[0], f.ready = nil, f.ready[1:]
		return part, nil
	}
}

// request starts a round for the feeds that have room, if there are any.
func (w *windows) request() {
	var next round
	var ranges []wire.Range
	for _, f := range w.feeds {
		if n := min(f.window, f.rest.Length); n > 0 && len(f.ready) <= 1 {
			next.feeds, ranges = append(next.feeds, f), append(ranges, wire.Range{Offset: f.rest.Offset, Length: n})
			f.rest = wire.Range{Offset: f.rest.Offset + n, Length: f.rest.Length - n}
		}
	}
	if ranges == nil {
		return
	}
	coming := make(chan round, 1)
	w.coming = coming
	go func() {
		next.parts, next.err = w.file.ReadRanges(w.ctx, ranges)
		coming <- next
	}()
}

// close stops any round that is on its way.
func (w *windows) close() {
	if w.cancel(); w.coming != nil {
		<-w.coming
	}
}
