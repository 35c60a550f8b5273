//go:build cgo

package sql

import (
	"bytes"
	"errors"
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// errMisfit can only come of a file that was replaced after the types were settled.
var errMisfit = errors.New("a value does not fit the column's type, so the file has changed while it was being read; ask again")

// convert returns a value in the form that a duck.Vector of type t takes.
func convert(v value.Value, t *value.Type) (value.Value, error) {
	kind := v.Kind()
	switch {
	case kind == value.Null:
		return v, nil
	case t.Kind == value.JSON && kind != value.JSON:
		return value.OfBytes(value.JSON, v.AppendJSON(nil)), nil
	case t.Kind == value.List || t.Kind == value.Struct || t.Kind == value.Map:
		return convertItems(v, t)
	case kind == t.Kind && kind != value.Decimal, kind == value.Float32 && t.Kind == value.Float64:
		return v, nil
	case t.Kind == value.Text || t.Kind == value.Binary:
		if cell.Textual(kind) {
			return v, nil
		}
		return value.OfBytes(value.Text, v.AppendText(nil)), nil
	case t.Kind == value.Bool:
		if truth, reading := cell.Bool(v); reading == cell.Yes {
			return value.OfBool(truth), nil
		}
	case isInstant(t):
		if instant, reading := cell.Time(v); reading == cell.Yes && (t.Kind == value.Timestamp || instant.Kind() == value.Date) {
			return instant, nil
		}
	case isExact(t) || isFloat(t):
		if n, reading := cell.Number(v); reading == cell.Yes {
			return convertNumber(n, t)
		}
	}
	return value.Value{}, errMisfit
}

func convertNumber(n cell.Num, t *value.Type) (value.Value, error) {
	if isFloat(t) {
		return value.OfFloat64(n.Float()), nil
	}
	if whole, fits := n.Int64(); fits && t.Kind == value.Int {
		return value.OfInt(whole), nil
	}
	whole, fraction, _ := bytes.Cut(n.AppendText(nil), []byte("."))
	if t.Kind != value.Decimal || !n.IsFinite() || len(fraction) > t.Scale || bytes.ContainsRune(slices.Concat(whole, fraction), 'e') {
		return value.Value{}, errMisfit
	}
	return value.OfBytes(value.Decimal, slices.Concat(whole, []byte("."), fraction, bytes.Repeat([]byte("0"), t.Scale-len(fraction)))), nil
}

func convertItems(v value.Value, t *value.Type) (_ value.Value, err error) {
	if v.Kind() != t.Kind {
		return value.Value{}, errMisfit
	}
	items := make([]value.Value, len(v.Items()))
	if t.Kind == value.Struct {
		items = make([]value.Value, len(t.Fields))
	}
	for i, item := range v.Items() {
		place, field := i, i%len(t.Fields)
		if t.Kind == value.Struct {
			if name := v.Names()[i]; t.Fields[field].Name != name {
				field = fieldNamed(t, name)
			}
			if place = field; field < 0 {
				return value.Value{}, errMisfit
			}
		}
		if items[place], err = convert(item, t.Fields[field].Type); err != nil {
			return value.Value{}, err
		}
	}
	return value.OfList(items), nil
}
