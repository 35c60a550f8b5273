package value

import (
	"slices"
	"strconv"
)

// A Type is what a typed format declares of a column. Cells have the type
// {Kind: Cell}. Types are shared and never changed. Their JSON is stored.
type Type struct {
	Kind      Kind    `json:"k"`
	Bits      int     `json:"b,omitempty"` // Int: 8, 16, 32 or 64
	Unsigned  bool    `json:"u,omitempty"` // Int
	Precision int     `json:"p,omitempty"` // Decimal
	Scale     int     `json:"s,omitempty"` // Decimal; for Time and Timestamp, the digits after the second: 0, 3, 6 or 9
	Zoned     bool    `json:"z,omitempty"` // Timestamp: an instant, not a wall-clock reading
	Fields    []Field `json:"f,omitempty"` // Struct: its fields; List: its element; Map: its key and its value
}

// A Field is a name with a type.
type Field struct {
	Name string `json:"n"`
	Type *Type  `json:"t"`
}

// A Vector holds one top-level column of a batch, with a slot for each row.
// One kind of storage is in use; Values can hold any type, and the others
// exist so that flat columns need no work for each row.
type Vector struct {
	Name   string
	Type   *Type
	Locale Locale // of cells
	// Alias marks another name for what a row holds anyway. Paths reach it, and Row leaves it out.
	Alias bool

	// Nulls marks the rows whose slots mean nothing. It is nil if there are none.
	Nulls []bool

	// Ints holds Bool, Int, Uint, Date, unscaled Decimal, and Time and
	// Timestamp in units of 10^-Type.Scale seconds.
	Ints []int64
	// Floats holds Float32 and Float64.
	Floats []float64
	// Data[Offsets[i]:Offsets[i+1]] is row i of a kind that OfBytes takes.
	Offsets []uint32
	Data    []byte
	// Values may hold NULLs that Nulls does not mark.
	Values []Value
	// Codes index Dict, which has no NULLs and may have entries that no row
	// uses. A *Vector that is a Dict never changes, so work done for its
	// entries may be remembered by its address.
	Codes []int32
	Dict  *Vector
}

// Len returns the number of slots.
func (c *Vector) Len() int {
	return max(len(c.Ints), len(c.Floats), len(c.Offsets)-1, len(c.Values), len(c.Codes), len(c.Nulls))
}

// MayHoldObjectText reports whether ObjectInText may accept some slot.
func (c *Vector) MayHoldObjectText() bool {
	if c.Type.Kind != Text && c.Type.Kind != Cell {
		return false
	}
	if c.Dict != nil && c.Dict.Len() <= len(c.Codes) {
		return c.Dict.MayHoldObjectText()
	}
	for row := range c.Codes {
		if mayBeObject(c.At(row).b) {
			return true
		}
	}
	for i := 1; i < len(c.Offsets); i++ {
		if mayBeObject(c.Data[c.Offsets[i-1]:c.Offsets[i]]) {
			return true
		}
	}
	return slices.ContainsFunc(c.Values, func(v Value) bool { return mayBeObject(v.b) })
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// At returns row i.
func (c *Vector) At(i int) Value {
	switch {
	case c.Nulls != nil && c.Nulls[i]:
		return Value{}
	case c.Dict != nil:
		return c.Dict.At(int(c.Codes[i]))
	case len(c.Offsets) > 0:
		return Value{kind: c.Type.Kind, locale: c.Locale, b: c.Data[c.Offsets[i]:c.Offsets[i+1]]}
	case len(c.Ints) > 0:
		return c.Type.OfInt(c.Ints[i])
	case len(c.Floats) > 0:
		v := OfFloat64(c.Floats[i])
		v.kind = c.Type.Kind
		return v
	}
	return c.Values[i]
}

// OfInt returns the value that n stands for in a Vector's Ints.
func (t *Type) OfInt(n int64) Value {
	switch t.Kind {
	case Decimal:
		var digits [20]byte
		return decimalOfDigits(strconv.AppendInt(digits[:0], n, 10), t.Scale)
	case Time:
		return OfTime(n * powersOfTen[9-t.Scale])
	case Timestamp:
		perSecond := powersOfTen[t.Scale]
		return OfTimestamp(n/perSecond, n%perSecond*powersOfTen[9-t.Scale])
	}
	return Value{kind: t.Kind, n: n}
}

// A Batch is a run of rows from one chunk. It is valid only during the call
// that it is passed to. A batch of no rows still tells a file's columns.
type Batch struct {
	FirstRow int64 // counted in the file, from 0
	Rows     int

	// Records, for JSON, holds each row as a JSON object. A row's columns are
	// its record's members, if any, and then Columns.
	Records []Value
	Columns []Vector
	// Member is the name, within an archive, of the file that the rows are from. It is empty for other files.
	Member string
	// OpaqueText keeps paths out of JSON inside text, as the first reading rules do.
	OpaqueText bool
}

// Row returns a copy of row i: a JSON object as written, or a Struct. A column
// is left out of a record that has a member of its name.
func (b *Batch) Row(i int) Value {
	if b.Records != nil {
		return b.record(i)
	}
	names, items := make([]string, len(b.Columns)), make([]Value, len(b.Columns))
	for c := range b.Columns {
		names[c], items[c] = b.Columns[c].Name, b.Columns[c].At(i).Clone()
	}
	return OfStruct(names, items)
}

func (b *Batch) record(i int) Value {
	record := b.Records[i].Clone()
	for c := range b.Columns {
		if column := &b.Columns[c]; !column.Alias && !NewPath(column.Name).In(record) {
			record = WithMember(record, column.Name, column.At(i))
		}
	}
	return record
}
