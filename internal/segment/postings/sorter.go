package postings

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sort"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	bucketBits = 8
	pageSize   = 16 << 10
	spillWords = 32 << 10 // read back at once
	// A word has only the bytes that it needs, but is read and written as a full one.
	fullWord, shortestWord = 8, 5
	// spoolBuffer is how much each temporary file holds in memory.
	spoolBuffer = 1 << 20
)

// A bucket holds the hashes that share their top bits, as a stream of words.
// An odd word is a hash's next bits. An even word is twice the chunk of those that follow.
type bucket struct {
	page    []byte // being filled
	mark    uint64 // one more than the chunk of the last hash
	pages   [][]byte
	spilled []wire.Range
}

// A Sorter gathers hashes in bounded memory, and writes them as an index.
type Sorter struct {
	mu        sync.Mutex
	width     int
	wordSize  int
	memory    int64
	held      int64 // bytes in pages
	nextSpill int   // the bucket that has gone longest without spilling
	count     int64
	buckets   [1 << bucketBits]bucket
	free      [][]byte
	spill     spool.Buffer
}

// NewSorter returns a sorter for an index of at most the given Params.Width. It moves hashes
// to a temporary file whenever they take more than memory bytes. Write needs up to as
// much again, and a few tens of megabytes for parts on their way to the sink.
func NewSorter(width int, memory int64) *Sorter {
	width = Params{Width: width}.width()
	wordSize := min(max((width-bucketBits)/8+1, shortestWord), fullWord-1)
	return &Sorter{width: width, wordSize: wordSize, memory: memory, spill: spool.Buffer{Memory: spoolBuffer}}
}

// Add records that a chunk holds hashes. It is safe for concurrent use. Chunks
// may come in any order and more than once, and hashes may repeat.
func (s *Sorter) Add(chunk uint32, hashes []uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for piece := range slices.Chunk(hashes, batchPairs) {
		if s.deal(chunk, piece); s.held > s.memory {
			s.spillSome()
		}
	}
	return s.spill.Err()
}

func (s *Sorter) deal(chunk uint32, hashes []uint64) {
	var recent [1024]uint64 // catches most repeats of frequent keys
	var added, marks int64
	mark, size := uint64(chunk)+1, s.wordSize
	unused := uint(64-8*size) & 63
	for _, hash := range hashes {
		slot := &recent[hash>>32%uint64(len(recent))]
		if *slot == hash|1 {
			continue
		}
		*slot = hash | 1
		b := &s.buckets[hash>>(64-bucketBits)]
		if cap(b.page)-len(b.page) < 2*fullWord {
			s.turnPage(b)
		}
		if b.mark != mark {
			b.mark = mark
			b.put(uint64(chunk)<<1, size)
			marks++
		}
		b.put(hash<<bucketBits>>unused|1, size)
		added++
	}
	s.count += added
	s.held += int64(size) * (added + marks)
}

func (b *bucket) put(word uint64, size int) {
	n := len(b.page)
	binary.LittleEndian.PutUint64(b.page[n:n+fullWord], word)
	b.page = b.page[:n+size]
}

// turnPage starts with small pages, so that a few keys take little memory.
func (s *Sorter) turnPage(b *bucket) {
	if len(b.page) > 0 {
		b.pages = append(b.pages, b.page)
	}
	if n := len(s.free) - 1; n >= 0 {
		b.page, s.free = s.free[n], s.free[:n]
	} else {
		b.page = make([]byte, 0, min(max(4*cap(b.page), 64), pageSize))
	}
}

// spillSome frees an eighth of the memory. Buckets take turns, so those that it spills are the fullest.
func (s *Sorter) spillSome() {
	for s.held > s.memory-s.memory/8 && s.spill.Err() == nil {
		b, start := &s.buckets[s.nextSpill], s.spill.Size()
		s.nextSpill = (s.nextSpill + 1) % len(s.buckets)
		for _, page := range b.pages {
			if s.spill.Append(page); cap(page) == pageSize {
				s.free = append(s.free, page[:0])
			}
		}
		s.spill.Append(b.page)
		b.page, b.pages = b.page[:0], nil
		if n := s.spill.Size() - start; n > 0 {
			b.spilled, s.held = append(b.spilled, wire.Range{Offset: start, Length: n}), s.held-n
		}
	}
}

// Len is the number of hashes held. Most repeats within one Add are left out.
func (s *Sorter) Len() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count
}

// Close frees the sorter's memory and file.
func (s *Sorter) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.buckets[:])
	s.free = nil
	s.spill.Close()
}

// Write sorts what was added and gives it to sink as parts. renumber maps each
// chunk given to Add to its final number or to Dropped; nil changes nothing.
func (s *Sorter) Write(ctx context.Context, p Params, renumber []uint32, bloom bool, sink Sink) (Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spill.Err() != nil {
		return Result{}, s.spill.Err()
	}
	if p.width() > s.width {
		return Result{}, fmt.Errorf("postings: the sorter kept %d bits of each hash, and %d are wanted", s.width, p.width())
	}
	s.free = nil
	// Fewer workers that each hold a whole bucket beat more that reread theirs.
	room := s.memory / (2 * pairSize)
	workers := min(max(room/(s.count>>bucketBits*9/8+1), 1), int64(runtime.GOMAXPROCS(0)))
	bitsEach := max(float64(p.width())-math.Log2(float64(s.count+1)), 0) + 2.5 + float64(p.chunkBits())
	job := build{params: p, size: int64(float64(s.count) * bitsEach / 8), keys: s.count, workers: int(workers), bloom: bloom, sink: sink}
	loaders := make(chan *loader, workers) // which keep their memory from part to part
	for range workers {
		loaders <- &loader{from: s, params: p, renumber: renumber}
	}
	return job.run(ctx, func(ctx context.Context, e *encoder) error {
		l := <-loaders
		defer func() { loaders <- l }()
		l.pairs, l.limit = l.pairs[:0], int(min(max(room/workers, batchPairs), 1<<28))
		return l.encode(ctx, e)
	})
}

// A loader brings the keys of one part out of a Sorter, in order.
type loader struct {
	from     *Sorter
	params   Params
	renumber []uint32
	limit    int // of pairs

	lo, hi uint64 // the keys being loaded
	chunk  uint32 // final number of the words being read
	pairs  []pair
	sorter pairSorter
	buffer []byte
}

func (l *loader) encode(ctx context.Context, e *encoder) error {
	rest := uint(l.params.width() - bucketBits)
	for l.lo = e.part.First; l.lo <= e.part.Last; l.lo = l.hi + 1 {
		l.hi = min(e.part.Last, l.lo|(1<<rest-1))
		b := &l.from.buckets[l.lo>>rest]
		words := b.size() / int64(l.from.wordSize)
		// Small buckets share a batch. One that may pass the limit is alone.
		if int64(len(l.pairs))+words >= batchPairs {
			if err := e.add(ctx, l.sorter.sort(l.pairs)); err != nil {
				return err
			}
			l.pairs = l.pairs[:0]
		}
		l.pairs = slices.Grow(l.pairs, int(min(words, int64(l.limit))))
		if err := l.load(ctx, b); err != nil {
			return err
		}
	}
	return e.add(ctx, l.sorter.sort(l.pairs))
}

func (b *bucket) size() int64 {
	n := int64(len(b.page))
	for _, page := range b.pages {
		n += int64(len(page))
	}
	for _, r := range b.spilled {
		n += r.Length
	}
	return n
}

// load appends the bucket's pairs from lo to hi, lowering hi if they do not fit.
func (l *loader) load(ctx context.Context, b *bucket) (err error) {
	piece := int64(spillWords * l.from.wordSize)
	for _, r := range b.spilled {
		l.buffer = slices.Grow(l.buffer, spillWords*fullWord)
		for at := r.Offset; at < r.End(); at += piece {
			words := l.buffer[:min(piece, r.End()-at)]
			if _, err = l.from.spill.ReadAt(words, at); err != nil {
				return err
			}
			if err = cmp.Or(l.read(words), ctx.Err()); err != nil {
				return err
			}
		}
	}
	for _, page := range b.pages {
		if err = l.read(page); err != nil {
			return err
		}
	}
	return l.read(b.page)
}

// read takes words of the bucket that holds lo. Their capacity must reach a full word from the last.
func (l *loader) read(words []byte) (err error) {
	size, rest := l.from.wordSize, uint(l.params.width()-bucketBits)&63
	mask, extra, top := uint64(1)<<(8*size)-1, (uint(8*size)-rest)&63, l.lo>>rest<<rest
	for at := 0; at < len(words); at += size {
		word := binary.LittleEndian.Uint64(words[at:at+fullWord]) & mask
		if word&1 == 0 {
			if l.chunk, err = l.params.renumbered(uint32(word>>1), l.renumber); err != nil {
				return err
			}
		} else if key := top | word>>extra; key-l.lo <= l.hi-l.lo && l.chunk != Dropped {
			if l.pairs = append(l.pairs, pair{key, l.chunk}); len(l.pairs) >= l.limit {
				l.shed()
			}
		}
	}
	return nil
}

// shed makes room by removing duplicates, and then by leaving the higher keys
// to another pass. One key's chunks are never split, so they can raise the limit.
func (l *loader) shed() {
	l.pairs = l.sorter.sort(l.pairs)
	if half := l.limit / 2; len(l.pairs) > half {
		l.hi = l.pairs[half].key
		l.pairs = l.pairs[:sort.Search(len(l.pairs), func(i int) bool { return l.pairs[i].key > l.hi })]
		l.limit = max(l.limit, len(l.pairs)/2*3)
	}
}
