// Package lenient carries JSON members that this release does not know
// through a read and a write, so that releases can share one index.
package lenient

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/chunkdex/chunkdex/internal/value"
)

// Members holds the unknown members of one object.
type Members map[string]json.RawMessage

var knownNames sync.Map // reflect.Type to map[string]bool

// Unmarshal decodes data into the struct *v, whose type must have no
// UnmarshalJSON method, and puts the members that it has no field for in rest.
func Unmarshal[T any](data []byte, v *T, rest *Members) error {
	if err := json.Unmarshal(data, v); err != nil {
		return err
	}
	known := namesOf(reflect.TypeFor[T]())
	for name := range value.OfJSON(data).Members {
		if !known[name] {
			err := json.Unmarshal(data, rest)
			maps.DeleteFunc(*rest, func(name string, _ json.RawMessage) bool { return known[name] })
			return err
		}
	}
	return nil
}

// Marshal is the inverse of Unmarshal.
func Marshal(v any, rest Members) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil || len(rest) == 0 {
		return data, err
	}
	more, err := json.Marshal(rest)
	if err != nil || string(data) == "{}" {
		return more, err
	}
	return slices.Concat(data[:len(data)-1], []byte(","), more[1:]), nil
}

func namesOf(t reflect.Type) map[string]bool {
	if names, ok := knownNames.Load(t); ok {
		return names.(map[string]bool)
	}
	names := map[string]bool{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names[name] = true
	}
	knownNames.Store(t, names)
	return names
}
