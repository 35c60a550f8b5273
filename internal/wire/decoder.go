package wire

import "encoding/binary"

// A Decoder reads fields from bytes. After the first failure every method
// returns zero, so a caller checks Err once, at the end.
type Decoder struct {
	rest []byte
	err  error
}

// NewDecoder returns a decoder whose results share data.
func NewDecoder(data []byte) *Decoder { return &Decoder{rest: data} }

// Err returns the first failure, which wraps ErrCorrupt.
func (d *Decoder) Err() error { return d.err }

// Len is the number of bytes left.
func (d *Decoder) Len() int { return len(d.rest) }

// Fail records a failure that the caller found.
func (d *Decoder) Fail(reason string) {
	if d.err == nil {
		d.rest, d.err = nil, Corrupt("%s", reason)
	}
}

// Take reads the next n bytes.
func (d *Decoder) Take(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail("a field passes the end")
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

// Byte reads one byte.
func (d *Decoder) Byte() byte {
	if b := d.Take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Uint32 reads four bytes in little-endian order.
func (d *Decoder) Uint32() uint32 {
	if b := d.Take(4); len(b) == 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// Uint64 reads eight bytes in little-endian order.
func (d *Decoder) Uint64() uint64 {
	if b := d.Take(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads an unsigned varint.
func (d *Decoder) Uvarint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.Fail("bad varint")
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// Varint reads a zigzag varint.
func (d *Decoder) Varint() int64 {
	v := d.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Size reads an unsigned varint that is an offset or a length. It is small
// enough that adding a few cannot overflow.
func (d *Decoder) Size() int64 {
	v := d.Uvarint()
	if v > 1<<60 {
		d.Fail("a size is out of range")
		return 0
	}
	return int64(v)
}

// Count reads the number of items that follow. Each must take at least a
// byte, which makes the result safe to allocate by.
func (d *Decoder) Count() int {
	n := d.Uvarint()
	if n > uint64(len(d.rest)) {
		d.Fail("a count passes the end")
		return 0
	}
	return int(n)
}

// Bytes reads what AppendBytes wrote.
func (d *Decoder) Bytes() []byte { return d.Take(d.Count()) }
