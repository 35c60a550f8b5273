package covering

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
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

// compare orders two ranks of the given records.
func (a rank) compare(b rank, records record) int {
	switch {
	case a.high < b.high, a.high == b.high && a.low < b.low:
		return -1
	case a.high != b.high, a.low != b.low:
		return 1
	case a.long:
		return cmp.Or(compareKeys(records[a.at:], records[b.at:]), cmp.Compare(a.at, b.at))
	}
	return cmp.Compare(a.at, b.at)
}

// A cursor gives records in order, each valid until the next call.
type cursor = syncx.Cursor[record]

// A pile is records in memory.
type pile struct {
	records []byte
	ranks   []rank
}

func (p *pile) size() int64 { return int64(len(p.records) + rankBytes*len(p.ranks)) }

func (p *pile) sorted() cursor {
	slices.SortFunc(p.ranks, func(a, b rank) int { return a.compare(b, p.records) })
	rest := p.ranks
	return func() (record, bool, error) {
		if len(rest) == 0 {
			return nil, false, nil
		}
		r := record(p.records[rest[0].at:])
		rest = rest[1:]
		return r[:r.size()], true, nil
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
	for r, ok, _ := next(); ok; r, ok, _ = next() {
		s.disk.Append(r)
	}
	s.ends = append(s.ends, s.disk.Size())
	return s.disk.Err()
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
	var r record
	return func() (record, bool, error) {
		header, err := in.Peek(recordHeader)
		if len(header) == 0 && errors.Is(err, io.EOF) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		size := record(header).size()
		r = slices.Grow(r[:0], size)[:size]
		_, err = io.ReadFull(in, r)
		return r, true, err
	}
}

func compareKeys(a, b record) int { return bytes.Compare(a.key(), b.key()) }
