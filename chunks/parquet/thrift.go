package parquet

import (
	"errors"
	"iter"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const maxThriftDepth = 32

// A thriftReader picks fields out of Thrift's compact encoding. Unlike decoding
// into structs, it allocates by no length, builds nothing that is not wanted,
// and is not stopped by a fault in a field that nobody reads.
//
// A field that is left unread, or read as the wrong type, is skipped. After the
// first failure every method returns zero.
type thriftReader struct {
	in    thrift.BytesReader
	depth int
	err   error
}

// message stands for the outermost struct.
var message = thrift.Field{Type: thrift.STRUCT}

func (t *thriftReader) reset(data []byte) {
	if t.in == nil {
		t.in = new(thrift.CompactProtocol).NewReaderFromBytes(nil)
	}
	t.in.ResetBytes(data)
	t.depth, t.err = 0, nil
}

func (t *thriftReader) ok(err error) bool {
	if t.err == nil {
		t.err = err
	}
	return t.err == nil
}

func (t *thriftReader) int(f thrift.Field) int64 {
	switch f.Type {
	case thrift.I8:
		if n, err := t.in.ReadInt8(); t.ok(err) {
			return int64(n)
		}
	case thrift.I16, thrift.I32, thrift.I64:
		if n, err := t.in.ReadInt64(); t.ok(err) {
			return n
		}
	}
	return 0
}

func (t *thriftReader) bytes(f thrift.Field) []byte {
	if f.Type == thrift.BINARY {
		if b, err := t.in.ReadBytes(); t.ok(err) {
			return b
		}
	}
	return nil
}

// fields yields the fields of a struct. The loop must not be left early.
func (t *thriftReader) fields(of thrift.Field) iter.Seq[thrift.Field] {
	return func(yield func(thrift.Field) bool) {
		for id := int16(0); of.Type == thrift.STRUCT; {
			f, err := t.in.ReadField()
			if !t.ok(err) || f.Type == thrift.STOP {
				return
			}
			if f.Delta {
				f.ID += id
			}
			id = f.ID
			before := t.in.BytesRead()
			if !yield(f) {
				return
			}
			if t.in.BytesRead() == before {
				t.skip(f)
			}
		}
	}
}

// elements yields the elements of a list. The loop must not be left early.
func (t *thriftReader) elements(of thrift.Field) iter.Seq[thrift.Field] {
	return func(yield func(thrift.Field) bool) {
		if of.Type != thrift.LIST && of.Type != thrift.SET {
			return
		}
		list, err := t.in.ReadList()
		for f := elementOf(list.Type); t.ok(err) && list.Size > 0; list.Size-- {
			before := t.in.BytesRead()
			if !yield(f) {
				return
			}
			if t.in.BytesRead() == before {
				t.skip(f)
			}
		}
	}
}

// elementOf allows for booleans, which take a byte in a container and none in a struct.
func elementOf(kind thrift.Type) thrift.Field {
	if kind == thrift.TRUE || kind == thrift.FALSE {
		kind = thrift.I8
	}
	return thrift.Field{Type: kind}
}

func (t *thriftReader) skip(f thrift.Field) {
	if t.depth == maxThriftDepth {
		t.ok(errors.New("it is nested too deeply"))
		return
	}
	t.depth++
	switch f.Type {
	case thrift.TRUE, thrift.FALSE:
	case thrift.I8, thrift.I16, thrift.I32, thrift.I64:
		t.int(f)
	case thrift.DOUBLE:
		_, err := t.in.ReadFloat64()
		t.ok(err)
	case thrift.BINARY:
		t.bytes(f)
	case thrift.LIST, thrift.SET:
		t.elements(f)(unread)
	case thrift.STRUCT:
		t.fields(f)(unread)
	case thrift.MAP:
		for pairs, err := t.in.ReadMap(); t.ok(err) && pairs.Size > 0; pairs.Size-- {
			t.skip(elementOf(pairs.Key))
			t.skip(elementOf(pairs.Value))
		}
	default:
		t.ok(errors.New("a field has an unknown type"))
	}
	t.depth--
}

func unread(thrift.Field) bool { return true }
