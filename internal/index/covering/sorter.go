package covering

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/spool"
)

// A rank is the start of a record's key, which settles most comparisons.
type rank struct {
	high, low uint64
	at        uint32 // breaks ties, so that equal keys keep their order
	long      bool   // the key has more
}

const rankBytes = 24

func rankOf(r record, at int) rank {
	var start [16]byte
	key := r.key()
	copy(start[:], key)
	return rank{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:]), uint32(at), len(key) > len(start)}
}

// compare orders two ranks, given what finds their records.
func (a rank) compare(b rank, recordAt func(uint32) record) int {
	switch {
	case a.high < b.high, a.high == b.high && a.low < b.low:
		return -1
	case a.high != b.high, a.low != b.low:
		return 1
	case a.long:
		if c := bytes.Compare(recordAt(a.at).key(), recordAt(b.at).key()); c != 0 {
			return c
		}
	}
	return cmp.Compare(a.at, b.at)
}

// A cursor gives records in order, each valid until the next call, and then nil.
type cursor func() (record, error)

// A pile is records in memory.
type pile struct {
	records []byte
	ranks   []rank
}

func (p *pile) size() int64 { return int64(len(p.records) + rankBytes*len(p.ranks)) }

func (p *pile) sorted() cursor {
	recordAt := func(at uint32) record { return p.records[at:] }
	slices.SortFunc(p.ranks, func(a, b rank) int { return a.compare(b, recordAt) })
	rest := p.ranks
	return func() (record, error) {
		if len(rest) == 0 {
			return nil, nil
		}
		r := recordAt(rest[0].at)
		rest = rest[1:]
		return r[:r.size()], nil
	}
}

// A sorter sorts records in bounded memory. One pile fills while the other
// goes to disk.
type sorter struct {
	memory int64

	mu      sync.Mutex
	filling pile

	spillMu sync.Mutex
	spare   pile
	disk    spool.Buffer
	ends    []int64 // of the sorted runs on disk
}

// add is safe for concurrent use.
func (s *sorter) add(records []byte) error {
	s.mu.Lock()
	p := &s.filling
	at := len(p.records)
	for p.records = append(p.records, records...); at < len(p.records); at += record(p.records[at:]).size() {
		p.ranks = append(p.ranks, rankOf(p.records[at:], at))
	}
	if p.size() < s.memory/2 {
		s.mu.Unlock()
		return nil
	}
	s.spillMu.Lock()
	defer s.spillMu.Unlock()
	s.spare, s.filling = s.filling, pile{s.spare.records[:0], s.spare.ranks[:0]}
	s.mu.Unlock()
	next := s.spare.sorted()
	for r, _ := next(); r != nil; r, _ = next() {
		if _, err := s.disk.Write(r); err != nil {
			return err
		}
	}
	s.ends = append(s.ends, s.disk.Size())
	return nil
}

// cursors ends the adding, and returns the sorted runs.
func (s *sorter) cursors() (all []cursor) {
	s.spare = pile{}
	var start int64
	for _, end := range s.ends {
		buffer := min(max(s.memory/2/int64(len(s.ends)), 4<<10), 256<<10)
		all, start = append(all, readRun(bufio.NewReaderSize(io.NewSectionReader(&s.disk, start, end-start), int(buffer)))), end
	}
	return append(all, s.filling.sorted())
}

func readRun(in *bufio.Reader) cursor {
	return func() (record, error) {
		header, err := in.Peek(recordHeader)
		if len(header) == 0 && errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		size := record(header).size()
		if size > in.Size() {
			r := make(record, size)
			_, err := io.ReadFull(in, r)
			return r, err
		}
		r, err := in.Peek(size)
		if err == nil {
			_, err = in.Discard(size)
		}
		return r, err
	}
}

// merged yields the records of sorted cursors in order. It keeps a heap of
// ranks itself, since it runs for every row.
func merged(cursors []cursor) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		heads := make([]record, len(cursors))
		recordAt := func(at uint32) record { return heads[at] }
		var heap []rank
		var err error
		for i, next := range cursors {
			if heads[i], err = next(); err != nil {
				yield(nil, err)
				return
			} else if heads[i] != nil {
				heap = append(heap, rankOf(heads[i], i))
			}
		}
		slices.SortFunc(heap, func(a, b rank) int { return a.compare(b, recordAt) })
		for len(heap) > 0 && yield(heads[heap[0].at], nil) {
			i := int(heap[0].at)
			switch heads[i], err = cursors[i](); {
			case err != nil:
				yield(nil, err)
				return
			case heads[i] != nil:
				heap[0] = rankOf(heads[i], i)
			default:
				heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
			}
			siftDown(heap, recordAt)
		}
	}
}

func siftDown(heap []rank, recordAt func(uint32) record) {
	for parent, child := 0, 1; child < len(heap); parent, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].compare(heap[child], recordAt) < 0 {
			child++
		}
		if heap[parent].compare(heap[child], recordAt) < 0 {
			return
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
}
