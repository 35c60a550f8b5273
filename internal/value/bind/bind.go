// Package bind turns values into Go's own.
package bind

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// Natural returns the Go value that stands for v without loss.
func Natural(v value.Value) any {
	switch v.Kind() {
	case value.Null:
		return nil
	case value.Bool:
		return v.Bool()
	case value.Int:
		return v.Int()
	case value.Uint:
		return v.Uint()
	case value.Float32, value.Float64:
		return v.Float()
	case value.Decimal, value.Numeral:
		return json.Number(v.Bytes())
	case value.Binary:
		return bytes.Clone(v.Bytes())
	case value.Date, value.Timestamp:
		return v.UTC()
	}
	if v.IsArray() {
		list := []any{}
		for element := range v.Elements {
			list = append(list, Natural(element))
		}
		return list
	}
	if v.IsObject() {
		object := map[string]any{}
		for name, member := range v.Members {
			object[strings.Clone(name)] = Natural(member)
		}
		return object
	}
	return v.String()
}

// Store sets target to v. NULL sets it to its zero value.
func Store(target reflect.Value, v value.Value) error {
	if v.IsNull() {
		target.SetZero()
		return nil
	}
	if target.Kind() == reflect.Pointer {
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return Store(target.Elem(), v)
	}
	switch own := target.Addr().Interface().(type) {
	case *any:
		*own = Natural(v)
		return nil
	case *time.Time:
		return storeTime(own, v)
	case json.Unmarshaler:
		return own.UnmarshalJSON(v.AppendJSON(nil))
	case encoding.TextUnmarshaler:
		return own.UnmarshalText(v.AppendText(nil))
	}
	switch kind := target.Kind(); {
	case kind == reflect.String:
		target.SetString(v.String())
	case kind == reflect.Struct && v.IsObject():
		return storeStruct(target, v)
	case kind == reflect.Map && v.IsObject():
		return storeMap(target, v)
	case kind == reflect.Slice && v.IsArray():
		return storeSlice(target, v)
	case kind == reflect.Slice && target.Type().Elem().Kind() == reflect.Uint8 && v.Bytes() != nil:
		target.SetBytes(bytes.Clone(v.Bytes()))
	case kind == reflect.Array && target.Type().Elem().Kind() == reflect.Uint8 && len(v.Bytes()) == target.Len():
		copy(target.Bytes(), v.Bytes())
	case v.Kind().Nested() || !storeScalar(target, v):
		return misfit(v, target.Type())
	}
	return nil
}

func misfit(v value.Value, t reflect.Type) error {
	return fmt.Errorf("this %v does not fit a %v", v.Kind(), t)
}

func storeTime(target *time.Time, v value.Value) error {
	instant := v
	if v.Kind() != value.Date && v.Kind() != value.Timestamp {
		var reading cell.Reading
		if instant, reading = cell.Time(v); reading != cell.Yes {
			return misfit(v, reflect.TypeFor[time.Time]())
		}
	}
	*target = instant.UTC()
	return nil
}

func storeScalar(target reflect.Value, v value.Value) bool {
	text := v.String()
	if target.Kind() == reflect.Bool {
		b, err := strconv.ParseBool(strings.TrimSpace(text))
		target.SetBool(b)
		return err == nil
	}
	switch v.Kind() {
	case value.Int, value.Uint, value.Float32, value.Float64:
	case value.Text, value.Numeral, value.Decimal:
		v = value.OfCell(v.Bytes(), v.Locale()|value.DecimalPoint)
		fallthrough
	case value.Cell:
		number, reading := cell.Number(v)
		if reading != cell.Yes {
			return false
		}
		text = number.String()
	default:
		return false
	}
	switch {
	case target.CanInt():
		n, err := strconv.ParseInt(text, 10, target.Type().Bits())
		target.SetInt(n)
		return err == nil
	case target.CanUint():
		n, err := strconv.ParseUint(text, 10, target.Type().Bits())
		target.SetUint(n)
		return err == nil
	case target.CanFloat():
		f, err := strconv.ParseFloat(text, target.Type().Bits())
		target.SetFloat(f)
		return err == nil
	}
	return false
}

func storeSlice(target reflect.Value, v value.Value) error {
	target.Set(reflect.MakeSlice(target.Type(), 0, 0))
	for element := range v.Elements {
		target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
		if err := Store(target.Index(target.Len()-1), element); err != nil {
			return err
		}
	}
	return nil
}

func storeMap(target reflect.Value, v value.Value) error {
	target.Set(reflect.MakeMap(target.Type()))
	for name, member := range v.Members {
		key, item := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		err := Store(key, value.OfText(name))
		if err == nil {
			err = Store(item, member)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		target.SetMapIndex(key, item)
	}
	return nil
}

func storeStruct(target reflect.Value, v value.Value) error {
	loosely := func(name string) string { return strings.ReplaceAll(value.Fold(name), "_", "") }
	for field, own := range target.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		member, found := v, field.Anonymous && tag == "" && field.Type.Kind() == reflect.Struct
		if found {
			if err := storeStruct(own, v); err != nil {
				return err
			}
		}
		if found || tag == "-" || !field.IsExported() {
			continue
		}
		if tag != "" {
			found = value.NewPath(tag).Each(v, func(reached value.Value) { member = reached })
		}
		for name, candidate := range v.Members {
			if tag == "" && (name == field.Name || !found && loosely(name) == loosely(field.Name)) {
				member, found = candidate, true
			}
		}
		if !found {
			member = value.Value{}
		}
		if err := Store(own, member); err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return nil
}
