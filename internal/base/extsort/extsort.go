// Package extsort sorts records by their keys in bounded memory, spilling to a temporary file.
package extsort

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
	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

// A Record is the end of its key, its own size, the key, and a body.
type Record []byte

const recordHeader = 4 + 4

// Begin appends the start of a record. The caller appends the key, calls EndKey, appends the body, and calls End.
func Begin(dst []byte) []byte { return append(dst, make([]byte, recordHeader)...) }

// EndKey and End are given all that there is so far of a record.
func (r Record) EndKey() { binary.LittleEndian.PutUint32(r, uint32(len(r))) }
func (r Record) End()    { binary.LittleEndian.PutUint32(r[4:], uint32(len(r))) }

// Append appends a whole record.
func Append(dst, key, body []byte) []byte {
	start := len(dst)
	dst = append(Begin(dst), key...)
	Record(dst[start:]).EndKey()
	dst = append(dst, body...)
	Record(dst[start:]).End()
	return dst
}

func (r Record) keyEnd() int  { return int(binary.LittleEndian.Uint32(r)) }
func (r Record) Size() int    { return int(binary.LittleEndian.Uint32(r[4:])) }
func (r Record) Key() []byte  { return r[recordHeader:r.keyEnd()] }
func (r Record) Body() []byte { return r[r.keyEnd():r.Size()] }

// A rank is the start of a record's key, which settles most comparisons.
type rank struct {
	high, low uint64
	at        uint32 // breaks ties, so that equal keys keep their order
	long      bool   // the key has more
}

const rankBytes = 24

func rankOf(r Record, at int) rank {
	var start [16]byte
	key := r.Key()
	copy(start[:], key)
	return rank{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:]), uint32(at), len(key) > len(start)}
}

// compare orders two ranks of the given records.
func (a rank) compare(b rank, records Record) int {
	switch {
	case a.high < b.high, a.high == b.high && a.low < b.low:
		return -1
	case a.high != b.high, a.low != b.low:
		return 1
	case a.long:
		return cmp.Or(CompareKeys(records[a.at:], records[b.at:]), cmp.Compare(a.at, b.at))
	}
	return cmp.Compare(a.at, b.at)
}

// A cursor gives records in order, each valid until the next call.
type cursor = syncx.Cursor[Record]

// A pile is records in memory.
type pile struct {
	records []byte
	ranks   []rank
}

func (p *pile) size() int64 { return int64(len(p.records) + rankBytes*len(p.ranks)) }

func (p *pile) sorted() cursor {
	slices.SortFunc(p.ranks, func(a, b rank) int { return a.compare(b, p.records) })
	rest := p.ranks
	return func() (Record, bool, error) {
		if len(rest) == 0 {
			return nil, false, nil
		}
		r := Record(p.records[rest[0].at:])
		rest = rest[1:]
		return r[:r.Size()], true, nil
	}
}

// A Sorter sorts records in bounded memory. One pile fills while the other
// goes to disk.
type Sorter struct {
	Memory int64

	mu      sync.Mutex
	filling pile

	spillMu sync.Mutex
	spare   pile
	disk    spool.Buffer
	ends    []int64 // of the sorted runs on disk
}

// Add takes any number of records, one after another. It is safe for concurrent use.
func (s *Sorter) Add(records []byte) error {
	s.mu.Lock()
	p := &s.filling
	at := len(p.records)
	for p.records = append(p.records, records...); at < len(p.records); at += Record(p.records[at:]).Size() {
		p.ranks = append(p.ranks, rankOf(p.records[at:], at))
	}
	if p.size() < s.Memory/2 {
		s.mu.Unlock()
		return nil
	}
	s.spillMu.Lock()
	defer s.spillMu.Unlock()
	s.spare, s.filling = s.filling, pile{s.spare.records[:0], s.spare.ranks[:0]}
	s.mu.Unlock()
	s.disk.Memory = int(min(s.Memory/2, 8<<20))
	next := s.spare.sorted()
	for r, ok, _ := next(); ok; r, ok, _ = next() {
		s.disk.Append(r)
	}
	s.ends = append(s.ends, s.disk.Size())
	return s.disk.Err()
}

// Sorted ends the adding, and yields the records, each valid until the next. Equal keys keep their order.
func (s *Sorter) Sorted() iter.Seq2[Record, error] {
	var all []cursor
	s.spare = pile{}
	var start int64
	for _, end := range s.ends {
		buffer := min(max(s.Memory/2/int64(len(s.ends)), 4<<10), 256<<10)
		all, start = append(all, readRun(bufio.NewReaderSize(io.NewSectionReader(&s.disk, start, end-start), int(buffer)))), end
	}
	return syncx.MergeCursors(append(all, s.filling.sorted()), CompareKeys)
}

// Close frees the sorter's memory and its file.
func (s *Sorter) Close() {
	s.disk.Close()
	s.filling, s.spare = pile{}, pile{}
}

func readRun(in *bufio.Reader) cursor {
	var r Record
	return func() (Record, bool, error) {
		header, err := in.Peek(recordHeader)
		if len(header) == 0 && errors.Is(err, io.EOF) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		size := Record(header).Size()
		r = slices.Grow(r[:0], size)[:size]
		_, err = io.ReadFull(in, r)
		return r, true, err
	}
}

// CompareKeys orders two records.
func CompareKeys(a, b Record) int { return bytes.Compare(a.Key(), b.Key()) }
