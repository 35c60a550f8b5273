package chunkdex

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/bind"
)

// A Row is one row of a file. It may be kept after the loop moves on.
type Row struct {
	value  value.Value
	origin Origin
}

// An Origin says where a row lies.
type Origin struct {
	File    string // the file's URI; for a member of an archive, followed by #member=NAME
	Version string // its ETag or generation
	Row     int64  // counts data rows, not headers, from 0
}

// Origin returns where the row lies.
func (r Row) Origin() Origin { return r.origin }

// Columns returns the names of the row's top-level columns, in order.
func (r Row) Columns() (names []string) {
	for name := range r.value.Members {
		names = append(names, strings.Clone(name))
	}
	return names
}

// Get returns a column, or nil if it is NULL or absent. a.b reaches nested
// fields, and gives a list where it reaches several.
//
// Text, CSV cells, UUIDs and times of day are string; binary is []byte; typed
// numbers are int64, uint64 or float64; decimals and JSON numbers are
// [json.Number], with every digit; dates and timestamps are time.Time in UTC;
// and nested values are []any and map[string]any.
func (r Row) Get(column string) any {
	return bind.Natural(gather(func(visit func(value.Value)) bool { return value.NewPath(column).Each(r.value, visit) }))
}

// Decode stores the row in the struct or map that target points to. A field
// takes the column named by its `json` tag or, without regard to case and
// underscores, by its own name. Cells are read as the fields' types; a value
// that does not fit its field is an error.
func (r Row) Decode(target any) error {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return fmt.Errorf("a row is decoded into a pointer, not a %T", target)
	}
	if err := bind.Store(pointer.Elem(), r.value); err != nil {
		return fmt.Errorf("row %d of %s: %w", r.origin.Row, r.origin.File, err)
	}
	return nil
}

var _ json.Marshaler = Row{}

// MarshalJSON returns the row as one line of JSON, as the command line prints it.
func (r Row) MarshalJSON() ([]byte, error) { return r.value.AppendJSON(nil), nil }

// String returns the row as one line of JSON.
func (r Row) String() string { return string(r.value.AppendJSON(nil)) }
