package jsontext

import (
	"bytes"
	"iter"
	"slices"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
)

// A batch's own fields are repeated in each row. An object with more than
// these is no batch of CloudWatch's.
const (
	maxBatchFields     = 32
	maxBatchFieldBytes = 8 << 10
)

// A logBatch is what CloudWatch Logs sends to a subscription.
type logBatch struct {
	fields []byte   // the start of an object with all members but logEvents
	names  [][]byte // of those members
	events []byte   // the array
}

// parse reports whether a valid object is a batch that loses nothing by
// becoming a row for each event.
func (b *logBatch) parse(object []byte) bool {
	b.fields, b.names, b.events = append(b.fields[:0], '{'), b.names[:0], nil
	signs := 0
	for name, member := range items(object) {
		switch string(name) {
		case `"logEvents"`:
			if b.events != nil || member[0] != '[' {
				return false
			}
			b.events = member
			continue
		case `"messageType"`, `"owner"`, `"logGroup"`, `"logStream"`, `"subscriptionFilters"`:
			signs++
		}
		if len(b.names) == maxBatchFields || len(b.fields)+len(name)+len(member) > maxBatchFieldBytes {
			return false
		}
		if b.names = append(b.names, name); len(b.names) > 1 {
			b.fields = append(b.fields, ',')
		}
		b.fields = append(append(append(b.fields, name...), ':'), member...)
	}
	return signs >= 2 && b.events != nil && b.eventsFit()
}

func (b *logBatch) eventsFit() (fit bool) {
	for _, event := range items(b.events) {
		if fit = false; event[0] != '{' {
			return false
		}
		for name := range items(event) {
			if slices.ContainsFunc(b.names, func(field []byte) bool { return bytes.Equal(field, name) }) {
				return false
			}
			fit = true
		}
		if !fit {
			return false
		}
	}
	return fit
}

func (b *logBatch) write(out *rows.Writer) error {
	for _, event := range items(b.events) {
		if err := out.Record(b.fields, comma, event[1:]); err != nil {
			return err
		}
	}
	return nil
}

// items yields the members of a valid object, or the elements of a valid array
// with no names, as they are written.
func items(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, item []byte) bool) {
		var c checker
		for i := skipSpace(text, 1); i < len(text)-1; {
			var name []byte
			if text[0] == '{' {
				end := stringEnd(text, i)
				name, i = text[i:end], skipSpace(text, expect(text, end, ":"))
			}
			end := c.value(text, i, 0)
			if !yield(name, text[i:end]) {
				return
			}
			i = skipSpace(text, skipSpace(text, end)+1)
		}
	}
}
