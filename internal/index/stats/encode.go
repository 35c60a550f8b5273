package stats

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// The first byte of a sketch.
const (
	exactFormat = 1
	roughFormat = 2
)

const (
	// maxRoughBytes is over four times the most that a writer compresses.
	maxRoughBytes = 4 << 20
	// Text samples of more than sampleBytes in all keep only sampleTail bytes
	// beyond what each shares with a neighbour.
	sampleBytes = 32 << 10
	sampleTail  = 12
)

// The options are valid, so these cannot fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<18))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxRoughBytes))
		return d
	})
)

func (s *state) encode() []byte {
	if s.rough == nil && len(s.exact.counters) <= maxExact {
		dst := wire.AppendSizes([]byte{exactFormat}, s.rows, s.nulls, int64(len(s.exact.counters)))
		for _, c := range s.exact.counters {
			dst = wire.AppendSizes(wire.AppendBytes(dst, string(c.key)), c.seen)
		}
		return dst
	}
	s.flush()
	return compressor().EncodeAll(s.rough.encode(), wire.AppendSizes([]byte{roughFormat}, s.rows, s.nulls, s.values))
}

func (r *rough) encode() []byte {
	r.distinct.Estimate()                      // sorts what is buffered, so that the bytes repeat
	registers, _ := r.distinct.MarshalBinary() // fails only for a zero Sketch
	dst := wire.AppendSizes(wire.AppendBytes(nil, registers), r.frequent.slack, int64(len(r.frequent.counters)))
	for _, c := range r.frequent.counters {
		dst = wire.AppendSizes(wire.AppendBytes(dst, string(c.key)), c.seen, c.score)
	}
	for o := range orders {
		dst = r.ranks[o].append(dst)
	}
	return dst
}

func (r *ranks) append(dst []byte) []byte {
	if dst = wire.AppendSizes(dst, r.count); r.count == 0 {
		return dst
	}
	r.shrink()
	samples := r.samples()
	if r.order == byText {
		shorten(samples)
	}
	dst = wire.AppendBytes(wire.AppendBytes(dst, string(r.min.key)), string(r.max.key))
	dst = wire.AppendSizes(dst, len(samples))
	for _, s := range samples {
		dst = wire.AppendBytes(append(dst, byte(s.level)), string(s.key))
	}
	return dst
}

// shorten cuts sorted samples of text without changing their order.
func shorten(samples []sample) {
	total := 0
	for _, s := range samples {
		total += len(s.key)
	}
	before := 0
	for i := 0; i < len(samples) && total > sampleBytes; i++ {
		k, after := samples[i].key, 0
		if i+1 < len(samples) {
			for a, b := k.text(), samples[i+1].key.text(); after < min(len(a), len(b)) && a[after] == b[after]; {
				after++
			}
		}
		if keep := max(before, after) + sampleTail; keep < maxText && value.KindsOf(value.Text, value.Cell, value.Binary).Has(k.kind()) {
			samples[i].key = k.cut(keep)
		}
		before = after
	}
}

func decode(data []byte) (*state, error) {
	d := wire.NewDecoder(data)
	format := d.Byte()
	s := &state{rows: d.Size(), nulls: d.Size()}
	if s.nulls > s.rows {
		d.Fail("a sketch has more nulls than rows")
	}
	switch format {
	case exactFormat:
		for n := d.Count(); n > 0 && d.Err() == nil; n-- {
			k, seen := readKey(d), readCount(d)
			s.exact.add(counter{k, seen, seen})
			s.values += seen
		}
	case roughFormat:
		s.values = d.Size()
		frame := d.Take(d.Len())
		if d.Err() != nil {
			return nil, d.Err()
		}
		body, err := decompressor().DecodeAll(frame, nil)
		if err != nil {
			return nil, wire.Corrupt("a sketch does not decompress: %v", err)
		}
		d = wire.NewDecoder(body)
		s.rough = readRough(d)
	default:
		d.Fail("a sketch is in a format that this release does not read")
	}
	if d.Len() > 0 {
		d.Fail("bytes follow the end of a sketch")
	}
	return s, d.Err()
}

// readCount reads a number of values that is not zero, and too small to overflow a sum.
func readCount(d *wire.Decoder) int64 {
	n := d.Size()
	if n == 0 || n > 1<<50 {
		d.Fail("a sketch has a count out of range")
	}
	return n
}

func readKey(d *wire.Decoder) key {
	b := d.Bytes()
	if len(b) < keyHeader || len(b) > keyHeader+maxText+8 || b[0] == byte(value.Null) || value.Kind(b[0]).Nested() {
		d.Fail("a sketch has a malformed value")
		return key(appendKey(nil, value.OfText("")))
	}
	return key(b)
}

func readRough(d *wire.Decoder) *rough {
	r := newRough()
	if registers := d.Bytes(); len(registers) < 2 || registers[1] != precision || r.distinct.UnmarshalBinary(registers) != nil {
		d.Fail("a sketch has a malformed distinct count")
	}
	r.frequent.slack = d.Size()
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		r.frequent.add(counter{readKey(d), readCount(d), readCount(d)})
	}
	for o := range orders {
		r.ranks[o].read(d)
	}
	return r
}

func (r *ranks) read(d *wire.Decoder) {
	if r.count = d.Size(); r.count == 0 {
		return
	}
	readPoint := func() point {
		p, ok := r.order.place(readKey(d))
		if !ok {
			d.Fail("a sketch has a value in the wrong order")
		}
		return p
	}
	r.min, r.max = readPoint(), readPoint()
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		if level := int(d.Byte()); level < maxLevels {
			r.put(level, readPoint())
		} else {
			d.Fail("a sketch has too many levels")
		}
	}
	if !slices.ContainsFunc(r.levels, func(points []point) bool { return len(points) > 0 }) {
		d.Fail("a sketch has values and no samples")
	}
}
