package covering

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// Seed is the seed of every hash here, whatever the dataset's own.
const Seed = 0

// mixer is an odd number that spreads a product's bits.
const mixer = 0x9e3779b97f4a7c15

// combine adds one indexed column's hash, which is 0 for NULL, to a row's.
func combine(row, column uint64) uint64 {
	return bits.RotateLeft64(row, 23)*mixer + column
}

// bucketOf goes by the middle bits, as a filter uses both ends.
func bucketOf(hash uint64, buckets int) int { return int(uint32(hash>>16) % uint32(buckets)) }

// A key is one indexed column of one batch at a time.
type key struct {
	path   value.Path
	hasher *ids.Hasher

	scalars []value.Value
	rows    []int32 // of each scalar
	owners  []int32 // the row of each hash
	hashes  []uint64
}

// scalarsName names the column through which a hasher is given scalars.
const scalarsName = "key"

// oneForm holds the kinds whose values have exactly one hash. A hasher gives those of a plain column in order.
var oneForm = value.KindsOf(value.Bool, value.Int, value.Uint, value.Decimal, value.Text, value.UUID,
	value.Date, value.Time, value.Timestamp, value.Cell, value.Numeral)

func newKeys(columns []string, anySpelling bool) []*key {
	keys := make([]*key, len(columns))
	for i, column := range columns {
		if keys[i] = (&key{path: value.NewPath(column), hasher: ids.NewHasher(scalarsName, false, Seed)}); anySpelling {
			keys[i].path = keys[i].path.AnySpelling()
		}
	}
	return keys
}

// load finds the column's values in a batch, and their hashes, in order of rows.
func (k *key) load(b *value.Batch) {
	k.scalars, k.rows = slices.Grow(k.scalars[:0], b.Rows), k.rows[:0]
	var row int32
	simple := true
	add := func(v value.Value) {
		if !v.IsNull() && !v.IsObject() {
			k.scalars, k.rows, simple = append(k.scalars, v), append(k.rows, row), simple && oneForm.Has(v.Kind())
		}
	}
	flatten := func(v value.Value) { value.Flatten(v, add) }
	for bound := k.path.Bind(b); int(row) < b.Rows; row++ {
		if bound.Flat != nil {
			flatten(bound.Flat.At(int(row)))
		} else {
			bound.Each(int(row), flatten)
		}
	}
	some := value.Batch{Columns: []value.Vector{{Name: scalarsName, Type: originType}}}
	hash := func(scalars []value.Value) {
		some.Rows, some.Columns[0].Values = len(scalars), scalars
		k.hashes = k.hasher.Append(k.hashes, &some)
	}
	if k.hashes, k.owners = k.hashes[:0], k.owners[:0]; simple {
		hash(k.scalars)
		k.owners = append(k.owners, k.rows...)
		return
	}
	for i, row := range k.rows {
		for hash(k.scalars[i : i+1]); len(k.owners) < len(k.hashes); {
			k.owners = append(k.owners, row)
		}
	}
}

// A Bucketer finds the buckets of rows. It is for one goroutine.
type Bucketer struct {
	keys    []*key
	buckets int

	hashes  []uint64
	several []bool // the row has more than one hash in some column
}

// NewBucketer returns a bucketer by the columns as they are spelt.
func NewBucketer(columns []string, buckets int) *Bucketer {
	return &Bucketer{keys: newKeys(columns, false), buckets: buckets}
}

// load hashes each row by the first value of each column.
func (k *Bucketer) load(b *value.Batch) {
	k.hashes, k.several = zeroed(k.hashes, b.Rows), zeroed(k.several, b.Rows)
	for _, column := range k.keys {
		column.load(b)
		at := 0
		for row := range k.hashes {
			var first uint64
			for start := at; at < len(column.owners) && int(column.owners[at]) == row; at++ {
				first = column.hashes[start]
				k.several[row] = k.several[row] || column.hashes[at] != first
			}
			k.hashes[row] = combine(k.hashes[row], first)
		}
	}
}

// Keep clears keep[i] unless row i is in the bucket.
func (k *Bucketer) Keep(b *value.Batch, bucket int, keep []bool) {
	k.load(b)
	for row, hash := range k.hashes {
		keep[row] = keep[row] && bucketOf(hash, k.buckets) == bucket
	}
}

// stored returns the bucket in which a loaded row is stored. One that could be
// looked for in several lies in an extra bucket, which every search reads.
func (k *Bucketer) stored(row int) int {
	if k.several[row] {
		return k.buckets
	}
	return bucketOf(k.hashes[row], k.buckets)
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// appendSortKey appends bytes that sort as v does, and that begin no other
// key. Cells that read as numbers or times sort as those. Answers rest on
// bounds and never on this order.
func appendSortKey(dst []byte, v value.Value) []byte {
	domain := order.Of(v)
	switch v.Kind() {
	case value.Null:
		return append(dst, byte(order.None))
	case value.Int, value.Date:
		return binary.BigEndian.AppendUint64(append(dst, byte(domain)), uint64(v.Int())^1<<63)
	case value.Cell, value.Numeral:
		if cell.Opaque(v.Bytes()) {
			break
		}
		if _, reading := cell.Number(v); reading == cell.Yes {
			domain = order.TextAsNumber
		} else if _, reading := cell.Time(v); reading == cell.Yes {
			domain = order.TextAsTime
		}
	}
	var buffer [order.MaxStored]byte
	sortable, _ := order.AppendKey(buffer[:0], domain, v)
	dst = append(dst, byte(domain))
	for _, c := range order.Cut(sortable) {
		if dst = append(dst, c); c == 0 {
			dst = append(dst, 1)
		}
	}
	return append(dst, 0, 0)
}
