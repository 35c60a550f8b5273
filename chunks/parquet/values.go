package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	plainencoding "github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A store holds a batch of one column's values, and is reused for the next.
// Values are first decoded to ints (floats as their bits), or to offsets and data.
type store struct {
	ints    []int64
	offsets []uint32
	data    []byte // is part of a page, or of copied
	copied  []byte
	floats  []float64
	values  []value.Value
	codes   []int32
}

// A valueDecoder decodes the values of one page, which leave out NULLs.
type valueDecoder struct {
	column   *node
	encoding format.Encoding
	data     []byte
	step     int // the most values to read at once, so that a batch stays small

	runs              hybrid
	lengths, prefixes *deltas // lengths also holds DELTA_BINARY_PACKED numbers
	previous          []byte  // the value that the next one shares a prefix with
	shared            []int64
	joined            *[]byte // BYTE_STREAM_SPLIT, made plain
}

func isDictionary(e format.Encoding) bool {
	return e == format.RLEDictionary || e == format.PlainDictionary //nolint:staticcheck // old files have it
}

func (d *valueDecoder) release() {
	buffers.Put(d.joined)
	*d = valueDecoder{shared: d.shared, previous: d.previous[:0]}
}

// reset starts on a page of at most the given number of values.
func (d *valueDecoder) reset(column *node, encoding format.Encoding, data []byte, most int64) (err error) {
	d.release()
	if len(data) == 0 { // a page of NULLs may leave out even its encoding's header
		encoding = format.Plain
	}
	d.column, d.encoding, d.data, d.step = column, encoding, data, math.MaxInt
	switch physical := column.physical; {
	case encoding == format.Plain && physical == format.Boolean:
		d.runs = hybrid{width: 1, packed: data, inRun: 8 * len(data)}
	case encoding == format.Plain:
	case isDictionary(encoding):
		if data[0] > 32 {
			return errors.New("its dictionary codes are wider than 32 bits")
		}
		d.runs.reset(data[1:], int(data[0]))
	case encoding == format.RLE && physical == format.Boolean:
		data, _, err = cutPrefixed(data)
		d.runs.reset(data, 1)
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		d.lengths = new(deltas)
		err = d.lengths.reset(data, most)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && column.isBytes():
		err = d.resetDeltaBytes(most)
	case encoding == format.ByteStreamSplit && column.width() > 0:
		err = d.joinStreams()
	default:
		err = fmt.Errorf("encoding %d (%v) is not supported for %v", encoding, encoding, physical)
	}
	return err
}

func (d *valueDecoder) resetDeltaBytes(most int64) (err error) {
	if d.encoding == format.DeltaByteArray {
		var longest int
		d.prefixes = new(deltas)
		if longest, d.data, err = d.prefixes.resetLengths(d.data, most); err != nil {
			return err
		}
		d.step = 1 + batchBytes/(longest+1)
	}
	d.lengths = new(deltas)
	_, d.data, err = d.lengths.resetLengths(d.data, most)
	return err
}

func (d *valueDecoder) joinStreams() error {
	width := d.column.width()
	if len(d.data)%width != 0 {
		return errors.New("its byte streams differ in length")
	}
	d.joined = buffers.Get(len(d.data))
	joined, n := *d.joined, len(d.data)/width
	for stream := range width {
		for i, b := range d.data[stream*n : (stream+1)*n] {
			joined[i*width+stream] = b
		}
	}
	d.encoding, d.data = format.Plain, joined
	return nil
}

// read decodes n values that are not dictionary codes.
func (d *valueDecoder) read(s *store, n int) error {
	width := d.column.width()
	if d.encoding == format.Plain && width > 0 && n > len(d.data)/width {
		return errShort
	}
	if !d.column.isBytes() {
		s.ints = resize(s.ints, n)
		return d.readNumbers(s, width)
	}
	s.offsets = resize(s.offsets, n+1)
	s.offsets[0], s.data = 0, nil
	switch {
	case n == 0:
		return nil
	case d.encoding != format.Plain:
		return d.readDeltaBytes(s, n, width)
	case width == 0:
		return d.readByteArrays(s)
	}
	for i := range s.offsets {
		s.offsets[i] = uint32(i * width)
	}
	s.data, d.data = d.data[:n*width], d.data[n*width:]
	return nil
}

func (d *valueDecoder) readNumbers(s *store, width int) error {
	ints, data := s.ints, d.data
	switch {
	case len(ints) == 0:
		return nil
	case d.column.physical == format.Boolean:
		s.codes = resize(s.codes, len(ints))
		err := d.runs.read(s.codes)
		for i, bit := range s.codes {
			ints[i] = int64(bit & 1)
		}
		return err
	case d.encoding == format.DeltaBinaryPacked:
		err := d.lengths.read(ints)
		if width == 4 {
			for i, n := range ints {
				ints[i] = int64(int32(n))
			}
		}
		return err
	case width == 4:
		for i := range ints {
			ints[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i : 4*i+4])))
		}
	default:
		_, _ = new(plainencoding.Encoding).DecodeInt64(ints, data[:8*len(ints)]) // only a length can be wrong
	}
	d.data = data[width*len(ints):]
	return nil
}

func (d *valueDecoder) readByteArrays(s *store) error {
	ends, data, copied := s.offsets[1:], d.data, s.copied[:0]
	for len(ends) > 0 {
		if ends, data, copied = moveShortArrays(ends, data, copied); len(ends) == 0 {
			break
		}
		array, rest, err := cutPrefixed(data)
		if err != nil {
			return err
		}
		if len(copied)+len(array) > cap(copied) { // expect the others to be as long
			copied = slices.Grow(copied, int(min(int64(len(array))*int64(len(ends)), int64(len(array)+batchBytes), int64(len(data)))))
		}
		copied, data = append(copied, array...), rest
		ends[0], ends = uint32(len(copied)), ends[1:]
	}
	s.copied, s.data, d.data = copied, copied, data
	return nil
}

// moveShortArrays does readByteArrays' work for as long as it is easy, and returns what is left of its arguments.
// A short array is moved with what follows it, in a block of fixed size, which takes no call.
func moveShortArrays(ends []uint32, data, copied []byte) (_ []uint32, _, _ []byte) {
	const block = 48
	i, from, to, length := 0, 0, len(copied), 0
	room := copied[:cap(copied)]
	for ; i < len(ends) && from+4+block <= len(data) && to+block <= len(room); i++ {
		array := data[from : from+4+block]
		// Where lengths repeat, as those of ids do, the processor need not wait for each.
		if own := int(binary.LittleEndian.Uint32(array)); own != length {
			if uint(own) > block {
				break
			}
			length = own
		}
		into := room[to : to+block]
		*(*[16]byte)(into) = [16]byte(array[4:])
		*(*[16]byte)(into[16:]) = [16]byte(array[20:])
		*(*[16]byte)(into[32:]) = [16]byte(array[36:])
		from, to = from+4+length, to+length
		ends[i] = uint32(to)
	}
	return ends[i:], data[from:], room[:to]
}

func (d *valueDecoder) readDeltaBytes(s *store, n, width int) error {
	s.ints, d.shared = resize(s.ints, n), resize(d.shared, n)
	if err := d.lengths.read(s.ints); err != nil {
		return err
	}
	if d.prefixes == nil {
		clear(d.shared)
	} else if err := d.prefixes.read(d.shared); err != nil {
		return err
	}
	out, previous := s.copied[:0], d.previous
	for i := range n {
		shared, own, start := int(int32(d.shared[i])), int(int32(s.ints[i])), len(out)
		if shared > len(previous) || own > len(d.data) || width > 0 && shared+own != width {
			return errDelta
		}
		out = append(append(out, previous[:shared]...), d.data[:own]...)
		previous, d.data, s.offsets[i+1] = out[start:], d.data[own:], uint32(len(out))
	}
	s.copied, s.data, d.previous = out, out, append(d.previous[:0], previous...)
	return nil
}
