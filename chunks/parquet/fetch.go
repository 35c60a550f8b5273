package parquet

import (
	"context"
	"sync"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	// A file of up to smallFile bytes is read at once, by the calling goroutine.
	smallFile = 16 << 20

	// A larger one is read in windows. The columns of a row group share
	// windowBytes in proportion to their sizes, so all cover about the same rows.
	windowBytes = 4 << 20
	minWindow   = 128 << 10
	aheadBytes  = 16 << 20 // of windows that are asked for before they are needed
	maxRequests = 32

	aheadPageBytes = 16 << 20 // of pages that are decompressed before they are needed
	minAheadPage   = 8 << 10  // a smaller one is not worth a goroutine

	// Early parquet-mr left the dictionary's header out of a column chunk's length.
	overrun = 100
)

// A fetcher gives a scan the column chunks of each row group in turn.
type fetcher struct {
	ctx     context.Context
	cancel  context.CancelFunc
	file    chunks.File
	dataEnd int64
	slots   chan struct{} // nil for a small file
	running sync.WaitGroup

	leaves []*leaf
	groups []rowGroup // not yet asked for
	queue  []*opening
	queued int64 // the sum of their weights
}

type request struct {
	done  sync.WaitGroup
	parts [][]byte
	err   error
}

// An opening is a request for the first window of each column of some row groups.
type opening struct {
	*request
	groups int
	weight int64 // about the bytes of those groups
}

func newFetcher(ctx context.Context, f chunks.File, dataEnd int64, groups []rowGroup, leaves []*leaf) *fetcher {
	fetch := &fetcher{file: f, dataEnd: dataEnd, leaves: leaves, groups: groups}
	if fetch.ctx, fetch.cancel = context.WithCancel(ctx); f.Size() > smallFile {
		fetch.slots = make(chan struct{}, maxRequests)
	}
	return fetch
}

func (f *fetcher) start(ranges ...wire.Range) *request {
	r := new(request)
	if f.slots == nil {
		r.parts, r.err = f.file.ReadRanges(f.ctx, ranges)
		return r
	}
	r.done.Add(1)
	f.running.Go(func() {
		defer r.done.Done()
		f.slots <- struct{}{}
		if r.err = f.ctx.Err(); r.err == nil {
			r.parts, r.err = f.file.ReadRanges(f.ctx, ranges)
		}
		<-f.slots
	})
	return r
}

func (f *fetcher) chosenBytes(group rowGroup) (total int64) {
	for _, l := range f.leaves {
		total += group.columns[l.number()].Length
	}
	return total
}

// window returns how much of a column to ask for at once, out of a group's total.
func (f *fetcher) window(c columnChunk, total int64) int64 {
	if f.slots == nil || total <= windowBytes {
		return c.Length
	}
	return min(c.Length, max(minWindow, c.Length/(total/windowBytes+1)+1))
}

// openAhead asks for the coming row groups, several at a time if they are small.
func (f *fetcher) openAhead() {
	most := int64(windowBytes)
	if f.slots == nil {
		most = smallFile
	}
	for len(f.groups) > 0 && (len(f.queue) == 0 || f.slots != nil && f.queued < aheadBytes) {
		var ranges []wire.Range
		o, end := new(opening), int64(0)
		for ; len(f.groups) > 0 && o.weight < most; f.groups, o.groups = f.groups[1:], o.groups+1 {
			total := f.chosenBytes(f.groups[0])
			for _, l := range f.leaves {
				c := f.groups[0].columns[l.number()]
				ranges = append(ranges, wire.Range{Offset: c.Offset, Length: f.window(c, total)})
				o.weight += c.Length + min(max(0, c.Offset-end), wire.JoinGap)
				end = c.End()
			}
		}
		o.request = f.start(ranges...)
		f.queue, f.queued = append(f.queue, o), f.queued+o.weight
	}
}

// open turns the leaves to the next row group, which must be the given one.
func (f *fetcher) open(group rowGroup) error {
	if len(f.leaves) == 0 {
		return nil
	}
	f.openAhead()
	o := f.queue[0]
	if o.done.Wait(); o.err != nil {
		return o.err
	}
	parts := o.parts[:len(f.leaves)]
	o.parts, o.groups = o.parts[len(parts):], o.groups-1
	if o.groups == 0 {
		f.queue[0], f.queue, f.queued = nil, f.queue[1:], f.queued-o.weight
		f.openAhead()
	}
	var windows int64
	for _, part := range parts {
		windows += int64(len(part))
	}
	for i, l := range f.leaves {
		c, window := group.columns[l.number()], int64(len(parts[i]))
		l.dropDictionary()
		l.start(stream{
			buffered: parts[i], offset: c.Offset, end: c.End(), limit: min(c.End()+overrun, f.dataEnd),
			fetcher: f, asked: c.Offset + window, window: window, depth: int(min(4, max(1, aheadBytes/windows))),
		}, c.codec, c.entries)
		if f.slots != nil {
			l.pages.pageAllowance = aheadPageBytes / int64(len(f.leaves))
			l.pages.askAhead()
		}
	}
	clear(parts)
	return nil
}

// A stream is a run of a file's bytes. It has them all, or has a fetcher.
type stream struct {
	buffered []byte // starts at offset
	spare    []byte // follows buffered
	offset   int64
	end      int64 // where the pages should end
	limit    int64 // where they must

	fetcher       *fetcher
	pending       []*request
	asked         int64 // where the last of those ends
	window        int64
	depth         int
	pageAllowance int64 // the largest page that may be decompressed ahead
}

func streamOf(data []byte, offset int64) stream {
	end := offset + int64(len(data))
	return stream{buffered: data, offset: offset, end: end, limit: end}
}

func (s *stream) askUntil(end int64) {
	s.pending = append(s.pending, s.fetcher.start(wire.Range{Offset: s.asked, Length: end - s.asked}))
	s.asked = end
}

func (s *stream) askAhead() {
	for len(s.pending) < s.depth && s.asked < s.end {
		s.askUntil(min(s.asked+s.window, s.end))
	}
}

// peek returns at least the next n bytes, or all that are left.
func (s *stream) peek(n int) ([]byte, error) {
	n = int(min(int64(n), s.limit-s.offset))
	for joining := false; len(s.buffered) < n; {
		if len(s.spare) == 0 {
			if end := s.offset + int64(n); end > s.asked {
				s.askUntil(end)
			}
			next := s.pending[0]
			if next.done.Wait(); next.err != nil {
				return nil, next.err
			}
			s.spare, s.pending[0], s.pending = next.parts[0], nil, s.pending[1:]
			s.askAhead()
		}
		if len(s.buffered) == 0 {
			s.buffered, s.spare = s.spare, nil
			continue
		}
		if !joining {
			s.buffered, joining = append(make([]byte, 0, n), s.buffered...), true
		}
		moved := min(len(s.spare), n-len(s.buffered))
		s.buffered, s.spare = append(s.buffered, s.spare[:moved]...), s.spare[moved:]
	}
	return s.buffered, nil
}

// take returns the next n bytes, which must be within the limit.
func (s *stream) take(n int) ([]byte, error) {
	data, err := s.peek(n)
	if err != nil {
		return nil, err
	}
	if s.buffered, s.offset = data[n:], s.offset+int64(n); len(s.buffered) == 0 {
		s.buffered = nil // an empty slice would keep its memory alive
	}
	return data[:n], nil
}
