package value

import (
	"bytes"
	"slices"
	"unsafe"
)

// IsObject reports whether v has named members: a Struct, a Map or a JSON object.
func (v Value) IsObject() bool {
	return v.kind == Struct || v.kind == Map || v.kind == JSON && len(v.b) > 0 && v.b[0] == '{'
}

// IsArray reports whether v is a List or a JSON array.
func (v Value) IsArray() bool {
	return v.kind == List || v.kind == JSON && len(v.b) > 0 && v.b[0] == '['
}

// Members yields an object's members in order, and nothing for other values.
// A Map's keys are given as text. A name must be cloned to be kept.
func (v Value) Members(yield func(name string, member Value) bool) {
	switch {
	case v.kind == Struct:
		for i, item := range v.parts.items {
			if !yield(v.parts.names[i], item) {
				return
			}
		}
	case v.kind == Map:
		for i := 0; i+1 < len(v.parts.items); i += 2 {
			if !yield(v.parts.items[i].String(), v.parts.items[i+1]) {
				return
			}
		}
	case v.IsObject():
		for rest := skipSeparators(v.b[1:]); len(rest) > 0 && rest[0] == '"'; {
			var name, member Value
			name, rest = cutJSON(rest)
			member, rest = cutJSON(skipSeparators(rest))
			if !yield(unsafe.String(unsafe.SliceData(name.b), len(name.b)), member) {
				return
			}
			rest = skipSeparators(rest)
		}
	}
}

// Elements yields an array's elements, and nothing for other values.
func (v Value) Elements(yield func(Value) bool) {
	switch {
	case v.kind == List:
		for _, item := range v.parts.items {
			if !yield(item) {
				return
			}
		}
	case v.IsArray():
		for rest := skipSeparators(v.b[1:]); len(rest) > 0 && rest[0] != ']'; rest = skipSeparators(rest) {
			var element Value
			if element, rest = cutJSON(rest); !yield(element) {
				return
			}
		}
	}
}

// WithMember returns a Struct or a JSON object with one more member at its end.
func WithMember(object Value, name string, member Value) Value {
	if object.kind == Struct {
		return OfStruct(append(slices.Clip(object.Names()), name), append(slices.Clip(object.Items()), member))
	}
	text := slices.Clip(bytes.TrimRight(bytes.TrimSuffix(object.b, []byte("}")), " \t\r\n"))
	if len(text) > 1 {
		text = append(text, ',')
	}
	text = append(AppendQuoted(text, name), ':')
	return OfBytes(JSON, append(member.AppendJSON(text), '}'))
}
