package parquet

import (
	"errors"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	nestedBlock = 512 // entries that a leaf of a nested column decodes at once
	valueBytes  = 64  // about the memory of a value.Value
)

var errLevels = errors.New("its levels do not fit the schema or the other columns")

// more reports whether a leaf of a nested column has another entry.
func (l *leaf) more() (bool, error) {
	if l.next < len(l.reps) {
		return true, nil
	}
	n, err := l.available()
	if n == 0 {
		return false, err
	}
	return true, l.decode(min(n, nestedBlock))
}

// expect checks that there is another entry, and that it repeats at the given level.
func (l *leaf) expect(rep int32) error {
	if l.next == len(l.reps) {
		if more, err := l.more(); err != nil {
			return err
		} else if !more {
			return l.endedEarly()
		}
	}
	if l.reps[l.next] != rep {
		return l.fault(errLevels)
	}
	return nil
}

func (l *leaf) take() {
	if l.used.pages.End() != l.page.at.End() {
		l.use()
	}
	l.next++
}

// An assembler builds nested values from the entries of their leaves. A row
// may cross pages, so it copies what it takes, into memory that lasts a batch.
type assembler struct {
	leaves []*leaf       // by their number in the schema
	stack  []value.Value // the items of values that are being built
	items  []value.Value
	bytes  []byte

	batch, row load
}

// A load counts what values hold.
type load struct{ values, bytes int }

func (a *assembler) startBatch() {
	a.items, a.bytes, a.batch, a.row = a.items[:0], a.bytes[:0], load{}, load{}
}

// endRow reports whether the batch has room for another row.
func (a *assembler) endRow() bool {
	a.batch, a.row = load{a.batch.values + a.row.values, a.batch.bytes + a.row.bytes}, load{}
	return a.batch.values*valueBytes+a.batch.bytes < batchBytes
}

// build reads one value, whose first entries repeat at the given level.
func (a *assembler) build(s *shape, rep int32) (value.Value, error) {
	first := a.leaves[s.first]
	if err := first.expect(rep); err != nil {
		return value.Value{}, err
	}
	if a.row.values++; a.row.values > maxRowValues || a.row.bytes > maxRowBytes {
		return value.Value{}, first.fault(fmt.Errorf("a row passes the limit of %d nested values or %d bytes in them", maxRowValues, maxRowBytes))
	}
	base := len(a.stack)
	switch def := first.defs[first.next]; {
	case def < s.def:
		return value.Value{}, a.skip(s, rep, s.def)
	case s.parts == nil:
		return a.scalar(first), nil
	case s.repeated == nil:
		err := a.pushParts(s, rep)
		return value.OfStruct(s.names, a.pop(base)), err
	case def < s.repeated.def:
		return s.collection(nil), a.skip(s, rep, s.repeated.def)
	}
	for ; ; rep = s.repeated.rep {
		if err := a.pushParts(s, rep); err != nil {
			return value.Value{}, err
		}
		if more, err := first.more(); err != nil || !more || first.reps[first.next] != s.repeated.rep {
			return s.collection(a.pop(base)), err
		}
	}
}

func (s *shape) collection(items []value.Value) value.Value {
	if s.typ.Kind == value.Map {
		return value.OfMap(items)
	}
	return value.OfList(items)
}

func (a *assembler) pushParts(s *shape, rep int32) error {
	for _, part := range s.parts {
		v, err := a.build(part, rep)
		if err != nil {
			return err
		}
		a.stack = append(a.stack, v)
	}
	return nil
}

func (a *assembler) pop(base int) []value.Value {
	items := keep(&a.items, a.stack[base:])
	a.stack = a.stack[:base]
	return items
}

// skip takes the one entry that each leaf has for a NULL or empty value.
func (a *assembler) skip(s *shape, rep, below int32) error {
	for _, l := range a.leaves[s.first:s.end] {
		if err := l.expect(rep); err != nil {
			return err
		}
		if l.defs[l.next] >= below {
			return l.fault(errLevels)
		}
		l.take()
	}
	return nil
}

func (a *assembler) scalar(l *leaf) value.Value {
	v := l.block.At(l.next)
	l.take()
	if a.row.bytes += len(v.Bytes()); l.block.Offsets != nil {
		return value.OfBytes(v.Kind(), keep(&a.bytes, v.Bytes()))
	}
	return v
}

// keep copies items to an arena. A full arena is replaced, and lives on in what it gave out.
func keep[T any](arena *[]T, items []T) []T {
	if len(items) > cap(*arena)-len(*arena) {
		*arena = make([]T, 0, max(len(items), min(2*cap(*arena), 1<<20), 256))
	}
	start := len(*arena)
	*arena = append(*arena, items...)
	return (*arena)[start:len(*arena):len(*arena)]
}
