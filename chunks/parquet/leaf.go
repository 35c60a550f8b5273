package parquet

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A leaf decodes one leaf column into entries: values, and the levels that
// stand for NULLs and empty lists. A block of entries never crosses a page, so
// it has one encoding and is no larger than the page.
type leaf struct {
	pages pageReader
	ahead chan loadedPage // the next page, if it is being loaded

	page                   page
	undecoded              int // entries of the page
	repDecoder, defDecoder hybrid
	decoder                valueDecoder
	dictionary             dictionary

	// The block that was decoded last. Only leaves of nested columns keep its
	// levels, and take its entries one at a time.
	block      value.Vector
	nested     bool
	reps, defs []int32
	next       int
	nulls      []bool
	store      store

	used span // by the current chunk
}

type loadedPage struct {
	page page
	err  error
}

var leafPool = sync.Pool{New: func() any { return new(leaf) }}

func newLeaf(column *node, nested bool, held *atomic.Int64) *leaf {
	l := leafPool.Get().(*leaf)
	l.pages.column, l.pages.held, l.nested = column, held, nested
	return l
}

// recycle keeps the leaf's buffers for another file.
func (l *leaf) recycle() {
	l.start(stream{}, 0, 0)
	l.dropDictionary()
	l.block, l.used, l.pages.column, l.store.data = value.Vector{}, span{}, nil, nil
	leafPool.Put(l)
}

// start turns to the pages in a stream, which end after so many entries.
func (l *leaf) start(s stream, codec format.CompressionCodec, entries int64) {
	if l.ahead != nil {
		unwanted, _ := l.nextPage()
		l.pages.release(&unwanted)
	}
	l.closePage()
	l.pages.stream, l.pages.codec, l.pages.entries = s, codec, entries
}

func (l *leaf) closePage() {
	l.pages.release(&l.page)
	l.decoder.release()
	l.repDecoder, l.defDecoder = hybrid{}, hybrid{}
	l.undecoded, l.next, l.reps, l.defs = 0, 0, l.reps[:0], l.defs[:0]
}

func (l *leaf) dropDictionary() {
	l.pages.release(&l.dictionary.page)
	l.dictionary = dictionary{}
}

func (l *leaf) nextPage() (page, error) {
	if l.ahead == nil {
		return l.pages.next()
	}
	loaded := <-l.ahead
	l.ahead = nil
	return loaded.page, loaded.err
}

// loadAhead decompresses the next page while this one is used, if the stream
// has room for a page like it.
func (l *leaf) loadAhead(like *page) {
	if like.size >= minAheadPage && like.size <= l.pages.pageAllowance && l.pages.entries > 0 {
		ahead := make(chan loadedPage, 1)
		l.ahead = ahead
		go func() {
			p, err := l.pages.next()
			ahead <- loadedPage{p, err}
		}()
	}
}

// available returns how many entries the next block can have: 0 at the end.
func (l *leaf) available() (int, error) {
	for l.undecoded == 0 {
		l.closePage()
		p, err := l.nextPage()
		if err != nil || p.at.Length == 0 {
			return 0, err
		}
		l.loadAhead(&p)
		if l.page = p; p.kind == format.DictionaryPage {
			err = l.openDictionary()
		} else {
			err = l.openData()
		}
		if err != nil {
			return 0, l.fault(err)
		}
	}
	return min(l.undecoded, l.decoder.step), nil
}

func (l *leaf) fault(cause error) error { return l.pages.fault(l.page.at.Offset, cause) }

func (l *leaf) endedEarly() error {
	return l.pages.fault(l.pages.offset, errors.New("the column ends before its rows do"))
}

func (l *leaf) openDictionary() error {
	l.dropDictionary()
	return l.dictionary.load(l.pages.column, &l.page)
}

func (l *leaf) openData() (err error) {
	p, column := &l.page, l.pages.column
	body := p.body
	if p.kind == format.DataPageV2 {
		l.repDecoder.reset(p.levels[:p.repBytes], bits.Len32(uint32(column.rep)))
		l.defDecoder.reset(p.levels[p.repBytes:], bits.Len32(uint32(column.def)))
	} else {
		if body, err = cutLevels(&l.repDecoder, body, column.rep, p.repEncoding, p.entries); err != nil {
			return err
		}
		if body, err = cutLevels(&l.defDecoder, body, column.def, p.defEncoding, p.entries); err != nil {
			return err
		}
	}
	l.undecoded = int(p.entries)
	return l.decoder.reset(column, p.encoding, body, p.entries)
}

// cutLevels gives a decoder the levels at the front of a version 1 page.
func cutLevels(h *hybrid, body []byte, highest int32, encoding format.Encoding, entries int64) ([]byte, error) {
	width := bits.Len32(uint32(highest))
	switch {
	case highest == 0:
		return body, nil
	case encoding == format.RLE:
		levels, rest, err := cutPrefixed(body)
		h.reset(levels, width)
		return rest, err
	case encoding == format.BitPacked:
		size := min((entries*int64(width)+7)/8, int64(len(body)))
		*h = hybrid{data: body[:size], width: width, highFirst: true}
		return body[size:], nil
	}
	return nil, fmt.Errorf("encoding %d (%v) is not supported for levels", encoding, encoding)
}

// decode makes a block of the next n entries, which must be available.
func (l *leaf) decode(n int) error {
	l.undecoded, l.next = l.undecoded-n, 0
	present, err := l.decodeLevels(n)
	if err == nil {
		err = l.decodeValues(present)
	}
	if err != nil {
		return l.fault(err)
	}
	if present < n {
		l.store.spread(&l.block, l.nulls)
	}
	return nil
}

// decodeLevels returns how many of n entries are values. Unless all are, it sets nulls.
func (l *leaf) decodeLevels(n int) (present int, err error) {
	column := l.pages.column
	if !l.nested && (column.def == 0 || l.defDecoder.skipRepeats(column.def, n)) {
		return n, nil
	}
	if l.nested {
		if l.reps, err = readLevels(&l.repDecoder, l.reps, n, column.rep); err != nil {
			return 0, err
		}
	}
	if l.defs, err = readLevels(&l.defDecoder, l.defs, n, column.def); err != nil {
		return 0, err
	}
	l.nulls = resize(l.nulls, n)
	nulls, highest := l.nulls, column.def
	for i, def := range l.defs {
		if def > highest {
			return 0, errLevels
		}
		if nulls[i] = def != highest; def == highest {
			present++
		}
	}
	return present, nil
}

func readLevels(h *hybrid, dst []int32, n int, highest int32) ([]int32, error) {
	if dst = resize(dst, n); highest == 0 {
		clear(dst)
		return dst, nil
	}
	return dst, h.read(dst)
}

func (l *leaf) decodeValues(n int) (err error) {
	s := &l.store
	if n > 0 && isDictionary(l.decoder.encoding) {
		s.codes = resize(s.codes, n)
		if err = l.decoder.runs.read(s.codes); err == nil {
			l.block, err = l.dictionary.lookUp(l.pages.column, s)
		}
	} else if err = l.decoder.read(s, n); err == nil {
		l.block, err = s.convert(l.pages.column)
	}
	return err
}

// position returns how many of the page's entries have been taken.
func (l *leaf) position() int64 {
	return l.page.entries - int64(l.undecoded+len(l.reps)-l.next)
}

// use adds the page to the current chunk. It is called before entries are taken.
func (l *leaf) use() {
	at, used := l.page.at, &l.used
	if used.pages.Length == 0 {
		*used = span{pages: wire.Range{Offset: at.Offset}, skip: l.position()}
	}
	used.pages.Length = at.End() - used.pages.Offset
	if isDictionary(l.decoder.encoding) && l.dictionary.page.at.Offset < used.pages.Offset {
		used.dictionary = l.dictionary.page.at
	}
}
