package parse

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// Time reads a date, a time, a Unix time, or a span before now. A time with no zone is UTC, as in files.
func Time(text string) (time.Time, error) {
	const leastUnixDigits = 9 // so that 2026 and 20260131 are not taken for moments of 1970
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "now") {
		return time.Now(), nil
	}
	if n, ok := cell.ParseNum([]byte(text)); ok {
		if t, ok := cell.UnixTime(n); ok && len(text) >= leastUnixDigits {
			return t.UTC(), nil
		}
	} else if span, err := Duration(strings.TrimPrefix(text, "-")); err == nil {
		return time.Now().Add(-span), nil
	}
	switch t, reading := cell.Time(value.OfCell([]byte(text), 0)); reading {
	case cell.Yes:
		return t.UTC(), nil
	case cell.Ambiguous:
		return time.Time{}, fmt.Errorf("its day and month could be either way round; write it as %s", exampleTime)
	}
	return time.Time{}, fmt.Errorf("it goes wrong at character %d; give a date, a time such as %s, or a span before now such as 6h", 1+faultInTime(text), exampleTime)
}

const exampleTime = "2026-01-31 15:04:05"

// faultInTime returns where a text departs from a time that is written as exampleTime is.
func faultInTime(text string) (at int) {
	for _, field := range []struct {
		before      string
		width       int
		least, most int
	}{{"", 4, 0, 9999}, {"-", 2, 1, 12}, {"-", 2, 1, 31}, {" T", 2, 0, 23}, {":", 2, 0, 59}, {":", 2, 0, 60}} {
		if field.before != "" {
			if at == len(text) || !strings.ContainsAny(text[at:at+1], field.before) {
				return at
			}
			at++
		}
		end := min(at+field.width, len(text))
		n, err := strconv.Atoi(text[at:end])
		if err != nil || end-at < field.width || n < field.least || n > field.most {
			return at
		}
		if _, err := time.Parse(time.DateOnly, text[:end]); err != nil && end == len(time.DateOnly) {
			return at // the month has no such day
		}
		at = end
	}
	return at
}
